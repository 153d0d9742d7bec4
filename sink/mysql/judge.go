package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// sortedBytes is how long a text can be for the server to sort by all of it, at up to four bytes of max_sort_length for each.
const sortedBytes = 256

// A judge asks the server what the engine's judge needs to know of a window, since each row that
// the server refuses costs many statements. It also checks the foreign keys that are pending.
type judge struct {
	*sqlsink.ConstraintJudge
	session *session
	load    *sqlsink.Load

	// parents has the foreign key of each of References, and indexes the columns of each of Uniques.
	parents []*foreignKey
	indexes [][]string
	// children are the pending foreign keys that lead to the table.
	children []*foreignKey
	// uniqueColumns are the positions of the columns that may change a unique index other than the key's.
	uniqueColumns []int
	// isActive says that the server has refused a row. Until then only what it cannot check is looked up.
	isActive bool
	// hasChecks says that a duplicate may have a fault that counts first, which only the server can tell.
	hasChecks bool

	// isReferenced says, by row of the window, that a pending foreign key leads to it.
	isReferenced []bool
	// isStepwise says that what was looked up for the window may not outlast its first step.
	isStepwise bool
}

func newJudge(t *table, load *sqlsink.Load) (*judge, error) {
	j := &judge{session: t.session, load: load}
	var constraints sqlsink.Constraints
	for _, key := range t.parents {
		r := sqlsink.Reference{Unenforced: key.isPending}
		r.Positions = load.Positions(key.ChildColumns)
		r.Refusal = key.refusal()
		r.ToKey = key.Own && load.ExactKey && slices.Equal(key.ParentColumns, load.Spec.Table.Key)
		if r.Positions != nil && (!key.Own || r.ToKey || key.isPending) {
			j.parents = append(j.parents, key)
			constraints.References = append(constraints.References, r)
		}
	}
	for _, index := range t.indexes {
		if &index.key == load.Key {
			continue
		}
		columns := index.key.Columns
		j.noteUnique(columns)
		if positions := load.Positions(columns); positions != nil && index.key.IsPlain() && !load.HasSideEffects {
			j.indexes = append(j.indexes, columns)
			constraints.Uniques = append(constraints.Uniques, sqlsink.Constraint{Positions: positions, Refusal: sqlsink.Duplicate(columns)})
		}
	}
	j.ConstraintJudge = sqlsink.NewConstraintJudge(load, constraints)
	if load.Spec.Operations.Deletes() {
		j.children = t.session.pendingReferrers(t.schema.ID)
	}
	for _, key := range j.children {
		if load.Positions(key.ParentColumns) == nil {
			return nil, fmt.Errorf("rows of %s cannot be deleted by this key in the transaction that has made %s, which refers to another", key.Parent, key.Child)
		}
	}
	return j, nil
}

// noteUnique is told of an index's columns. Any update may change a generated one.
func (j *judge) noteUnique(columns []string) {
	for _, name := range columns {
		j.uniqueColumns = append(j.uniqueColumns, j.load.Positions([]string{name})...)
		if j.load.Schema.Table.Index(name) < 0 {
			j.uniqueColumns = append(j.uniqueColumns, j.load.Assigned...)
		}
	}
}

func (j *judge) reset(w *sqlsink.Window) {
	j.Reset(w)
	j.isReferenced = append(j.isReferenced[:0], make([]bool, len(w.Rows))...)
	j.isStepwise = false
}

// activate has the judge look up all that it can, starting with this window.
func (j *judge) activate(ctx context.Context, w *sqlsink.Window) error {
	if j.isActive {
		return nil
	}
	j.isActive = true
	checks, err := j.session.conn.text(ctx, "SELECT 1 FROM information_schema.table_constraints WHERE constraint_type = 'CHECK' AND "+isTable("", j.load.Schema.ID))
	if err != nil {
		return err
	}
	j.hasChecks = checks != ""
	return j.screen(ctx, w)
}

// screen does the look-ups for a window.
func (j *judge) screen(ctx context.Context, w *sqlsink.Window) error {
	for k, key := range j.parents {
		// With side effects, a missing parent only explains why the server has refused a row.
		if isUseful := j.isActive && (!j.load.HasSideEffects || len(w.Rows) == 1); !isUseful && !key.isPending {
			continue
		}
		// The server checks a foreign key also for a user who may not read the parent.
		if err := j.findOrphans(ctx, w, k); err != nil && (key.isPending || !hasNumber(err, erDenied, erColumnDenied)) {
			return err
		}
	}
	for k := range j.indexes {
		if err := j.findHolders(ctx, w, k); err != nil {
			return err
		}
	}
	for _, key := range j.children {
		j.isStepwise = j.isStepwise || key.Own
		search, _ := j.probe(w, key.ParentColumns, key.Child, key.ChildColumns, func(n int, _ []byte) { j.isReferenced[n] = true })
		if err := j.session.search(ctx, search, shareLock); err != nil {
			return err
		}
	}
	return nil
}

func (j *judge) findOrphans(ctx context.Context, w *sqlsink.Window, k int) error {
	key := j.parents[k]
	hasParent := make([]bool, len(w.Rows))
	search, asked := j.probe(w, key.ChildColumns, key.Parent, key.ParentColumns, func(n int, _ []byte) { hasParent[n] = true })
	lock := ""
	if key.isPending {
		lock = shareLock // as the server's own check would
	}
	if err := j.session.search(ctx, search, lock); err != nil {
		return err
	}
	var asParent []int
	if key.Own {
		asParent = j.load.Positions(key.ParentColumns)
		j.isStepwise = j.isStepwise || !j.References[k].ToKey
	}
	for i, n := range asked {
		if !hasParent[n] && !cell.Equal(search.Rows[i], pick(w.Rows[n], asParent)) {
			j.SetOrphan(n, k)
		}
	}
	return nil
}

func (j *judge) findHolders(ctx context.Context, w *sqlsink.Window, k int) error {
	if !j.isActive {
		return nil
	}
	search, asked := j.probe(w, j.indexes[k], j.load.Schema.ID.SQL(), j.indexes[k], func(n int, key []byte) { j.SetHolder(n, k, key) })
	if j.load.Keys > 0 {
		search.Select = sqlsink.Selected(j.load.Columns[:j.load.Keys])
	}
	var value []byte
	for i, n := range asked {
		value = cell.Join(value[:0], search.Rows[i])
		j.SetClaim(n, k, value)
	}
	return j.session.Find(ctx, search)
}

// probe returns the search in a table for the values that a window's rows have in some columns, and the rows that it asks about: those with no NULL there.
func (j *judge) probe(w *sqlsink.Window, own []string, table string, theirs []string, found func(n int, row []byte)) (search sqlsink.Search, asked []int) {
	positions := j.load.Positions(own)
	search = sqlsink.Search{Select: "1", From: table, Columns: pick(j.load.Columns, positions)}
	search.Where = func(values []string) string {
		return sqlsink.Join(theirs, " AND ", func(i int, name string) string { return sqlsink.Quote(name) + " = " + values[i] })
	}
	search.Found = func(i int, row []byte) { found(asked[i], row) }
	for n, row := range w.Rows {
		values := pick(row, positions)
		if !slices.ContainsFunc(values, func(c cell.Cell) bool { return !c.IsSet() }) {
			asked = append(asked, n)
			search.Rows = append(search.Rows, values)
		}
	}
	return search, asked
}

func pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for k, i := range positions {
		picked[k] = items[i]
	}
	return picked
}

// hasLongKey reports whether [writer.findLeaders] may have missed later rows of the same key.
func (j *judge) hasLongKey(row []cell.Cell) bool {
	return !j.load.ExactKey && slices.ContainsFunc(row[:j.load.Keys], func(c cell.Cell) bool { return len(c.Payload()) > sortedBytes })
}

// Judge implements [sqlsink.Judge].
func (j *judge) Judge(w *sqlsink.Window, step *window.Step, first bool) sqlsink.Verdict {
	if step.Outcome == etl.Deleted && j.isReferenced[step.Index] {
		return sqlsink.Verdict{Refusal: sqlsink.Violation("", sqlsink.StillReferenced)}
	}
	verdict := j.ConstraintJudge.Judge(w, step, first)
	if verdict.Refusal.Code == reject.DuplicateObject && j.hasChecks {
		return sqlsink.Verdict{Later: !first, Last: true}
	}
	if verdict.Refusal.Code == "" && (j.isStepwise || j.hasLongKey(w.Rows[step.Index])) {
		verdict.Last = true
	}
	// One statement updates its rows in any order, and under a collation only the server knows which of them want the same value.
	verdict.Alone = verdict.Alone || (step.Outcome == etl.Updated && !j.Leaves(step, j.uniqueColumns...))
	return verdict
}
