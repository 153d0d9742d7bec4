package sink

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
)

// A Memory is a table in memory that behaves as a database's does: its first load
// declares it, it keeps keys, unique columns and a row limit, and a load shows only
// once it has committed. The zero value is ready to use, from several goroutines.
//
// References need the tables of a [Database].
type Memory struct {
	committed atomic.Pointer[snapshot]
	turn      turn
	database  *Database
	name      string
}

// A snapshot never changes.
type snapshot struct {
	table etl.Table
	rows  [][]etl.Value
}

// A turn lets one load write at a time, and the others wait for as long as their contexts do.
type turn struct {
	once  sync.Once
	taken chan struct{}
}

func (t *turn) try() bool {
	t.once.Do(func() { t.taken = make(chan struct{}, 1) })
	select {
	case t.taken <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t *turn) take(ctx context.Context) error {
	if t.try() {
		return nil
	}
	select {
	case t.taken <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turn) release() { <-t.taken }

func (m *Memory) state() *snapshot {
	if s := m.committed.Load(); s != nil {
		return s
	}
	return new(snapshot)
}

// Columns returns the names of the table's columns, in order.
func (m *Memory) Columns() (names []string) {
	for _, column := range m.state().table.Columns {
		names = append(names, column.Name)
	}
	return names
}

// Len returns the number of rows.
func (m *Memory) Len() int { return len(m.state().rows) }

// Rows returns a copy of the rows, in the order in which they were created, with their values in the order of Columns.
func (m *Memory) Rows() [][]etl.Value {
	rows := slices.Clone(m.state().rows)
	for i, row := range rows {
		rows[i] = slices.Clone(row)
	}
	return rows
}

// Describe implements [etl.Describer].
func (m *Memory) Describe(context.Context) (*etl.Table, error) {
	s := m.committed.Load()
	if s == nil {
		return nil, nil
	}
	table := s.table
	return &table, nil
}

// Begin implements [etl.Sink].
func (m *Memory) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx := &memoryTx{memory: m, load: load, turn: &m.turn}
	if m.database != nil {
		tx.turn = &m.database.turn
	}
	if err := tx.turn.take(ctx); err != nil {
		return nil, err
	}
	if err := tx.start(); err != nil {
		tx.turn.release()
		return nil, err
	}
	return tx, nil
}

// A Database is a set of [Memory] tables that may refer to each other. The zero value is empty.
type Database struct {
	mu     sync.Mutex
	tables map[string]*Memory
	turn   turn
}

// Table returns the table of a name. It exists once a load into it has committed.
func (d *Database) Table(name string) *Memory {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tables[name] == nil {
		if d.tables == nil {
			d.tables = make(map[string]*Memory)
		}
		d.tables[name] = &Memory{database: d, name: name}
	}
	return d.tables[name]
}

// Clone returns a copy of what has been committed. Loads into one do not show in the other.
func (d *Database) Clone() *Database {
	clone := new(Database)
	for name, s := range d.snapshots() {
		clone.Table(name).committed.Store(s)
	}
	return clone
}

func (d *Database) snapshots() map[string]*snapshot {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make(map[string]*snapshot, len(d.tables))
	for name, table := range d.tables {
		if s := table.committed.Load(); s != nil {
			all[name] = s
		}
	}
	return all
}
