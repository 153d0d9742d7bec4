package sqlsink

import (
	"context"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/keyset"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// absentTable holds, for the time of one removal, the keys of the rows that go.
const absentTable = "flatfeed_absent"

// A removal deletes or marks the rows that a sync's file lacks. In an atomic job it outlasts its load.
type removal struct {
	tx   *tx
	keys *keyList
	// deleter is the load's writer, if that is one.
	deleter KeyDeleter
	// set has the keys too, once a look-up has asked for them.
	set *keyset.Set
}

func (r *removal) apply(ctx context.Context) error {
	defer r.close()
	if r.deleter != nil && r.tx.removesFreely() {
		return r.tx.deleteKeys(ctx, r.deleter, r.keys)
	}
	return r.tx.removeAbsent(ctx, r.keys)
}

func (r *removal) close() {
	r.keys.close()
	if r.set != nil {
		_ = r.set.Close() // it fails only to remove a temporary file
	}
	if job := r.tx.sink.job; job != nil {
		job.removals = slices.DeleteFunc(job.removals, func(waiting *removal) bool { return waiting == r })
	}
}

// selectKey spells the results that [removal.takes] reads. They are NULL for a row that the key's index does not cover.
func (r *removal) selectKey() string {
	load := r.tx.load
	covered := filter{}.and(load.Key.Predicate).condition()
	return Join(load.Columns[:load.Keys], ", ", func(_ int, c *Column) string {
		return c.Select("(CASE WHEN " + covered + " THEN " + c.Quoted + " END)")
	})
}

// takes reports whether the row whose key the cells start with is to be removed, and returns the cells after the key.
func (r *removal) takes(cells []byte) (taken bool, rest []byte, err error) {
	if r.set == nil {
		r.set = new(keyset.Set)
		if err := r.keys.each(func(key []byte) error { return r.set.Add(string(key)) }); err != nil {
			return false, nil, err
		}
	}
	end := cell.Length(cells, r.tx.load.Keys)
	taken, err = r.set.Has(string(cells[:end]))
	return taken, cells[end:], err
}

// removesFreely reports whether a key is all that says which row to delete, and deleting it can do nothing else.
func (x *tx) removesFreely() bool {
	spec := x.load.Spec
	schema := x.load.Schema
	return spec.Mark == nil && len(spec.Scope) == 0 && len(schema.Referrers) == 0 && !schema.HasTriggers && schema.Unclearable == ""
}

func (x *tx) deleteKeys(ctx context.Context, deleter KeyDeleter, list *keyList) error {
	return list.inRows(x.load.Keys, func(keys [][]cell.Cell) error { return deleter.DeleteKeys(ctx, keys) })
}

// removeAbsent deletes or marks rows. Their keys go into a temporary table, so that one statement takes them all.
func (x *tx) removeAbsent(ctx context.Context, absent *keyList) error {
	if absent.length == 0 {
		return nil
	}
	load := x.load
	key := load.Columns[:load.Keys]
	err := x.createAbsentTable(ctx, key)
	if err != nil {
		return err
	}
	err = absent.inRows(load.Keys, func(keys [][]cell.Cell) error { return x.session.Insert(ctx, absentTable, key, keys) })
	if err != nil {
		return err
	}
	collated := Join(key, ", ", func(_ int, c *Column) string { return c.Quoted + load.Key.collation(c.Name) })
	rows := load.scope.and(load.Key.Predicate).and("(" + collated + ") IN (SELECT " + Names(key) + " FROM " + absentTable + ")")
	if load.Spec.Mark == nil {
		_, err = x.remover.remove(ctx, rows, "remove those first, or use mark")
	} else {
		err = x.table.Removing(ctx, func() error { return x.mark(ctx, rows) })
	}
	if err != nil {
		return err
	}
	_, err = x.session.Exec(ctx, x.sink.syntax.DropTemporary+" "+absentTable)
	return err
}

func (x *tx) createAbsentTable(ctx context.Context, key []*Column) error {
	id := x.load.Schema.ID
	if tabler, ok := x.session.(KeyTabler); ok {
		return tabler.CreateKeyTable(ctx, absentTable, key, id)
	}
	_, err := x.session.Exec(ctx, "CREATE TEMPORARY TABLE "+absentTable+" AS SELECT "+Names(key)+" FROM "+id.SQL()+" LIMIT 0")
	return err
}

// collation returns the COLLATE clause with which the index holds a bare column, if any.
func (k *Key) collation(column string) string {
	for _, term := range k.Terms {
		if term.Column == column {
			return term.Collate
		}
	}
	return ""
}

// mark marks rows as absent.
func (x *tx) mark(ctx context.Context, rows filter) error {
	load := x.load
	mark := load.Spec.Mark
	all := rows
	assignments := Join(mark.Writes, ", ", func(_ int, write etl.ColumnValue) (param string) {
		c := load.column(write.Column)
		all, param = all.with(c, write.Value)
		return c.Quoted + " = " + param
	})
	update := Statement{SQL: "UPDATE " + load.Schema.ID.SQL() + " SET " + assignments + rows.where(), Args: all.args}
	if _, err := x.session.Run(ctx, update); err != nil {
		return err
	}
	return x.remover.checkGone(ctx, rows.having(load.column(mark.Column), mark.Present))
}
