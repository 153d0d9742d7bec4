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

// A removal deletes or marks the rows that a sync's file lacks, or those of a [deletion]. In an atomic job, a sync's outlasts its load.
type removal struct {
	remover
	sink *sink
	keys *keyList
	// deleter is the load's writer, if that is one.
	deleter KeyDeleter
	// set has the keys too, once a look-up has asked for them.
	set *keyset.Set
}

func (x *tx) newRemoval(keys *keyList) *removal {
	deleter, _ := x.writer.(KeyDeleter)
	return &removal{remover: x.remover, sink: x.sink, keys: keys, deleter: deleter}
}

func (r *removal) apply(ctx context.Context) error {
	defer r.close()
	switch {
	case r.keys.length == 0:
		return nil
	case r.deleter != nil && r.load.needsOnlyKeys():
		return deleteKeys(ctx, r.deleter, r.keys, r.load.Keys)
	}
	return r.throughTable(ctx)
}

func (r *removal) close() {
	r.keys.close()
	if r.set != nil {
		_ = r.set.Close() // it fails only to remove a temporary file
	}
	if job := r.sink.job; job != nil {
		job.removals = slices.DeleteFunc(job.removals, func(waiting *removal) bool { return waiting == r })
	}
}

// selectKey spells the results that [removal.takes] reads. They are NULL for a row that the key's index does not cover.
func (r *removal) selectKey() string {
	load := r.load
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
	end := cell.Length(cells, r.load.Keys)
	taken, err = r.set.Has(string(cells[:end]))
	return taken, cells[end:], err
}

// needsOnlyKeys reports whether a key is all that says which row to delete, and deleting it can do nothing else.
func (l *Load) needsOnlyKeys() bool {
	spec := l.Spec
	schema := l.Schema
	return spec.Mark == nil && len(spec.Scope) == 0 && len(schema.Referrers) == 0 && !schema.HasTriggers && schema.Unclearable == ""
}

// throughTable deletes or marks rows. Their keys go into a temporary table, so that one statement takes them all.
func (r *removal) throughTable(ctx context.Context) error {
	load := r.load
	key := load.Columns[:load.Keys]
	err := r.createAbsentTable(ctx, key)
	if err != nil {
		return err
	}
	err = r.keys.inRows(load.Keys, func(keys [][]cell.Cell) error { return r.session.Insert(ctx, absentTable, key, keys) })
	if err != nil {
		return err
	}
	collated := Join(key, ", ", func(_ int, c *Column) string { return c.Quoted + load.Key.collation(c.Name) })
	rows := load.scope.and(load.Key.Predicate).and("(" + collated + ") IN (SELECT " + Names(key) + " FROM " + absentTable + ")")
	if load.Spec.Mark == nil {
		_, err = r.remove(ctx, rows, "remove those first, or use mark")
	} else {
		err = r.table.Removing(ctx, func() error { return r.mark(ctx, rows) })
	}
	if err != nil {
		return err
	}
	_, err = r.session.Exec(ctx, r.sink.syntax.DropTemporary+" "+absentTable)
	return err
}

func (r *removal) createAbsentTable(ctx context.Context, key []*Column) error {
	id := r.load.Schema.ID
	if tabler, ok := r.session.(KeyTabler); ok {
		return tabler.CreateKeyTable(ctx, absentTable, key, id)
	}
	_, err := r.session.Exec(ctx, "CREATE TEMPORARY TABLE "+absentTable+" AS SELECT "+Names(key)+" FROM "+id.SQL()+" LIMIT 0")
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
func (r *removal) mark(ctx context.Context, rows filter) error {
	load := r.load
	mark := load.Spec.Mark
	all := rows
	assignments := Join(mark.Writes, ", ", func(_ int, write etl.ColumnValue) (param string) {
		c := load.column(write.Column)
		all, param = all.with(c, write.Value)
		return c.Quoted + " = " + param
	})
	update := Statement{SQL: "UPDATE " + load.Schema.ID.SQL() + " SET " + assignments + rows.where(), Args: all.args}
	if _, err := r.session.Run(ctx, update); err != nil {
		return err
	}
	return r.checkGone(ctx, rows.having(load.column(mark.Column), mark.Present))
}
