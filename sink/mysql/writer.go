package mysql

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A writer is the server's half of writing by windows: see [sqlsink.WindowRows]. It has one statement for each run of rows.
type writer struct {
	*sqlsink.WindowWriter
	*judge
	session *session
	table   *table
	load    *sqlsink.Load
	// unchecked are the positions of the columns that take less than the pipeline knew, since the load has made them.
	unchecked []int
	// dataCharset is "" unless new rows may go by LOAD DATA.
	dataCharset string
	// hasSavepoint says that the window has begun to write.
	hasSavepoint bool
	// cells and encoded are memory for new rows.
	cells   []cell.Cell
	encoded []byte
}

func (t *table) NewWriter(ctx context.Context, load *sqlsink.Load) (_ sqlsink.Writer, err error) {
	s := t.session
	s.isFresh = false
	if load.Dry && slices.ContainsFunc(t.attributes, func(a *attribute) bool { return a.counts }) {
		if err := s.rememberCounter(ctx, t.schema.ID); err != nil {
			return nil, err
		}
	}
	load.HasSideEffects = t.schema.HasTriggers || t.mayCascadeWithin(load.Spec.Operations)
	w := &writer{session: s, table: t, load: load, dataCharset: t.dataCharset(load.Columns)}
	if w.judge, err = newJudge(t, load); err != nil {
		return nil, err
	}
	for i, c := range load.Columns {
		if stored := &codecOf(c).column; (stored.MaxLength > 0 && c.MaxLength == 0) || (stored.Narrow != nil && c.Narrow == nil) {
			w.unchecked = append(w.unchecked, i)
		}
	}
	if t.bypassesKeys {
		if err := s.conn.exec(ctx, "SET foreign_key_checks = 0"); err != nil {
			return nil, err
		}
	}
	w.WindowWriter = sqlsink.NewWindowWriter(s, load, w, t.traits(load))
	return w, nil
}

// mayCascadeWithin reports whether a deletion may change other rows of the table, which later rows of the file must then see.
// That can also be by way of other tables, which a load that only deletes finds out by its counts.
func (t *table) mayCascadeWithin(operations etl.Operation) bool {
	mayBeInCycle := len(t.parents) > 0 && (len(t.schema.Referrers) > 0 || t.schema.Unclearable != "")
	return operations.Deletes() && (t.isSelfReferring() || (mayBeInCycle && operations != etl.OpDelete))
}

func (t *table) traits(load *sqlsink.Load) sqlsink.Traits {
	traits := sqlsink.Traits{
		Copies:        !slices.ContainsFunc(t.parents, func(key *foreignKey) bool { return key.isPending }),
		TakesHints:    len(t.indexes) == 1 && len(t.parents) == 0,
		SelfReferring: t.isSelfReferring(),
	}
	// An INSERT takes its rows in order, and a statement that joins takes them in any.
	traits.Singly[etl.Updated] = load.HasSideEffects || (load.Key != nil && !load.Key.IsPlain())
	traits.Singly[etl.Deleted] = traits.Singly[etl.Updated]
	return traits
}

// BatchSize grows less for a copy than the engine would have it. That would cost memory, and the server takes far longer over a batch's rows than to start on them.
func (w *writer) BatchSize() int { return min(w.WindowWriter.BatchSize(), 5<<20/3) }

func (w *writer) Close(ctx context.Context, _ bool) error {
	if !w.table.bypassesKeys {
		return nil
	}
	return w.session.conn.exec(context.WithoutCancel(ctx), "SET foreign_key_checks = 1")
}

// unfitColumn returns the first of the unchecked columns that would not hold a row's value as it is, or nil.
func (w *writer) unfitColumn(row []cell.Cell) *codec {
	for _, i := range w.unchecked {
		if c := codecOf(w.load.Columns[i]); row[i].IsSet() && !c.holds(row[i].Payload()) {
			return c
		}
	}
	return nil
}

func (w *writer) Find(ctx context.Context, window *sqlsink.Window) error {
	w.hasSavepoint = false
	w.reset(window)
	for n, row := range window.Rows {
		if c := w.unfitColumn(row); c != nil {
			window.Refuse(n, sqlsink.Invalid(c.name, c.typeName))
		}
	}
	if !w.load.ExactKey && len(window.Rows) > 1 {
		if err := w.findLeaders(ctx, window); err != nil {
			return err
		}
	}
	if w.load.Keys > 0 {
		if err := w.session.Find(ctx, window.Search()); err != nil {
			return err
		}
	}
	return w.screen(ctx, window)
}

// findLeaders has the server say which of a window's keys are the same under the index's collations.
func (w *writer) findLeaders(ctx context.Context, window *sqlsink.Window) error {
	keys := sent(w.load.Columns[:w.load.Keys])
	named := sqlsink.Join(keys.values(), ", ", func(i int, value string) string { return value + " AS " + keys[i].Quoted })
	terms := sqlsink.Join(w.load.Key.Terms, ", ", func(_ int, term sqlsink.Term) string {
		if term.Column == "" {
			return term.Expression
		}
		return sqlsink.Quote(term.Column)
	})
	query := "SELECT " + sentPosition + ", MIN(" + sentPosition + ") OVER (PARTITION BY " + terms + "), " + sentPosition +
		" FROM (SELECT " + sentPosition + ", " + named + " FROM " + keys.table() + ") AS flatfeed_keys"
	_, err := w.session.send(ctx, query, keys, window.Rows, func(n int, found []byte) {
		// Positions start anew in each statement, and keys of different statements are not compared.
		before := n + 1 - int(number(found[cell.Length(found, 1):]))
		window.Leaders[n] = before + int(number(found)) - 1
		w.isStepwise = w.isStepwise || before > 0
	})
	return err
}

func (w *writer) Apply(ctx context.Context, window *sqlsink.Window, runs []sqlsink.Run) (int, error) {
	if err := w.setSavepoint(ctx); err != nil {
		return sqlsink.AnyRow, err
	}
	for i := range runs {
		if err := w.apply(ctx, window, &runs[i]); err != nil {
			return runs[i].Index, err
		}
	}
	return 0, nil
}

func (w *writer) setSavepoint(ctx context.Context) error {
	w.hasSavepoint = true
	return w.session.conn.exec(ctx, "SAVEPOINT flatfeed_window")
}

func (w *writer) Undo(ctx context.Context) error {
	if !w.hasSavepoint {
		return nil
	}
	return w.session.conn.exec(ctx, "ROLLBACK TO flatfeed_window")
}

func (w *writer) apply(ctx context.Context, window *sqlsink.Window, run *sqlsink.Run) error {
	s := w.session
	switch {
	case run.Outcome == etl.Unchanged:
		return w.verify(ctx, window, run)
	case run.Outcome == etl.Updated:
		return w.update(ctx, run.Rows)
	case run.Outcome == etl.Deleted:
		err := w.delete(ctx, run.Rows)
		if hasNumber(err, erReferenced) && w.table.isSelfReferring() && w.load.Schema.Unclearable == "" {
			return w.deleteOwnParent(ctx, run.Rows, err)
		}
		return err
	case !run.Trial:
		return w.create(ctx, run.Rows)
	}
	if err := s.conn.exec(ctx, "SAVEPOINT flatfeed_trial"); err != nil {
		return err
	}
	if err := w.create(ctx, run.Rows); err != nil {
		return err
	}
	return s.conn.exec(ctx, "ROLLBACK TO flatfeed_trial")
}

// byKey returns the search for the leading columns of the stored rows that have the keys of these.
func (w *writer) byKey(columns int, rows [][]cell.Cell, found func(int, []byte)) sqlsink.Search {
	load := w.load
	return sqlsink.Search{
		Select: sqlsink.Selected(load.Columns[:columns]), From: load.Schema.ID.SQL(),
		Where: load.WhereKey, Columns: load.Columns[:load.Keys], Rows: rows, Found: found,
	}
}

func (w *writer) verify(ctx context.Context, window *sqlsink.Window, run *sqlsink.Run) error {
	isExpected := run.Expected == nil
	err := w.session.Find(ctx, w.byKey(w.load.Fetched, run.Rows, func(_ int, stored []byte) { isExpected = window.IsExpected(run, stored) }))
	if err == nil && !isExpected {
		return sqlsink.ErrUnexpected
	}
	return err
}

// update writes together the rows that keep the same columns.
func (w *writer) update(ctx context.Context, rows [][]cell.Cell) error {
	if !w.load.HasKeep() {
		return w.updateColumns(ctx, w.load.Assigned, rows)
	}
	keeps := func(a, b []cell.Cell) int { return slices.CompareFunc(a, b, compareKeeps) }
	rows = slices.SortedStableFunc(slices.Values(rows), keeps)
	for len(rows) > 0 {
		first := rows[0]
		n := sort.Search(len(rows), func(i int) bool { return keeps(rows[i], first) > 0 })
		assigned := slices.DeleteFunc(slices.Clone(w.load.Assigned), func(i int) bool { return first[i].IsKeep() })
		if err := w.updateColumns(ctx, assigned, rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func compareKeeps(a, b cell.Cell) int {
	switch {
	case a.IsKeep() == b.IsKeep():
		return 0
	case a.IsKeep():
		return 1
	}
	return -1
}

func (w *writer) updateColumns(ctx context.Context, assigned []int, rows [][]cell.Cell) error {
	table := sent(w.load.Columns)
	set := " SET " + sqlsink.Join(assigned, ", ", func(_, i int) string {
		value := table.text(i)
		if len(rows) == 1 {
			value = "$" + strconv.Itoa(i+1)
		}
		return table[i].Quoted + " = " + codecOf(table[i]).stored(value)
	})
	updated, err := w.change(ctx, "UPDATE "+w.load.Schema.ID.SQL()+set, "UPDATE "+w.join(table)+set, table, rows)
	if err == nil && updated < int64(len(rows)) {
		// The server does not count a row that it has found and left as it was.
		updated = 0
		err = w.session.search(ctx, w.byKey(1, rows, func(int, []byte) { updated++ }), updateLock)
	}
	return expect(updated, len(rows), err)
}

func (w *writer) delete(ctx context.Context, rows [][]cell.Cell) error {
	table := sent(w.load.Columns[:w.load.Keys])
	name := w.load.Schema.ID.SQL()
	deleted, err := w.change(ctx, "DELETE FROM "+name, "DELETE "+name+" FROM "+w.join(table), table, rows)
	return expect(deleted, len(rows), err)
}

// deleteOwnParent deletes the one row that InnoDB has refused to, if only that row itself refers to it.
func (w *writer) deleteOwnParent(ctx context.Context, rows [][]cell.Cell, refusal error) error {
	isRow := w.load.WhereKey(sqlsink.Params(w.load.Columns[:w.load.Keys]))
	refersToItself := false
	for _, link := range w.load.Schema.Referrers {
		isSelf := "false"
		if link.Own {
			isSelf = "(" + isRow + ") IS TRUE"
		}
		parent := "SELECT " + sqlsink.QuoteAll(link.ParentColumns) + " FROM " + w.load.Schema.ID.SQL() + " WHERE " + isRow
		query := "SELECT " + isSelf + " FROM " + link.Child + " WHERE (" + sqlsink.QuoteAll(link.ChildColumns) + ") = (" + parent + ") LIMIT 2"
		hasChild := false
		_, err := w.session.Run(ctx, sqlsink.Statement{SQL: query, Args: rows[0], Row: func(row []byte) {
			refersToItself = refersToItself || number(row) == 1
			hasChild = hasChild || number(row) == 0
		}})
		if hasChild || err != nil {
			return cmp.Or(err, refusal)
		}
	}
	if !refersToItself {
		return refusal
	}
	return w.session.conn.withoutKeyChecks(ctx, func() error { return w.delete(ctx, rows) })
}

func expect(changed int64, rows int, err error) error {
	if err == nil && changed != int64(rows) {
		return sqlsink.ErrUnexpected
	}
	return err
}

// change runs a statement that lacks its WHERE if there is one row, and otherwise one that joins.
func (w *writer) change(ctx context.Context, one, many string, table sent, rows [][]cell.Cell) (int64, error) {
	if len(rows) > 1 {
		return w.session.send(ctx, many, table, rows, nil)
	}
	where := " WHERE " + w.load.WhereKey(sqlsink.Params(table[:w.load.Keys]))
	return w.session.Run(ctx, sqlsink.Statement{SQL: one + where, Args: rows[0]})
}

// join pairs sent rows with the stored ones. It names the index, since a pass over a small table would wait for the rows of other scopes.
func (w *writer) join(table sent) string {
	key := slices.IndexFunc(w.table.indexes, func(i *index) bool { return &i.key == w.load.Key })
	target := w.load.Schema.ID.SQL() + " FORCE INDEX (" + sqlsink.Quote(w.table.indexes[key].name) + ")"
	return table.table() + " STRAIGHT_JOIN " + target + " ON " + w.load.WhereKey(table.values())
}
