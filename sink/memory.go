package sink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
)

// A Memory is a table in memory that behaves as a database's does: its first load or
// [Memory.Create] declares it, it keeps keys, unique columns and a row limit, and a load shows
// only once it has committed. The zero value is ready to use, from several goroutines.
//
// References and look-ups need the tables of a [Database].
type Memory struct {
	committed atomic.Pointer[snapshot]
	ownLock   lock
	database  *Database
	name      string
	// removing are the syncs that have found rows to delete, and have yet to do so. The write lock guards it.
	removing []*memoryTx
}

// A snapshot is a table as a load left it. It never changes.
type snapshot struct {
	table etl.Table
	rows  [][]etl.Value
	// defaults has the default of each column that has one, by name.
	defaults map[string]etl.Value
	// serials has, for each column that numbers new rows, the greatest number that it has held.
	serials map[string]int64
}

// writeLock lets one load write at a time.
func (m *Memory) writeLock() *lock {
	if m.database != nil {
		return &m.database.writeLock
	}
	return &m.ownLock
}

func (m *Memory) state() *snapshot {
	if s := m.committed.Load(); s != nil {
		return s
	}
	return new(snapshot)
}

// Create gives the table the shape of an existing one, such as a database's sink describes,
// so that a test's pipeline needs no more columns than the real one does.
//
// Defaults has, by column, what a new row gets where it has no value. An integer column with
// HasDefault that is not among them numbers new rows from 1. Any other default is NULL.
func (m *Memory) Create(table etl.Table, defaults map[string]etl.Value) error {
	s := &snapshot{table: table, defaults: make(map[string]etl.Value), serials: make(map[string]int64)}
	s.table.Columns = nil
	s.table.Key = slices.Clone(table.Key)
	for _, column := range table.Columns {
		if column.Key && len(table.Key) == 0 {
			s.table.Key = append(s.table.Key, column.Name)
		}
		if err := s.addColumn(column, defaults); err != nil {
			return fmt.Errorf("%w: column %q: %w", etl.ErrInvalid, column.Name, err)
		}
	}
	named := slices.Concat(s.table.Key, slices.Concat(table.Unique...), slices.Sorted(maps.Keys(defaults)))
	for _, name := range named {
		if s.table.Index(name) < 0 {
			return fmt.Errorf("%w: the table has no column %q", etl.ErrInvalid, name)
		}
	}
	if len(table.Columns) == 0 {
		return fmt.Errorf("%w: a table needs a column", etl.ErrInvalid)
	}
	if !m.committed.CompareAndSwap(nil, s) {
		return errors.New("the table exists already")
	}
	return nil
}

func (s *snapshot) addColumn(column etl.TableColumn, defaults map[string]etl.Value) (err error) {
	column = tableColumn(column)
	if s.table.Index(column.Name) >= 0 {
		return errors.New("it is listed twice")
	}
	if !slices.Contains(etl.Types(), column.Type) {
		return fmt.Errorf("no such type: %q", column.Type)
	}
	if v, given := defaults[column.Name]; given {
		column.HasDefault = true
		if v.IsSet() {
			v, err = column.Type.Parse(string(v), nil)
		}
		s.defaults[column.Name] = v
	} else if column.HasDefault && column.Type == etl.Integer {
		s.serials[column.Name] = 0
	}
	s.table.Columns = append(s.table.Columns, column)
	return err
}

// tableColumn leaves out of a column what is a pipeline's alone, and must not outlive it.
func tableColumn(c etl.TableColumn) etl.TableColumn {
	c.Column = etl.Column{
		Name:       c.Name,
		Type:       c.Type,
		Key:        c.Key,
		Required:   c.Required,
		Unique:     c.Unique,
		References: c.References,
		MaxLength:  c.MaxLength,
		Precision:  c.Precision,
		Scale:      c.Scale,
	}
	if c.Type == "" {
		c.Type = etl.String
	}
	return c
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

// Rows returns a copy of the rows, in the order in which they were created, with their
// values in the order of Columns. [Structs] returns them as structs.
func (m *Memory) Rows() [][]etl.Value {
	rows := slices.Clone(m.state().rows)
	for i, row := range rows {
		rows[i] = slices.Clone(row)
	}
	return rows
}

// Capabilities implements [etl.Capable].
func (*Memory) Capabilities() etl.Capabilities {
	return etl.Capabilities{Undo: true, Scope: true, Resolve: true, EmptyText: true}
}

// Describe implements [etl.Describer].
func (m *Memory) Describe(context.Context) (*etl.Table, error) {
	s := m.committed.Load()
	if s == nil {
		return nil, nil
	}
	table := s.table
	table.Columns = slices.Clone(table.Columns)
	return &table, nil
}

// Begin implements [etl.Sink].
func (m *Memory) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := m.begin(ctx, load)
	if err != nil {
		return nil, err
	}
	return tx, nil
}

// A Database is a set of [Memory] tables that may refer to each other. The zero value is empty.
type Database struct {
	mu        sync.Mutex
	tables    map[string]*Memory
	writeLock lock
}

// Table returns the table of a name. It exists once it is created, or a load into it has committed.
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
	clone.copyFrom(d)
	return clone
}

// copyFrom gives each table what has been committed to that of another database.
func (d *Database) copyFrom(other *Database) {
	for name, s := range other.snapshots() {
		d.Table(name).committed.Store(s)
	}
}

// snapshots returns the tables that exist. A nil database has none.
func (d *Database) snapshots() map[string]*snapshot {
	all := make(map[string]*snapshot)
	if d == nil {
		return all
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, table := range d.tables {
		if s := table.committed.Load(); s != nil {
			all[name] = s
		}
	}
	return all
}
