package sink

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
)

// A MemoryDestination is a [Database] that jobs can write to, for tests. It keeps
// their locks, ledger, history and state. The zero value is empty and ready to use.
type MemoryDestination struct {
	tables ledgeredTables

	mu   sync.Mutex
	jobs map[string]*memoryJob
}

// Table returns the table of a name. It exists once it is created, or a load into it has committed.
func (d *MemoryDestination) Table(name string) *Memory { return d.tables.database.Table(name) }

// Capabilities implements [etl.Capable].
func (*MemoryDestination) Capabilities() etl.Capabilities { return new(Memory).Capabilities() }

// Open implements [etl.Destination].
func (d *MemoryDestination) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	return d.OpenScope(ctx, job, "", access)
}

// OpenScope implements [etl.ScopeOpener].
func (d *MemoryDestination) OpenScope(ctx context.Context, job, scope string, access etl.Access) (etl.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &memoryConn{memoryJob: d.job(job), tables: &d.tables}
	switch access {
	case etl.Shared:
		return c, nil
	case etl.NoWait:
		c.held = c.lockOf(scope)
		if !c.held.try() {
			return nil, etl.ErrBusy
		}
	default:
		c.held = c.lockOf(scope)
		if err := c.held.take(ctx); err != nil {
			return nil, err
		}
	}
	if access == etl.DryRun {
		c.memoryJob = c.clone()
		c.tables = new(ledgeredTables)
		c.tables.copyFrom(&d.tables)
	}
	return c, nil
}

func (d *MemoryDestination) job(name string) *memoryJob {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.jobs == nil {
		d.jobs = make(map[string]*memoryJob)
	}
	if d.jobs[name] == nil {
		d.jobs[name] = &memoryJob{state: make(map[string]string), locks: make(map[string]*lock)}
	}
	return d.jobs[name]
}

// A memoryJob is what a [MemoryDestination] keeps for one job.
type memoryJob struct {
	mu sync.Mutex
	// locks are by scope.
	locks map[string]*lock
	state map[string]string
	// history is in the order of the IDs.
	history []etl.Execution
}

func (j *memoryJob) lockOf(scope string) *lock {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.locks[scope] == nil {
		j.locks[scope] = new(lock)
	}
	return j.locks[scope]
}

func (j *memoryJob) clone() *memoryJob {
	j.mu.Lock()
	defer j.mu.Unlock()
	return &memoryJob{state: maps.Clone(j.state), history: slices.Clone(j.history)}
}

// search returns where the record with an ID is in the history, or would be.
func (j *memoryJob) search(id string) (at int, found bool) {
	return slices.BinarySearchFunc(j.history, id, func(e etl.Execution, id string) int { return strings.Compare(e.ID, id) })
}

func (j *memoryJob) AddExecution(_ context.Context, e etl.Execution) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if at, found := j.search(e.ID); !found {
		j.history = slices.Insert(j.history, at, e)
	}
	return nil
}

func (j *memoryJob) Executions(_ context.Context, before string, limit int) ([]etl.Execution, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	end := len(j.history)
	if before != "" {
		end, _ = j.search(before)
	}
	start := end - min(max(limit, 0), end)
	page := slices.Clone(j.history[start:end])
	slices.Reverse(page)
	return page, nil
}

func (j *memoryJob) PruneExecutions(_ context.Context, before string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	end, _ := j.search(before)
	j.history = slices.Delete(j.history, 0, end)
	return nil
}

func (j *memoryJob) State(_ context.Context, key string) (string, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state[key], nil
}

func (j *memoryJob) SetState(_ context.Context, key, value string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if value == "" {
		delete(j.state, key)
	} else {
		j.state[key] = value
	}
	return nil
}

func (j *memoryJob) ListState(_ context.Context, prefix string) (map[string]string, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	values := make(map[string]string)
	for key, value := range j.state {
		if strings.HasPrefix(key, prefix) {
			values[key] = value
		}
	}
	return values, nil
}

type memoryConn struct {
	*memoryJob
	// tables are a copy in a dry run, and inside Atomically.
	tables *ledgeredTables
	held   *lock
}

func (c *memoryConn) Table(name string) etl.Sink { return connTable{c, name} }

func (c *memoryConn) Close() error {
	if c.held != nil {
		c.held.release()
		c.held = nil
	}
	return nil
}

// Atomically keeps other loads out while its own go into a copy of the tables.
func (c *memoryConn) Atomically(ctx context.Context, loads func() error) error {
	shared := c.tables
	if err := shared.database.writeLock.take(ctx); err != nil {
		return err
	}
	defer shared.database.writeLock.release()
	c.tables = new(ledgeredTables)
	c.tables.copyFrom(shared)
	defer func() { c.tables = shared }()
	if err := loads(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	shared.copyFrom(c.tables)
	return nil
}

// A connTable is a table of whichever tables its connection has at the time.
type connTable struct {
	conn *memoryConn
	name string
}

func (t connTable) Unwrap() etl.Sink { return t.conn.tables.database.Table(t.name) }

func (t connTable) Describe(ctx context.Context) (*etl.Table, error) {
	return t.conn.tables.database.Table(t.name).Describe(ctx)
}

func (t connTable) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tables := t.conn.tables
	tx, err := tables.database.Table(t.name).begin(ctx, load)
	if err != nil {
		return nil, err
	}
	return &ledgeredTx{memoryTx: tx, tables: tables, entries: make(map[ledgerKey]string)}, nil
}
