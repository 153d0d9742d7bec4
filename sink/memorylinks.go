package sink

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

// elsewhere is the position of a link's column that is in another table than the one being loaded.
const elsewhere = -1

// A link is a reference from or to the table that is being loaded, or both.
type link struct {
	childTable string
	// child and parent are the positions of the two columns.
	child, parent int
	// children and parents count the rows that have each value.
	children, parents map[etl.Value]int
}

// links are the references that a load can break.
type links []link

// findLinks counts the rows of other tables. Those of the table itself are left to [links.count].
func findLinks(m *Memory, table etl.Table) (all links, err error) {
	tables := m.database.snapshots()
	tables[m.name] = &snapshot{table: table}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		for i, column := range tables[name].table.Columns {
			parentTable, parentColumn := column.Parent()
			if column.References == "" || (name != m.name && parentTable != m.name) {
				continue
			}
			if m.database == nil {
				return nil, unsupported("a sink.Memory on its own", "references: take the tables from a sink.Database")
			}
			l := link{childTable: name, child: elsewhere, parent: elsewhere, children: valuesOf(tables[name], i), parents: map[etl.Value]int{}}
			if name == m.name {
				l.child = i
			}
			// A parent table that is not there yet has no rows to refer to.
			if parent := tables[parentTable]; parent != nil {
				at := parent.table.Index(parentColumn)
				if at < 0 {
					return nil, fmt.Errorf("%s.%s references %s, and there is no such column", name, column.Name, column.References)
				}
				l.parents = valuesOf(parent, at)
				if parentTable == m.name {
					l.parent = at
				}
			}
			all = append(all, l)
		}
	}
	return all, nil
}

func valuesOf(s *snapshot, column int) map[etl.Value]int {
	counts := make(map[etl.Value]int)
	for _, row := range s.rows {
		counts[row[column]]++
	}
	return counts
}

// count adds n to the counts of a row's values. The row may be nil.
func (all links) count(row []etl.Value, n int) {
	for _, l := range all {
		if row != nil && l.child != elsewhere {
			l.children[row[l.child]] += n
		}
		if row != nil && l.parent != elsewhere {
			l.parents[row[l.parent]] += n
		}
	}
}

// unknownParent returns the first column of a row whose parent is not there. A row may be its own parent.
func (all links) unknownParent(row []etl.Value) (column int, found bool) {
	for _, l := range all {
		if row == nil || l.child == elsewhere {
			continue
		}
		v := row[l.child]
		isOwnParent := l.parent != elsewhere && row[l.parent] == v
		if v != etl.Null && l.parents[v] == 0 && !isOwnParent {
			return l.child, true
		}
	}
	return 0, false
}

// orphanedBy returns a link by which other rows would lose their parent if old became next, or nil.
func (all links) orphanedBy(old, next []etl.Value) *link {
	for i, l := range all {
		if old == nil || l.parent == elsewhere {
			continue
		}
		v := old[l.parent]
		children := l.children[v]
		if l.child != elsewhere && old[l.child] == v {
			children-- // the row itself
		}
		if v != etl.Null && children > 0 && (next == nil || next[l.parent] != v) {
			return &all[i]
		}
	}
	return nil
}

// stillTo returns a link by which rows still refer to one that has been deleted, or nil.
func (all links) stillTo(deleted []etl.Value) *link {
	for i, l := range all {
		if l.parent != elsewhere && deleted[l.parent] != etl.Null && l.children[deleted[l.parent]] > 0 {
			return &all[i]
		}
	}
	return nil
}
