package sqlsink

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// copiesPerLookup is about how many rows are copied into memory in the time that finding one takes.
const copiesPerLookup = 8

// A lookup finds rows of a table by one column, within the load's scope.
type lookup struct {
	session  Session
	load     *Load
	table    string
	key      *Key
	by, take *Column
	// scope are the table's columns that the load's scope has, and values the cells that a row must have there.
	scope  []*Column
	values []cell.Cell
	// rows is the filter for all the rows that can be found.
	rows filter
	// removals are those that wait for the end of an atomic job. Their rows are as good as gone, and are not found.
	removals []*removal
	err      error

	// mayCopy says that the load cannot change the table, and that it has not been copied yet.
	mayCopy bool
	// asked counts the keys, and tooFew is how many more were expected when the table last proved too large to copy.
	asked, tooFew int64
	copied        rowCache

	// The rest is memory that one batch leaves to the next.
	memory  arena.Arena
	encoded []byte
	keys    []cell.Cell
}

// LookupTable implements [etl.LookupTx].
func (x *tx) LookupTable(ctx context.Context, want etl.Lookup) (found etl.LookupTable, err error) {
	table, err := x.session.Describe(ctx, want.Table)
	if err != nil {
		return found, err
	}
	if table == nil {
		return found, fmt.Errorf("there is no table %q to look rows up in: load it first", want.Table)
	}
	schema := table.Schema()
	by := findColumn(&schema.Table, want.By)
	take := findColumn(&schema.Table, want.Take)
	if by == nil {
		return found, fmt.Errorf("the table %q has no column %q to look rows up by", want.Table, want.By)
	}
	if take == nil {
		return found, fmt.Errorf("the table %q has no column %q to take", want.Table, want.Take)
	}
	spec := x.load.Spec
	l := &lookup{session: x.session, load: x.load, table: schema.ID.SQL(), by: table.Column(by, spec), take: table.Column(take, spec)}
	if err := l.keepWithin(table, spec); err != nil {
		return found, err
	}
	l.key = schema.findKey(l.isGiven)
	if l.key == nil {
		return found, fmt.Errorf("the column %q of %q must be unique, or its table's key, to look rows up by", want.By, want.Table)
	}
	l.rows = l.rows.and(l.key.Predicate)
	found = etl.LookupTable{By: *by, Take: *take, Own: sameTable(x.sink.syntax, schema.ID, x.load.Schema.ID), Find: l.find}
	if job := x.sink.job; job != nil {
		isOfOther := func(r *removal) bool { return !sameTable(x.sink.syntax, r.load.Schema.ID, schema.ID) }
		l.removals = slices.DeleteFunc(slices.Clone(job.removals), isOfOther)
	}
	l.mayCopy = !found.Own && !x.load.Schema.HasTriggers && !x.load.HasSideEffects
	x.load.LooksUpOwn = x.load.LooksUpOwn || found.Own
	if found.Own && x.comparison != noComparison {
		err = x.giveUpComparison(ctx)
	}
	return found, err
}

// keepWithin limits the look-up to the load's scope, as far as the table has those columns.
func (l *lookup) keepWithin(table Table, spec *etl.Load) error {
	for _, value := range spec.Scope {
		found := findColumn(&table.Schema().Table, spec.Columns[value.Column].Name)
		if found == nil {
			continue
		}
		v, err := found.Type.Parse(string(value.Value), nil)
		if err == nil && found.Narrow != nil {
			v, err = found.Narrow(v)
		}
		if err != nil {
			return fmt.Errorf("the scope's value does not fit the column %q of %s: %w", found.Name, l.table, err)
		}
		c := table.Column(found, spec)
		l.scope = append(l.scope, c)
		l.values = append(l.values, c.appendCell(nil, v))
		l.rows = l.rows.having(c, v)
	}
	return nil
}

// isGiven reports whether an index is on the column to look up by, and otherwise only on the scope's.
func (l *lookup) isGiven(key *Key) bool {
	isOpen := func(name string) bool { return name != l.by.Name && indexOf(l.scope, name) < 0 }
	return slices.Contains(key.Columns, l.by.Name) && !slices.ContainsFunc(key.Columns, isOpen)
}

func (l *lookup) find(ctx context.Context, keys []etl.Value, found func(i int, take etl.Value)) error {
	if err := l.considerCopy(ctx, len(keys)); err != nil {
		return err
	}
	l.encoded = l.encoded[:0]
	for _, v := range keys {
		l.encoded = l.by.appendCell(l.encoded, v)
	}
	l.keys = cell.Split(l.keys[:0], l.encoded, len(keys))
	var numbers []int
	var cells []cell.Cell
	for i, take := range l.copied.findAll(l.keys) {
		if take != nil {
			found(i, l.take.ValueOf(take, &l.memory))
			continue
		}
		numbers = append(numbers, i)
		cells = append(append(cells, l.keys[i]), l.values...)
	}
	if len(numbers) == 0 {
		return nil
	}
	columns := append([]*Column{l.by}, l.scope...)
	err := l.session.Find(ctx, Search{
		Select: l.selected(l.take), From: l.table, Columns: columns, Rows: slices.Collect(slices.Chunk(cells, len(columns))),
		ByExpression: l.key.hasExpression(),
		Where: func(values []string) string {
			condition := l.key.Match(columns, values)
			for i, c := range l.scope {
				condition += " AND " + fmt.Sprintf(cmp.Or(c.Equals, equals), c.Quoted, values[i+1])
			}
			return condition
		},
		Found: func(n int, row []byte) {
			if take := l.staying(row); take != nil {
				found(numbers[n], l.take.ValueOf(take, &l.memory))
			}
		},
	})
	return cmp.Or(err, l.err)
}

// selected spells the results of a query: the key of each removal, and then some columns.
func (l *lookup) selected(columns ...*Column) (results string) {
	for _, r := range l.removals {
		results += r.selectKey() + ", "
	}
	return results + Selected(columns)
}

// staying returns the cells of the columns of such a query, or nil if the row is to be removed.
func (l *lookup) staying(row []byte) []byte {
	for _, r := range l.removals {
		taken, rest, err := r.takes(row)
		l.err = cmp.Or(l.err, err)
		if taken || err != nil {
			return nil
		}
		row = rest
	}
	return row
}

// considerCopy reads the table into memory, once one pass over it is likely to cost less than the look-ups to come.
func (l *lookup) considerCopy(ctx context.Context, keys int) error {
	l.asked += int64(keys)
	if !l.mayCopy || l.load.written == 0 {
		return nil
	}
	expected := l.load.rowsToCome * l.asked / (l.load.written + int64(keys))
	if expected < max(fewRows, 2*l.tooFew) {
		return nil
	}
	l.tooFew = expected
	rows, err := count(ctx, l.session, l.table, l.rows, expected*copiesPerLookup)
	if err != nil || rows == expected*copiesPerLookup {
		return err
	}
	l.mayCopy = false
	l.copied.allocate(rows)
	query := "SELECT " + l.selected(l.by, l.take) + " FROM " + l.table + l.rows.where() + fmt.Sprintf(" LIMIT %d", l.copied.room)
	_, err = l.session.Run(ctx, Statement{SQL: query, Args: l.rows.args, Row: func(row []byte) {
		if pair := l.staying(row); pair != nil {
			l.copied.add(pair)
		}
	}})
	return cmp.Or(err, l.err)
}
