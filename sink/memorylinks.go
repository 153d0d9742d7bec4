package sink

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

// A link is a reference from or to the table that a [memoryTx] writes, or both.
type link struct {
	childTable string
	// child and parent are the columns, each -1 if it is in another table.
	child, parent int
	// children and parents count the rows that have each value.
	children, parents map[etl.Value]int
}

func (l *link) count(row []etl.Value, n int) {
	if row != nil && l.child >= 0 {
		l.children[row[l.child]] += n
	}
	if row != nil && l.parent >= 0 {
		l.parents[row[l.parent]] += n
	}
}

// link finds the references that the load can break.
func (t *memoryTx) link() error {
	own := t.memory.name
	tables := make(map[string]*snapshot)
	if t.memory.database != nil {
		tables = t.memory.database.snapshots()
	}
	tables[own] = &snapshot{table: t.table} // its rows are counted as they are indexed
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		for i, column := range tables[name].table.Columns {
			parentTable, parentColumn := column.Parent()
			if column.References == "" || (name != own && parentTable != own) {
				continue
			}
			if t.memory.database == nil {
				return unsupported("a sink.Memory on its own", "references: take the tables from a sink.Database")
			}
			l := link{childTable: name, child: -1, parent: -1, children: valuesOf(tables[name], i), parents: map[etl.Value]int{}}
			if name == own {
				l.child = i
			}
			// A parent table that is not there yet has no rows to refer to.
			if parent := tables[parentTable]; parent != nil {
				at := parent.table.Index(parentColumn)
				if at < 0 {
					return fmt.Errorf("%s.%s references %s, and there is no such column", name, column.Name, column.References)
				}
				l.parents = valuesOf(parent, at)
				if parentTable == own {
					l.parent = at
				}
			}
			t.links = append(t.links, l)
		}
	}
	return nil
}

func valuesOf(s *snapshot, column int) map[etl.Value]int {
	counts := make(map[etl.Value]int)
	for _, row := range s.rows {
		counts[row[column]]++
	}
	return counts
}

// unknownParent returns the first column of a row whose parent is not there. A row may be its own parent.
func (t *memoryTx) unknownParent(row []etl.Value) string {
	for _, l := range t.links {
		if row == nil || l.child < 0 {
			continue
		}
		if v := row[l.child]; v.IsSet() && l.parents[v] == 0 && (l.parent < 0 || row[l.parent] != v) {
			return t.table.Columns[l.child].Name
		}
	}
	return ""
}

// orphaned returns a table whose rows would lose their parent if old became next, and the column that they refer to.
func (t *memoryTx) orphaned(old, next []etl.Value, indexed bool) (table, column string) {
	for _, l := range t.links {
		if old == nil || l.parent < 0 {
			continue
		}
		v := old[l.parent]
		children := l.children[v]
		if indexed && l.child >= 0 && old[l.child] == v {
			children-- // the row itself
		}
		if v.IsSet() && children > 0 && (next == nil || next[l.parent] != v) {
			return l.childTable, t.table.Columns[l.parent].Name
		}
	}
	return "", ""
}
