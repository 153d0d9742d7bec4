package sink

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A draft is a [Memory] table as one load changes it, with its constraints. It has a list of
// rows of its own, in which a deleted row is nil, and never changes a row in place.
type draft struct {
	snapshot
	indexes []uniqueIndex
	links   links
}

// A uniqueIndex has the position of the row with each value of some columns.
type uniqueIndex struct {
	columns []int
	rows    map[Key]int
}

// newDraft returns the table that is there, with any columns that a load adds.
func newDraft(m *Memory, load *etl.Load) (*draft, error) {
	old := m.state()
	d := &draft{snapshot: *old}
	if err := d.addColumns(load); err != nil {
		return nil, err
	}
	d.serials = maps.Clone(old.serials)
	d.rows = slices.Clone(old.rows)
	if gained := len(d.table.Columns) - len(old.table.Columns); gained > 0 {
		for i, row := range d.rows {
			d.rows[i] = slices.Concat(row, make([]etl.Value, gained))
		}
	}

	var err error
	d.links, err = findLinks(m, d.table)
	if err != nil {
		return nil, err
	}
	// The key of the load comes first, for find.
	if len(load.Key) > 0 {
		d.addIndex(load.Table.Key)
	}
	d.addIndex(d.table.Key)
	for _, column := range d.table.Columns {
		if column.Unique {
			d.addIndex([]string{column.Name})
		}
	}
	for _, names := range d.table.Unique {
		d.addIndex(names)
	}
	for at, row := range d.rows {
		d.reindex(at, nil, row)
	}
	return d, nil
}

func (d *draft) addColumns(load *etl.Load) error {
	old := d.table
	if old.Columns == nil {
		d.table.Key = load.Table.Key
		d.table.FromHeader = load.Table.FromHeader
	}
	d.table.Columns = slices.Clone(old.Columns)
	for _, column := range load.Table.Columns {
		i := old.Index(column.Name)
		switch {
		case i < 0 && (old.Columns == nil || old.FromHeader):
			// The stored rows have no value for a column that the table gains.
			column.Required = column.Required && old.Columns == nil
			d.table.Columns = append(d.table.Columns, tableColumn(column))
		case i < 0 || !canHold(&old.Columns[i], &column):
			return fmt.Errorf("%w: it has no %s column %q as the load expects: either another load has made the table meanwhile, "+
				"or a wrapper hides the sink's Describe (see sink.Wrap)", etl.ErrContradiction, column.Type, column.Name)
		case old.Columns[i].Origin == "":
			d.table.Columns[i].Origin = column.Origin
		}
	}
	return nil
}

// canHold reports whether a stored column holds every value that a load lets through.
func canHold(stored, loaded *etl.TableColumn) bool {
	if stored.MaxLength > 0 && (loaded.MaxLength == 0 || loaded.MaxLength > stored.MaxLength) {
		return false
	}
	if stored.Precision > 0 && (loaded.Scale > stored.Scale || loaded.Precision > stored.Precision) {
		return false
	}
	return stored.Type == loaded.Type || slices.Contains(stored.Holds, loaded.Type)
}

func (d *draft) addIndex(names []string) {
	var columns []int
	for _, name := range names {
		columns = append(columns, d.table.Index(name))
	}
	if len(columns) > 0 && d.indexOn(columns) == nil {
		d.indexes = append(d.indexes, uniqueIndex{columns, make(map[Key]int, len(d.rows))})
	}
}

func (d *draft) indexOn(columns []int) *uniqueIndex {
	for i := range d.indexes {
		if slices.Equal(d.indexes[i].columns, columns) {
			return &d.indexes[i]
		}
	}
	return nil
}

// find returns the position of the row with a key of the load's.
func (d *draft) find(key Key) (at int, found bool) {
	at, found = d.indexes[0].rows[key]
	return at, found
}

// fillDefaults completes a new row, in which [etl.Keep] stands for a column's default.
func (d *draft) fillDefaults(row []etl.Value) {
	for i, v := range row {
		if v != etl.Keep {
			continue
		}
		name := d.table.Columns[i].Name
		row[i] = d.defaults[name]
		if last, isSerial := d.serials[name]; isSerial {
			row[i] = etl.Value(strconv.FormatInt(last+1, 10))
		}
	}
}

// row returns the row at a position. The one after the last is that of a new row, and has none.
func (d *draft) row(at int) []etl.Value {
	if at == len(d.rows) {
		return nil
	}
	return d.rows[at]
}

// check says why the row at a position cannot become next, which is nil to delete it.
// It tries the constraints in the order in which they count, and returns the zero Refusal if all hold.
func (d *draft) check(at int, next []etl.Value) Refusal {
	for i, v := range next {
		if v == etl.Null && d.table.Columns[i].Required {
			return Refusal{reject.MissingFieldValue, d.table.Columns[i].Name, "a value is required"}
		}
	}
	if column, found := d.links.unknownParent(next); found {
		return Refusal{reject.UnknownReference, d.table.Columns[column].Name, "no row of the parent table has this value"}
	}
	if column, found := d.duplicate(at, next); found {
		return Refusal{reject.DuplicateObject, d.table.Columns[column].Name, "another row has this value, which must be unique"}
	}
	if l := d.links.orphanedBy(d.row(at), next); l != nil {
		return Refusal{reject.ConstraintViolation, d.table.Columns[l.parent].Name, "rows of " + l.childTable + " still refer to this one"}
	}
	return Refusal{}
}

// duplicate returns the first column of an index in which another row has the values of next.
func (d *draft) duplicate(at int, next []etl.Value) (column int, found bool) {
	if next == nil {
		return 0, false
	}
	for _, index := range d.indexes {
		key, ok := keyAt(next, index.columns)
		other, taken := index.rows[key]
		if ok && taken && other != at {
			return index.columns[0], true
		}
	}
	return 0, false
}

// set makes next the row at a position.
func (d *draft) set(at int, next []etl.Value) {
	d.reindex(at, d.row(at), next)
	if at == len(d.rows) {
		d.rows = append(d.rows, next)
	} else {
		d.rows[at] = next
	}
	if next == nil {
		return
	}
	for name, last := range d.serials {
		d.serials[name] = max(last, next[d.table.Index(name)].Int())
	}
}

// reindex follows the change of the row at a position from old to next, either of which may be nil.
func (d *draft) reindex(at int, old, next []etl.Value) {
	for _, index := range d.indexes {
		if old != nil {
			if key, ok := keyAt(old, index.columns); ok {
				delete(index.rows, key)
			}
		}
		if next != nil {
			if key, ok := keyAt(next, index.columns); ok {
				index.rows[key] = at
			}
		}
	}
	d.links.count(old, -1)
	d.links.count(next, +1)
}

// deleteAll deletes rows as one, so they may refer to each other. It returns
// the name of a table whose rows have lost their parent, and whether there is one.
func (d *draft) deleteAll(positions []int) (childTable string, orphaned bool) {
	gone := make([][]etl.Value, len(positions))
	for i, at := range positions {
		gone[i] = d.rows[at]
		d.set(at, nil)
	}
	for _, row := range gone {
		if l := d.links.stillTo(row); l != nil {
			return l.childTable, true
		}
	}
	return "", false
}

// finish returns the table to commit. The draft must not be used afterwards.
func (d *draft) finish() *snapshot {
	s := d.snapshot
	s.rows = slices.DeleteFunc(s.rows, func(row []etl.Value) bool { return row == nil })
	return &s
}
