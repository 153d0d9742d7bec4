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

// A writer is the server's half of writing a load by windows.
type writer struct {
	*sqlsink.WindowWriter
	rows *windowRows
}

// windowRows writes a window with one statement for each run of rows.
type windowRows struct {
	session *session
	table   *table
	load    *sqlsink.Load
	judge   *judge
	// loadsData says that new rows may go by LOAD DATA.
	loadsData bool
	// hasSavepoint says that the window has begun to write.
	hasSavepoint bool
}

func (t *table) NewWriter(ctx context.Context, load *sqlsink.Load) (_ sqlsink.Writer, err error) {
	s := t.session
	s.isFresh = false
	if load.Dry && slices.ContainsFunc(t.attributes, func(a *attribute) bool { return a.counts }) {
		if err := s.rememberCounter(ctx, t.schema.ID); err != nil {
			return nil, err
		}
	}
	isSelfReferring := t.isSelfReferring()
	// A deletion may cascade to other rows of the table.
	load.HasSideEffects = t.schema.HasTriggers || (isSelfReferring && load.Spec.Operations.Deletes())
	r := &windowRows{session: s, table: t, load: load}
	if r.judge, err = newJudge(t, load); err != nil {
		return nil, err
	}
	if t.bypassesKeys {
		if err := s.conn.exec(ctx, "SET foreign_key_checks = 0"); err != nil {
			return nil, err
		}
	}
	// In a trigger, too, LOAD DATA LOCAL would turn errors into warnings.
	needsRead := func(c *sqlsink.Column) bool { return codecOf(c).needsRead }
	r.loadsData = s.conn.server.loadsData && !t.schema.HasTriggers && !slices.ContainsFunc(load.Columns, needsRead)

	traits := sqlsink.Traits{Copies: !r.judge.isNeeded(), TakesHints: len(t.indexes) == 1 && len(t.parents) == 0, SelfReferring: isSelfReferring}
	// An INSERT takes its rows in order, and a statement that joins takes them in any.
	traits.Singly[etl.Deleted] = load.HasSideEffects || (load.Key != nil && !load.Key.IsPlain())
	traits.Singly[etl.Updated] = traits.Singly[etl.Deleted] || r.judge.hasUnknownIndex
	return writer{sqlsink.NewWindowWriter(s, load, r, traits), r}, nil
}

// BatchSize is small, since the server takes far longer over a batch's rows than to start on them.
func (writer) BatchSize() int { return 512 << 10 }

func (w writer) Close(ctx context.Context, _ bool) error {
	if !w.rows.table.bypassesKeys {
		return nil
	}
	return w.rows.session.conn.exec(context.WithoutCancel(ctx), "SET foreign_key_checks = 1")
}

func (r *windowRows) Find(ctx context.Context, w *sqlsink.Window) error {
	r.hasSavepoint = false
	r.judge.isBlind = false
	if r.load.Keys > 0 {
		if err := r.findStored(ctx, w); err != nil {
			return err
		}
	}
	return r.judge.prepare(ctx, w)
}

func (r *windowRows) findStored(ctx context.Context, w *sqlsink.Window) error {
	if !r.load.ExactKey && len(w.Rows) > 1 {
		if err := r.findLeaders(ctx, w); err != nil {
			return err
		}
	}
	return r.session.Find(ctx, w.Search())
}

// findLeaders has the server say which of a window's keys are the same under the index's collations.
func (r *windowRows) findLeaders(ctx context.Context, w *sqlsink.Window) error {
	keys := sent(r.load.Columns[:r.load.Keys])
	named := sqlsink.Join(keys.values(), ", ", func(i int, value string) string { return value + " AS " + keys[i].Quoted })
	terms := sqlsink.Join(r.load.Key.Terms, ", ", func(_ int, term sqlsink.Term) string {
		if term.Column == "" {
			return term.Expression
		}
		return sqlsink.Quote(term.Column)
	})
	query := "SELECT " + sentPosition + ", MIN(" + sentPosition + ") OVER (PARTITION BY " + terms + "), " + sentPosition +
		" FROM (SELECT " + sentPosition + ", " + named + " FROM " + keys.table() + ") AS flatfeed_keys"
	_, err := r.session.send(ctx, query, keys, w.Rows, func(n int, found []byte) {
		// Positions start anew in each statement, and keys of different statements are not compared.
		before := n + 1 - int(number(found[cell.Length(found, 1):]))
		w.Leaders[n] = before + int(number(found)) - 1
		r.judge.isBlind = r.judge.isBlind || before > 0
	})
	return err
}

func (r *windowRows) Apply(ctx context.Context, w *sqlsink.Window, runs []sqlsink.Run) (int, error) {
	if err := r.setSavepoint(ctx); err != nil {
		return sqlsink.AnyRow, err
	}
	for i := range runs {
		if err := r.apply(ctx, w, &runs[i]); err != nil {
			return runs[i].Index, err
		}
	}
	return 0, nil
}

func (r *windowRows) setSavepoint(ctx context.Context) error {
	r.hasSavepoint = true
	return r.session.conn.exec(ctx, "SAVEPOINT flatfeed_window")
}

func (r *windowRows) Undo(ctx context.Context) error {
	if !r.hasSavepoint {
		return nil
	}
	return r.session.conn.exec(ctx, "ROLLBACK TO flatfeed_window")
}

func (r *windowRows) apply(ctx context.Context, w *sqlsink.Window, run *sqlsink.Run) error {
	s := r.session
	switch {
	case run.Outcome == etl.Unchanged:
		return r.verify(ctx, w, run)
	case run.Outcome == etl.Updated:
		return r.update(ctx, run.Rows)
	case run.Outcome == etl.Deleted:
		err := r.delete(ctx, run.Rows)
		if serverError(err).Number == erReferenced && r.table.isSelfReferring() {
			return r.deleteOwnParent(ctx, run.Rows, err)
		}
		return err
	case !run.Trial:
		return s.Insert(ctx, r.load.Schema.ID.SQL(), r.load.Columns, run.Rows)
	}
	if err := s.conn.exec(ctx, "SAVEPOINT flatfeed_trial"); err != nil {
		return err
	}
	if err := s.Insert(ctx, r.load.Schema.ID.SQL(), r.load.Columns, run.Rows); err != nil {
		return err
	}
	return s.conn.exec(ctx, "ROLLBACK TO flatfeed_trial")
}

// byKey returns the search for the leading columns of the stored rows that have the keys of these.
func (r *windowRows) byKey(columns int, rows [][]cell.Cell, found func(int, []byte)) sqlsink.Search {
	load := r.load
	return sqlsink.Search{
		Select: sqlsink.Selected(load.Columns[:columns]), From: load.Schema.ID.SQL(),
		Where: load.WhereKey, Columns: load.Columns[:load.Keys], Rows: rows, Found: found,
	}
}

func (r *windowRows) verify(ctx context.Context, w *sqlsink.Window, run *sqlsink.Run) error {
	isExpected := run.Expected == nil
	err := r.session.Find(ctx, r.byKey(r.load.Fetched, run.Rows, func(_ int, stored []byte) { isExpected = w.IsExpected(run, stored) }))
	if err == nil && !isExpected {
		return sqlsink.ErrUnexpected
	}
	return err
}

// update writes together the rows that keep the same columns.
func (r *windowRows) update(ctx context.Context, rows [][]cell.Cell) error {
	if !r.load.HasKeep() {
		return r.updateColumns(ctx, r.load.Assigned, rows)
	}
	keeps := func(a, b []cell.Cell) int {
		return slices.CompareFunc(a, b, func(a, b cell.Cell) int { return boolToInt(a.IsKeep()) - boolToInt(b.IsKeep()) })
	}
	rows = slices.SortedStableFunc(slices.Values(rows), keeps)
	for len(rows) > 0 {
		first := rows[0]
		n := sort.Search(len(rows), func(i int) bool { return keeps(rows[i], first) > 0 })
		assigned := slices.DeleteFunc(slices.Clone(r.load.Assigned), func(i int) bool { return first[i].IsKeep() })
		if err := r.updateColumns(ctx, assigned, rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (r *windowRows) updateColumns(ctx context.Context, assigned []int, rows [][]cell.Cell) error {
	table := sent(r.load.Columns)
	set := " SET " + sqlsink.Join(assigned, ", ", func(_, i int) string {
		value := table.text(i)
		if len(rows) == 1 {
			value = "$" + strconv.Itoa(i+1)
		}
		return table[i].Quoted + " = " + codecOf(table[i]).stored(value)
	})
	updated, err := r.change(ctx, "UPDATE "+r.load.Schema.ID.SQL()+set, "UPDATE "+r.join(table)+set, table, rows)
	if err == nil && updated < int64(len(rows)) {
		// The server does not count a row that it has found and left as it was.
		updated = 0
		err = r.session.search(ctx, r.byKey(1, rows, func(int, []byte) { updated++ }), updateLock)
	}
	return expect(updated, rows, err)
}

func (r *windowRows) delete(ctx context.Context, rows [][]cell.Cell) error {
	table := sent(r.load.Columns[:r.load.Keys])
	name := r.load.Schema.ID.SQL()
	deleted, err := r.change(ctx, "DELETE FROM "+name, "DELETE "+name+" FROM "+r.join(table), table, rows)
	return expect(deleted, rows, err)
}

// deleteOwnParent deletes the one row that InnoDB has refused to, if only that row itself refers to it.
func (r *windowRows) deleteOwnParent(ctx context.Context, rows [][]cell.Cell, refusal error) error {
	isRow := r.load.WhereKey(sqlsink.Params(r.load.Columns[:r.load.Keys]))
	refersToItself := false
	for _, link := range r.load.Schema.Referrers {
		isSelf := "false"
		if link.Own {
			isSelf = "(" + isRow + ") IS TRUE"
		}
		parent := "SELECT " + sqlsink.QuoteAll(link.ParentColumns) + " FROM " + r.load.Schema.ID.SQL() + " WHERE " + isRow
		query := "SELECT " + isSelf + " FROM " + link.Child + " WHERE (" + sqlsink.QuoteAll(link.ChildColumns) + ") = (" + parent + ") LIMIT 2"
		hasChild := false
		_, err := r.session.Run(ctx, sqlsink.Statement{SQL: query, Args: rows[0], Row: func(row []byte) {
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
	return r.session.conn.withoutKeyChecks(ctx, func() error { return r.delete(ctx, rows) })
}

func expect(changed int64, rows [][]cell.Cell, err error) error {
	if err == nil && changed != int64(len(rows)) {
		return sqlsink.ErrUnexpected
	}
	return err
}

// change runs a statement that lacks its WHERE if there is one row, and otherwise one that joins.
func (r *windowRows) change(ctx context.Context, one, many string, table sent, rows [][]cell.Cell) (int64, error) {
	if len(rows) > 1 {
		return r.session.send(ctx, many, table, rows, nil)
	}
	where := " WHERE " + r.load.WhereKey(sqlsink.Params(table[:r.load.Keys]))
	return r.session.Run(ctx, sqlsink.Statement{SQL: one + where, Args: rows[0]})
}

// join pairs sent rows with the stored ones. It names the index, since a pass over a small table would wait for the rows of other scopes.
func (r *windowRows) join(table sent) string {
	key := slices.IndexFunc(r.table.indexes, func(i *index) bool { return &i.key == r.load.Key })
	target := r.load.Schema.ID.SQL() + " FORCE INDEX (" + sqlsink.Quote(r.table.indexes[key].name) + ")"
	return table.table() + " STRAIGHT_JOIN " + target + " ON " + r.load.WhereKey(table.values())
}
