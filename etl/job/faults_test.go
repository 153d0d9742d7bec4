package job_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

var errInjected = errors.New("injected")

// A fault strikes one call of one step.
type fault struct {
	step string
	call int
	// late lets the call take effect before it fails, and deadly fails all that follow, as if the process had died.
	late, deadly bool

	mu     sync.Mutex
	calls  map[string]int
	struck bool
}

func (f *fault) do(step string, effect func() error) error {
	f.mu.Lock()
	f.calls[step]++
	hit, dead := step == f.step && f.calls[step] == f.call, f.struck && f.deadly
	f.struck = f.struck || hit
	f.mu.Unlock()
	switch {
	case hit && f.late:
		return errors.Join(effect(), errInjected)
	case hit || dead:
		return errInjected
	}
	return effect()
}

func faultyGet[T any](f *fault, step string, get func() (T, error)) (value T, err error) {
	err = f.do(step, func() (err error) { value, err = get(); return err })
	return value, err
}

type faultyDir struct {
	source.Location
	*fault
}

func (d faultyDir) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	return faultyGet(d.fault, "list", func() ([]source.FileInfo, error) { return d.Location.List(ctx, folder) })
}

func (d faultyDir) Stat(ctx context.Context, name string) (source.FileInfo, error) {
	return faultyGet(d.fault, "stat", func() (source.FileInfo, error) { return d.Location.Stat(ctx, name) })
}

func (d faultyDir) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := faultyGet(d.fault, "open", func() (io.ReadCloser, error) { return d.Location.Open(ctx, name) })
	return faultyFile{file, d.fault}, err
}

func (d faultyDir) Put(ctx context.Context, name string, content *io.SectionReader) error {
	return d.do("write rejects", func() error { return d.Location.Put(ctx, name, content) })
}

func (d faultyDir) Rename(ctx context.Context, from, to string) error {
	return d.do("rename", func() error { return d.Location.Rename(ctx, from, to) })
}

type faultyFile struct {
	io.ReadCloser
	*fault
}

func (f faultyFile) Read(p []byte) (n int, err error) {
	if injected := f.do("read", func() error { n, err = f.ReadCloser.Read(p); return nil }); injected != nil && f.late {
		return n / 2, io.EOF // a transfer that ends early, with no error
	} else if injected != nil {
		return 0, injected
	}
	return n, err
}

type keeper interface {
	etl.Conn
	etl.Ledger
	etl.History
	etl.StateKeeper
}

type faultyDestination struct {
	etl.Destination
	*fault
}

func (d faultyDestination) Open(ctx context.Context, name string, access etl.Access) (etl.Conn, error) {
	if err := d.do("connect", func() error { return nil }); err != nil {
		return nil, err
	}
	conn, err := d.Destination.Open(ctx, name, access)
	return faultyConn{conn.(keeper), d.fault}, err
}

type faultyConn struct {
	keeper
	*fault
}

func (c faultyConn) ReadLedger(ctx context.Context, table string, keys []string) (map[string]string, error) {
	return faultyGet(c.fault, "read ledger", func() (map[string]string, error) { return c.keeper.ReadLedger(ctx, table, keys) })
}

func (c faultyConn) AddExecution(ctx context.Context, e etl.Execution) error {
	return c.do("record", func() error { return c.keeper.AddExecution(ctx, e) })
}

func (c faultyConn) State(ctx context.Context, key string) (string, error) {
	return faultyGet(c.fault, "read state", func() (string, error) { return c.keeper.State(ctx, key) })
}

func (c faultyConn) SetState(ctx context.Context, key, value string) error {
	return c.do("write state", func() error { return c.keeper.SetState(ctx, key, value) })
}

func (c faultyConn) Table(name string) etl.Sink {
	table := c.keeper.Table(name)
	return faultySink{table, table.(etl.Describer), c.fault}
}

type faultySink struct {
	sink etl.Sink
	etl.Describer
	*fault
}

func (s faultySink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	if err := s.do("begin", func() error { return nil }); err != nil {
		return nil, err
	}
	tx, err := s.sink.Begin(ctx, load)
	return faultyTx{tx, tx.(etl.Clearer), s.fault}, err
}

type faultyTx struct {
	etl.Tx
	etl.Clearer
	*fault
}

func (t faultyTx) Write(ctx context.Context, b *etl.Batch) error {
	return t.do("write rows", func() error { return t.Tx.Write(ctx, b) })
}

func (t faultyTx) WriteLedger(ctx context.Context, entries []etl.LedgerEntry) error {
	return t.do("write ledger", func() error { return t.Tx.(etl.LedgerTx).WriteLedger(ctx, entries) })
}

func (t faultyTx) Commit(ctx context.Context) error {
	committed := false
	err := t.do("commit", func() error { committed = true; return t.Tx.Commit(ctx) })
	if !committed {
		return errors.Join(err, t.Rollback(ctx))
	} else if err != nil {
		return fmt.Errorf("%w: %w", etl.ErrCommitUnknown, err)
	}
	return nil
}

// afterFault makes up two days with a fault, runs the job again without, and returns all that there is to see.
func afterFault(t *testing.T, f *fault) map[string][]string {
	r := newRig(t,
		job.File{Name: "d_$yyyyMMdd.csv", CatchUp: true, Loads: append(into("log", etl.Append), into("people", etl.CreateOrUpdate)...)},
		job.File{Name: "s_$yyyyMMdd.csv", Loads: into("stock", etl.Replace)})
	r.After = job.Rename()
	deliver := func(n int) {
		r.put(fmt.Sprintf("d_2024010%d.csv", n), fmt.Sprintf(head+"1,day %d,1\n%d0,new,1\n%d1,bad,x\n", n, n, n))
		r.put(fmt.Sprintf("s_2024010%d.csv", n), fmt.Sprintf("a,b\nday %d,1\nday %d,2\nshort\n", n, n))
	}
	deliver(1)
	r.run(job.Warning, day(1))
	deliver(2)
	deliver(3)
	r.put("d_20240103-00.csv", head+"1,mended,1\n")

	f.calls = map[string]int{}
	faulty := r.Job
	faulty.Location, faulty.Rejects.Location, faulty.Destination = faultyDir{r.inbox, f}, faultyDir{r.rejects, f}, faultyDestination{r.db, f}
	record, _ := faulty.Run(t.Context(), day(3))
	if f.step != "" {
		require.True(t, f.struck)
		_, err := r.Run(t.Context(), day(3))
		require.NoError(t, err)
		assert.Equal(t, record.Status == job.Failed, record.Retryable() && record.Stage != "", "such a failure is not the content's: %s", record.Error)
		r.run(job.Skipped, day(3))
	}

	seen := map[string][]string{"log": slices.Sorted(slices.Values(r.rows("log"))), "people": r.rows("people"), "stock": r.rows("stock")}
	for _, name := range r.inbox.Names() {
		seen["inbox"] = append(seen["inbox"], regexp.MustCompile(`\d{14}$`).ReplaceAllString(name, ""))
	}
	for _, name := range r.rejects.Names() {
		content, _ := r.rejects.Get(name)
		seen["rejects"] = append(seen["rejects"], name, content)
	}
	return seen
}

func TestAfterAFaultAtAnyStepARetryGivesWhatOneCleanRunDoes(t *testing.T) {
	clean := new(fault)
	want := afterFault(t, clean)
	require.Equal(t, []string{"1,mended,1", "10,new,1", "20,new,1", "30,new,1"}, want["people"])
	steps := slices.Sorted(maps.Keys(clean.calls))
	require.Subset(t, steps, []string{"list", "open", "read", "write rejects", "write rows", "write ledger", "commit", "record", "rename"})
	for _, step := range steps {
		t.Run(step, func(t *testing.T) {
			for call := 1; call <= clean.calls[step]; call++ {
				for kind := range 4 {
					f := &fault{step: step, call: call, late: kind&1 != 0, deadly: kind&2 != 0}
					require.Equal(t, want, afterFault(t, f), "call %d, late %t, deadly %t", call, f.late, f.deadly)
				}
			}
		})
	}
}

func TestTheLedgerIsReadAgainAfterACommitInDoubt(t *testing.T) {
	first := job.Load{Table: "t", Mode: etl.Append, Provenance: etl.Provenances()}
	r := newRig(t, job.File{Name: "t.csv", Loads: append([]job.Load{first}, into("t", etl.ReplaceFile)...)})
	r.Destination = faultyDestination{r.db, &fault{step: "commit", call: 1, late: true, calls: map[string]int{}}}
	both := loads(r.feed("t.csv", "a,b\n1,2\n", job.Failed))
	assert.ErrorIs(t, both[0].Err, etl.ErrCommitUnknown)
	assert.Equal(t, job.Success, both[1].Status, "it knows that the rows of this name are its own job's: %s", both[1].Error)
	assert.Len(t, r.rows("t"), 1)
}
