package job

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

const (
	// pushName is what pushed rows are called in a record and in __source__.
	pushName  = "(pushed)"
	prunedKey = "pruned"
)

// A pushEntry is the ledger's entry for an idempotency key.
type pushEntry struct {
	Digest string `json:"sha256"`
	Record Record `json:"record"`
}

// Push loads a JSON array of objects through the job's first load of a table. It
// takes no lock, never clears the table, and never fails for its rejects. Its
// results are those of [Job.Run], and it also has no record for a table that the
// job does not load ([ErrNotFound]) or for [ErrKeyReused].
//
// A key that is not empty commits with the rows. Any other push with that key to
// that table, at the same time or later, loads nothing, tells no observer, and
// returns the first one's record. That needs an [etl.Ledger], and is [errors.ErrUnsupported] without.
func (j Job) Push(ctx context.Context, table string, rows []byte, key string) (Record, error) {
	if err := j.checkIdentity(); err != nil {
		return Record{}, err
	}
	feeds, err := j.feeds()
	if err != nil {
		return Record{}, err
	}
	p := &push{execution: newExecution(&j, Options{}), table: table, rows: rows, idempotencyKey: key}
	if p.target = firstLoad(feeds, table, p.today); p.target == nil {
		return Record{}, fmt.Errorf("a load of the table %.200q is %w in the job", table, ErrNotFound)
	}
	if err := p.connect(ctx, feeds, etl.Shared, p.execute); err != nil {
		return Record{}, err
	}
	return p.conclude(ctx)
}

func firstLoad(feeds []*feed, table string, day time.Time) *target {
	for _, f := range feeds {
		for _, t := range f.targets {
			if t.tableOn(day) == table {
				return t
			}
		}
	}
	return nil
}

type push struct {
	*execution
	target         *target
	table          string
	rows           []byte
	idempotencyKey string
	// key is the ledger's, and digest that of the rows. Both are empty with no idempotency key.
	key, digest string
}

func (p *push) execute(ctx context.Context) error {
	if p.idempotencyKey != "" {
		if !p.ledger.kept() {
			return fmt.Errorf("an idempotency key needs a destination that keeps a ledger: %w", errors.ErrUnsupported)
		}
		p.key = key("push", p.job.Name, p.idempotencyKey)
		p.digest = fmt.Sprintf("%x", sha256.Sum256(p.rows))
	}
	result, err := p.load(ctx)
	if p.key != "" && err != nil && ctx.Err() == nil {
		// Whatever stopped this attempt, an earlier one may have committed.
		var first pushEntry
		if found, _ := p.ledger.read(ctx, p.table, p.key, &first); found {
			return p.replay(ctx, &first)
		}
	}
	if err != nil || p.key == "" {
		p.finish(ctx, result, err)
	}
	p.start(ctx)
	p.logLoad(ctx, pushName, &p.record.Files[0].Loads[0])
	p.store(ctx)
	if len(result.RejectFiles) > 0 {
		p.pruneNowAndThen(ctx, result.RejectFiles)
	}
	return nil
}

func (p *push) finish(ctx context.Context, result etl.Result, err error) {
	file := FileRecord{Name: pushName, Status: Skipped}
	file.add(loadRecord(ctx, p.table, p.target.Mode, result, err))
	p.record.Files = []FileRecord{file}
	p.close()
}

func (p *push) load(ctx context.Context) (etl.Result, error) {
	pipeline := p.target.pipeline(p.job, p.today)
	if err := p.makeParents(ctx, &pipeline); err != nil {
		return etl.Result{}, err
	}
	rejects := p.newRejects("pushed", p.table, func() string {
		if p.key == "" {
			return digestOf(p.record.ID)
		}
		return digestOf(p.table, p.key, p.digest)
	})
	rejects.files.Listing = true
	if p.key == "" {
		// No earlier attempt can have left files under this ID, so there are none to look for.
		rejects.files.Store = putOnly{rejects.files.Store}
	}
	info := source.FileInfo{Name: pushName, Size: int64(len(p.rows)), ModTime: p.record.StartedAt}
	pipeline.Source = source.Content(info, bytes.NewReader(p.rows), source.As("json"), source.Limit(p.target.feed.settings.Limits))
	pipeline.Sink = p.conn.Table(p.table)
	pipeline.Rejects = rejects
	pipeline.CatchUp = true
	if p.key == "" {
		p.start(ctx)
		return pipeline.Run(ctx)
	}
	pipeline.Sink = claiming{pipeline.Sink, p.key}
	pipeline.BeforeCommit = func(ctx context.Context, tx etl.Tx, result etl.Result) error {
		p.finish(ctx, result, nil)
		var entry entries
		entry.add(p.key, pushEntry{p.digest, p.record}, false)
		return entry.write(ctx, tx)
	}
	return pipeline.Run(ctx)
}

// replay takes the first push's record, and stores it in case that push died before it could.
func (p *push) replay(ctx context.Context, first *pushEntry) error {
	if first.Digest != p.digest {
		return ErrKeyReused
	}
	ours := first.Record.ID == p.record.ID // it did commit, though the link broke
	p.record = first.Record
	if ours {
		p.start(ctx)
	}
	if history, ok := p.conn.(etl.History); ok {
		if err := history.AddExecution(ctx, etl.Execution{ID: p.record.ID, Record: p.record.stored()}); err != nil {
			p.warn(ctx, "storing the record failed", err)
		}
	}
	return nil
}

// pruneNowAndThen spares most pushes the listing of the reject files.
func (p *push) pruneNowAndThen(ctx context.Context, written []string) {
	if p.job.Rejects.Keep == 0 || p.state == nil {
		return
	}
	stored, err := p.state.State(ctx, prunedKey)
	last, _ := time.Parse(time.RFC3339Nano, stored)
	if err != nil || time.Since(last) < min(p.job.Rejects.Keep, time.Hour) || p.state.SetState(ctx, prunedKey, now().Format(time.RFC3339Nano)) != nil {
		return
	}
	for _, name := range written {
		p.rejectFiles[name] = true
	}
	p.prune(ctx)
}

// putOnly hides a store's other methods.
type putOnly struct{ reject.Store }

// A claiming sink takes an idempotency key as soon as its transaction begins, so
// that a second push stops before it has written a row or a reject file.
type claiming struct {
	etl.Sink
	key string
}

func (c claiming) Describe(ctx context.Context) (*etl.Table, error) {
	if describer, ok := c.Sink.(etl.Describer); ok {
		return describer.Describe(ctx)
	}
	return nil, nil
}

func (c claiming) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := c.Sink.Begin(ctx, load)
	if err != nil {
		return nil, err
	}
	if err := (entries{{Key: c.key, Value: "{}", Once: true}}).write(ctx, tx); err != nil {
		return nil, errors.Join(err, tx.Rollback(context.WithoutCancel(ctx)))
	}
	return tx, nil
}
