package job

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

const (
	// pushName is what pushed rows are called in a record and in __source__.
	pushName = "(pushed)"
	// pushKind starts the ledger's key for an idempotency key.
	pushKind = "push"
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
	return j.PushFrom(ctx, table, io.NewSectionReader(bytes.NewReader(rows), 0, int64(len(rows))), key)
}

// PushFrom is [Job.Push] for rows that are not held in memory.
func (j Job) PushFrom(ctx context.Context, table string, rows *io.SectionReader, key string) (Record, error) {
	feeds, err := j.feeds()
	if err := cmp.Or(j.checkIdentity(), err); err != nil {
		return Record{}, err
	}
	x := &execution{job: &j, feeds: feeds, today: j.today()}
	loads := spec.Loads(feeds)
	first := slices.IndexFunc(loads, func(load *spec.Load) bool { return load.TableOn(x.today) == table })
	if first < 0 {
		return Record{}, fmt.Errorf("a load of the table %.200q is %w in the job", table, ErrNotFound)
	}
	pipeline, err := j.pipeline(loads[first], placeholders{j.Vars, x.today, now()})
	if err != nil {
		return Record{}, err
	}
	p := &pusher{execution: x, load: loads[first], pipeline: pipeline, rows: rows}
	p.pipeline.BeforeCommit = p.beforeCommit
	if key == "" {
		return x.run(ctx, etl.Shared, p.push)
	}
	p.key = ledger.ScopedKey(p.load.ScopeOn(time.Time{}), pushKind, j.Name, key)
	return x.run(ctx, etl.Shared, p.pushOnce)
}

// A pusher loads the rows of one push.
type pusher struct {
	execution *execution
	load      *spec.Load
	pipeline  etl.Pipeline
	rows      *io.SectionReader
	// key is the ledger's for the idempotency key, and digest that of the rows. Both are "" if there is no such key.
	key, digest string

	// record is the execution's as it is about to commit, and recordStored says that it commits with the rows.
	record       Record
	recordStored bool
}

// push loads rows that have no idempotency key.
func (p *pusher) push(ctx context.Context) error {
	x := p.execution
	x.recorder.announce(ctx)
	output := x.rejects.Output("pushed", p.pipeline.Table, func() string { return rejects.ID(x.recorder.id()) })
	// No earlier attempt can have left files under this ID, so the store is given no way to look for them.
	output.Files.Store = struct{ reject.Store }{output.Files.Store}
	p.pipeline.Origin = rejects.NewOrigin(p.load.Feed, x.today, x.recorder.id())
	result, err := p.run(ctx, output)
	if err != nil {
		x.recorder.add(p.fileRecord(ctx, result, err))
	} else {
		x.recorder.replace(ctx, p.record, p.recordStored)
	}
	return nil
}

// pushOnce loads rows unless their idempotency key has been used.
func (p *pusher) pushOnce(ctx context.Context) error {
	x := p.execution
	if !x.ledger.Kept() {
		return unrecorded{fmt.Errorf("an idempotency key needs a destination that keeps a ledger: %w", errors.ErrUnsupported)}
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, io.NewSectionReader(p.rows, 0, p.rows.Size()), p.rows.Size()); err != nil {
		return err
	}
	p.digest = hex.EncodeToString(hash.Sum(nil))
	table := p.pipeline.Table
	output := x.rejects.Output("pushed", table, func() string { return rejects.ID(table, p.key, p.digest) })
	p.pipeline.Origin = rejects.NewOrigin(p.load.Feed, x.today, p.key, p.digest)
	result, err := p.run(ctx, output)
	if err == nil {
		x.recorder.replace(ctx, p.record, p.recordStored)
		return nil
	}
	// Whatever stopped this attempt, an earlier one may have committed, or this one before the link broke.
	var entry pushEntry
	x.ledger.Read(ctx, table, p.key, &entry)
	switch entry.Digest {
	case "":
		x.recorder.add(p.fileRecord(ctx, result, err))
	case p.digest:
		x.recorder.replace(ctx, entry.Record, false)
	default:
		return unrecorded{ErrKeyReused}
	}
	return nil
}

// A loadHistory is an [etl.History] whose writes, and those of the job's state, are part of the load that is open, as a database's are.
type loadHistory interface{ WritesWithinLoad() }

// beforeCommit adds to the rows' transaction the idempotency key and, where it can, the record. A process that is killed then loses neither.
func (p *pusher) beforeCommit(ctx context.Context, tx etl.Tx, result etl.Result) error {
	x := p.execution
	result.Duration = time.Since(x.recorder.startedAt())
	p.record = x.recorder.finishedWith(p.fileRecord(ctx, result, nil))
	if p.key != "" {
		update := ledger.Update{ledger.NewEntry(p.key, pushEntry{p.digest, p.record})}
		if err := update.Write(ctx, tx); err != nil {
			return err
		}
	}
	history, _ := etl.As[etl.History](x.conn)
	_, p.recordStored = history.(loadHistory)
	if !p.recordStored {
		return nil
	}
	if err := x.job.storeRecord(ctx, x.conn, p.record); err != nil {
		return fmt.Errorf("storing the record: %w", err)
	}
	return nil
}

func (p *pusher) run(ctx context.Context, output *rejects.Output) (etl.Result, error) {
	x := p.execution
	if err := x.newParentMaker().make(ctx, &p.pipeline); err != nil {
		return etl.Result{}, err
	}
	output.Files.Listing = true
	info := source.FileInfo{Name: pushName, Size: p.rows.Size(), ModTime: x.recorder.startedAt()}
	p.pipeline.Rejects = output
	p.pipeline.CatchUp = true
	traced := x.recorder.startLoad(ctx, p.pipeline.Table, p.load.Mode)
	runInto := func(sink etl.Sink) (etl.Result, error) {
		p.pipeline.Source = source.Content(info, io.NewSectionReader(p.rows, 0, info.Size), source.As("json"), source.Limit(p.load.Feed.Settings.Limits))
		p.pipeline.Sink = sink
		return p.pipeline.Run(traced)
	}
	// The first try takes short cuts, and a failure that they may have caused is followed by one with none.
	first := &optimisticSink{sink: p.newSink()}
	result, err := runInto(first.withMemory())
	if errors.Is(err, etl.ErrConflict) || (err != nil && first.recaller != nil && !first.begun) {
		result, err = runInto(p.newSink())
	}
	x.recorder.endLoad(traced, result, err)
	// Most pushes are spared the listing of the reject files.
	if keep := x.job.Rejects.Keep; len(result.RejectFiles) > 0 && keep > 0 && isDue(ctx, x.conn, prunedKey, min(keep, time.Hour)) {
		x.recorder.warn(ctx, "removing old reject files failed", x.rejects.Prune(ctx))
	}
	x.finishLoads(ctx, nil)
	return result, err
}

func (p *pusher) newSink() etl.Sink {
	sink := p.execution.conn.Table(p.pipeline.Table)
	if p.key == "" {
		return sink
	}
	return claimingSink{sink, p.key}
}

func (p *pusher) fileRecord(ctx context.Context, result etl.Result, err error) FileRecord {
	file := FileRecord{Name: pushName}
	file.add(p.execution.recorder.loadRecord(ctx, pushName, p.pipeline.Table, p.load.Mode, result, err))
	return file
}

// An optimisticSink lets a push try without waiting for its turn at the table.
type optimisticSink struct {
	sink etl.Sink
	// recaller is nil unless the table is described from memory.
	recaller recaller
	begun    bool
}

// A recaller is an [etl.Describer] that can answer with no round trip. Its Begin returns [etl.ErrConflict] if the table has changed since.
type recaller interface {
	DescribeFromMemory(ctx context.Context) (*etl.Table, error)
}

func (o *optimisticSink) Unwrap() etl.Sink { return o.sink }

func (o *optimisticSink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	o.begun = true
	load.Optimistic = true
	return o.sink.Begin(ctx, load)
}

// withMemory returns the sink as one that describes its table from memory, if it can.
func (o *optimisticSink) withMemory() etl.Sink {
	describer, _ := etl.As[etl.Describer](o.sink)
	o.recaller, _ = describer.(recaller)
	if o.recaller == nil {
		return o
	}
	return recallingSink{o}
}

type recallingSink struct{ *optimisticSink }

func (r recallingSink) Describe(ctx context.Context) (*etl.Table, error) {
	return r.recaller.DescribeFromMemory(ctx)
}

// A claimingSink takes an idempotency key as soon as its transaction begins, so
// that a second push stops before it has written a row or a reject file.
type claimingSink struct {
	sink etl.Sink
	key  string
}

func (c claimingSink) Unwrap() etl.Sink { return c.sink }

func (c claimingSink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := c.sink.Begin(ctx, load)
	if err != nil {
		return nil, err
	}
	if err := (ledger.Update{{Key: c.key, Value: "{}", Once: true}}).Write(ctx, tx); err != nil {
		return nil, errors.Join(err, tx.Rollback(context.WithoutCancel(ctx)))
	}
	return tx, nil
}
