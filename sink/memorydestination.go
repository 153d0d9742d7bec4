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
	database Database

	mu sync.Mutex
	// ledger is by table and key, and state by job and key.
	ledger, state map[[2]string]string
	history       map[string][]etl.Execution
	locks         map[string]*turn
}

// Table returns the table of a name. It exists once a load into it has committed.
func (d *MemoryDestination) Table(name string) *Memory { return d.database.Table(name) }

// Open implements [etl.Destination].
func (d *MemoryDestination) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &memoryConn{to: d, job: job}
	if lock := d.lockOf(job); access != etl.Shared {
		if access == etl.NoWait && !lock.try() {
			return nil, etl.ErrBusy
		} else if access != etl.NoWait {
			if err := lock.take(ctx); err != nil {
				return nil, err
			}
		}
		c.lock = lock
	}
	if access == etl.DryRun {
		c.to = d.clone()
	}
	return c, nil
}

func (d *MemoryDestination) lockOf(job string) *turn {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.locks == nil {
		d.ledger = map[[2]string]string{}
		d.state = map[[2]string]string{}
		d.history = map[string][]etl.Execution{}
		d.locks = map[string]*turn{}
	}
	if d.locks[job] == nil {
		d.locks[job] = new(turn)
	}
	return d.locks[job]
}

func (d *MemoryDestination) clone() *MemoryDestination {
	d.mu.Lock()
	defer d.mu.Unlock()
	clone := &MemoryDestination{ledger: maps.Clone(d.ledger), state: maps.Clone(d.state), history: map[string][]etl.Execution{}}
	for name, s := range d.database.snapshots() {
		clone.Table(name).committed.Store(s)
	}
	return clone
}

type memoryConn struct {
	to   *MemoryDestination
	job  string
	lock *turn
}

func (c *memoryConn) Table(name string) etl.Sink { return ledgerMemory{c.to.Table(name), c.to} }

func (c *memoryConn) Close() error {
	if c.lock != nil {
		c.lock.release()
		c.lock = nil
	}
	return nil
}

func (c *memoryConn) ReadLedger(_ context.Context, table string, keys []string) (map[string]string, error) {
	c.to.mu.Lock()
	defer c.to.mu.Unlock()
	values := make(map[string]string)
	for _, key := range keys {
		if value, ok := c.to.ledger[[2]string{table, key}]; ok {
			values[key] = value
		}
	}
	return values, nil
}

func findExecution(history []etl.Execution, id string) (int, bool) {
	return slices.BinarySearchFunc(history, id, func(e etl.Execution, id string) int { return strings.Compare(e.ID, id) })
}

func (c *memoryConn) AddExecution(_ context.Context, e etl.Execution) error {
	c.to.mu.Lock()
	defer c.to.mu.Unlock()
	if at, there := findExecution(c.to.history[c.job], e.ID); !there {
		c.to.history[c.job] = slices.Insert(c.to.history[c.job], at, e)
	}
	return nil
}

func (c *memoryConn) Executions(_ context.Context, before string, limit int) ([]etl.Execution, error) {
	c.to.mu.Lock()
	defer c.to.mu.Unlock()
	history := c.to.history[c.job]
	end := len(history)
	if before != "" {
		end, _ = findExecution(history, before)
	}
	page := slices.Clone(history[end-min(max(limit, 0), end) : end])
	slices.Reverse(page)
	return page, nil
}

func (c *memoryConn) State(_ context.Context, key string) (string, error) {
	c.to.mu.Lock()
	defer c.to.mu.Unlock()
	return c.to.state[[2]string{c.job, key}], nil
}

func (c *memoryConn) SetState(_ context.Context, key, value string) error {
	c.to.mu.Lock()
	defer c.to.mu.Unlock()
	c.to.state[[2]string{c.job, key}] = value
	return nil
}

type ledgerMemory struct {
	*Memory
	to *MemoryDestination
}

func (m ledgerMemory) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := m.Memory.Begin(ctx, load)
	if err != nil {
		return nil, err
	}
	return &ledgerMemoryTx{memoryTx: tx.(*memoryTx), to: m.to, entries: map[[2]string]string{}}, nil
}

// A ledgerMemoryTx has the database's turn, so no other can be writing the ledger.
type ledgerMemoryTx struct {
	*memoryTx
	to      *MemoryDestination
	entries map[[2]string]string
}

func (t *ledgerMemoryTx) WriteLedger(_ context.Context, entries []etl.LedgerEntry) error {
	t.to.mu.Lock()
	defer t.to.mu.Unlock()
	for _, e := range entries {
		key := [2]string{t.memory.name, e.Key}
		if e.Once && (t.to.ledger[key] != "" || t.entries[key] != "") {
			return etl.ErrEntered
		}
		t.entries[key] = e.Value
	}
	return nil
}

func (t *ledgerMemoryTx) Commit(ctx context.Context) error {
	t.to.mu.Lock()
	defer t.to.mu.Unlock()
	maps.Copy(t.to.ledger, t.entries)
	return t.memoryTx.Commit(ctx)
}
