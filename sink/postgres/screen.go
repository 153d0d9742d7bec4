package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A valueError is the server's refusal to read one of a column's values.
type valueError struct {
	error
	column *sqlsink.Column
}

func (e valueError) Unwrap() error { return e.error }

// Find implements [sqlsink.WindowRows].
func (w *writer) Find(ctx context.Context, window *sqlsink.Window) error {
	w.Reset(window)
	failure := w.screen(ctx, window)
	if _, unread := errors.AsType[valueError](failure); len(window.Rows) > 1 || unread || classify(failure) != sqlsink.RowFault {
		return failure
	}
	// An expression cannot take the row. That counts only if the row is to be written, as the server will then say.
	if err := w.Undo(ctx); err != nil {
		return err
	}
	w.Reset(window)
	w.SkipsExpressions = true
	return w.screen(ctx, window)
}

// screen sets the window's savepoint, and asks the server all that can be known before a row is written.
// That takes one round trip, unless the server must first read values.
func (w *writer) screen(ctx context.Context, window *sqlsink.Window) error {
	load := w.load
	calls := w.save()
	if slices.ContainsFunc(load.Columns, isOpaque) {
		if err := w.respell(ctx, window, calls); err != nil {
			return err
		}
		calls = nil
	}
	saving := len(calls)
	if load.Keys > 0 && (w.table.Readable || load.Spec.Operations != etl.OpCreate) {
		if search := window.Search(); len(search.Rows) > 0 {
			calls = append(calls, searchCall(search))
		}
	}
	if !load.ExactKey && len(window.Rows) > 1 {
		calls = append(calls, findLeaders(window))
	}
	if load.Spec.Operations != etl.OpDelete {
		calls = append(calls, w.questions(window)...)
	}
	w.unsent = nil
	if len(calls) == saving {
		w.unsent = calls
		return nil
	}
	return w.session.run(ctx, calls...)
}

// respell makes some first calls, and replaces the values of opaque columns by the server's spelling of them.
func (w *writer) respell(ctx context.Context, window *sqlsink.Window, calls []call) error {
	columns := make([]*sqlsink.Column, len(calls))
	for at, c := range w.load.Columns {
		if c.Opaque {
			calls = append(calls, w.respelling(window, at))
			columns = append(columns, c)
		}
	}
	failed, err := w.session.send(ctx, calls)
	if err != nil && columns[failed] != nil {
		return valueError{err, columns[failed]}
	}
	return err
}

// respelling also notes the values that the column would change.
func (w *writer) respelling(window *sqlsink.Window, at int) call {
	set := pick(w.load, []int{at})
	c := codecOf(set.columns[0])
	held := set.values()[0] + "::" + c.Full
	foreign := c.isForeign()
	var spelled []byte
	return call{args: set.arrays(window.Rows),
		sql: "SELECT s.flatfeed_n, " + c.Select(held) + ", " + c.isHeldExactly(held, "s.flatfeed_1") + " FROM " + set.numbered() + " WHERE s.flatfeed_1 IS NOT NULL",
		row: func(v [][]byte) {
			n := rowIndex(v[0])
			changed := (v[2] != nil && v[2][0] == 0) || (foreign && !survives(string(window.Rows[n][at].Payload()), string(v[1])))
			if changed {
				window.Refuse(n, sqlsink.Invalid(c.Name, c.Full))
				return
			}
			spelled = cell.Append(spelled[:0], v[1])
			window.Respell(n, at, spelled)
		}}
}

// isHeldExactly spells the condition that what the column would hold is all that was sent.
func (c *codec) isHeldExactly(held, sent string) string {
	both := func(cast string) string { return held + cast + " = " + sent + cast }
	switch {
	case c.wire == "numeric":
		return both("::numeric")
	case (c.Base == "name" || c.Base == "char") && c.Listed:
		return both("::text[]")
	case c.Base == "name" || c.Base == "char":
		return both("::text")
	case c.Base == "money":
		return both("::numeric[]")
	case c.Base == "float4" && c.Listed:
		return both("::text::numeric[]")
	case c.Base == "bpchar":
		return both("::bpchar[]")
	case c.Modifier >= 0 && c.Base != "":
		return held + " = " + c.fromWire(sent)
	}
	return "true"
}

// findLeaders has the server say which rows of the window have one key, as its index would.
func findLeaders(window *sqlsink.Window) call {
	load := window.Load
	set := leading(load.Columns[:load.Keys])
	terms := sqlsink.Join(load.Key.Terms, ", ", func(_ int, t sqlsink.Term) string { return "(" + t.Expression + ")" + t.Collate })
	return call{args: set.arrays(window.Rows),
		sql: "SELECT * FROM (SELECT flatfeed_n, min(flatfeed_n) OVER (PARTITION BY " + terms + ") AS leader FROM " + set.named() + ") AS led WHERE leader <> flatfeed_n",
		row: func(v [][]byte) { window.Leaders[rowIndex(v[0])] = rowIndex(v[1]) }}
}

// questions returns the calls that learn the window's facts.
func (j *judge) questions(window *sqlsink.Window) (calls []call) {
	for k := range j.references {
		calls = append(calls, j.findOrphans(window, k))
	}
	if j.SkipsExpressions {
		return calls
	}
	for k, c := range slices.Backward(j.checks) {
		set := pick(j.load, j.Checks[k].Positions)
		calls = append(calls, call{args: set.arrays(window.Rows), sql: "SELECT flatfeed_n FROM " + set.named() + " WHERE NOT (" + c.Condition + ")",
			row: func(v [][]byte) { j.SetBroken(rowIndex(v[0]), k) }})
	}
	for k := range j.uniques {
		calls = append(calls, j.findHolders(window, k))
	}
	return calls
}

func (j *judge) findOrphans(window *sqlsink.Window, k int) call {
	r := j.references[k]
	set := pick(j.load, j.References[k].Positions)
	values := set.values()
	complete := sqlsink.Join(values, " AND ", func(_ int, value string) string { return value + " IS NOT NULL" })
	match := sqlsink.Join(values, " AND ", func(i int, value string) string {
		return fmt.Sprintf(r.Equals[i], "p."+sqlsink.Quote(r.ParentColumns[i]), value)
	})
	parent := "SELECT 1 AS found FROM " + r.Parent + " AS p WHERE " + match + " LIMIT 1"
	return call{args: set.arrays(window.Rows),
		sql: "SELECT s.flatfeed_n FROM " + set.numbered() + " LEFT JOIN LATERAL (" + parent + ") AS f ON true WHERE f.found IS NULL AND " + complete,
		row: func(v [][]byte) { j.SetOrphan(rowIndex(v[0]), k) }}
}

// findHolders learns what each row would put in a unique index, and which stored row has that.
func (j *judge) findHolders(window *sqlsink.Window, k int) call {
	u := j.uniques[k]
	set := pick(j.load, j.Uniques[k].Positions)
	terms := func(separator, format string) string {
		return sqlsink.Join(u.Terms, separator, func(i int, t term) string { return fmt.Sprintf(format, t.SQL, i) })
	}
	predicate := "(" + cmp.Or(u.Predicate, "true") + ")"
	results := "true"
	if j.load.Keys > 0 {
		results += ", " + sqlsink.Selected(j.load.Columns[:j.load.Keys])
	}
	claims := "SELECT flatfeed_n, " + terms(", ", "(%s) AS flatfeed_%d") + " FROM " + set.named() + " WHERE " + predicate
	holder := "SELECT " + results + " FROM " + j.load.Schema.ID.SQL() + " AS t WHERE " + predicate + " AND " + terms(" AND ", "(%s) = c.flatfeed_%d") + " LIMIT 1"
	var key []byte
	return call{args: set.arrays(window.Rows),
		sql: "SELECT c.flatfeed_n, record_send(ROW(" + terms(", ", "c.flatfeed_%[2]d") + ")), f.* FROM (" + claims + ") AS c" +
			" LEFT JOIN LATERAL (" + holder + ") AS f ON true WHERE " + terms(" AND ", "c.flatfeed_%[2]d IS NOT NULL"),
		row: func(v [][]byte) {
			j.SetClaim(rowIndex(v[0]), k, v[1])
			if v[2] != nil {
				key = appendCells(key[:0], v[3:])
				j.SetHolder(rowIndex(v[0]), k, key)
			}
		}}
}
