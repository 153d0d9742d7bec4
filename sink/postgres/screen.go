package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// A window is a run of a batch's rows, with what the server has said of each before any is written.
type window struct {
	// numbers are the rows' in the batch.
	numbers []int
	rows    [][]cell
	facts   []fact
	// claims has one for each row and unique index.
	claims []claim
	// unsent has the calls that set the savepoint, if there was nothing to ask along with them.
	unsent []call

	// The rest is memory that one window leaves to the next.
	versions []version
	steps    []step
	keys     arena.Arena
	cells    []cell
	bytes    []byte
}

// A fact is about one row. Its numbers count from 1, so that 0 is none.
type fact struct {
	// stored is the row that has its key, as far as that is compared.
	stored []cell
	// inexact is the first column that would round it, and broken the first check that it fails.
	inexact, broken int
	// orphan has a bit for each reference whose parent is not there.
	orphan uint64
}

// A claim is the value that a row would put in a unique index, or "" if none, and the key of any stored row that has it.
type claim struct {
	value, holder string
	held          bool
}

func (w *window) reset(x *tx, b *etl.Batch, numbers []int) {
	width := len(x.columns)
	w.numbers = numbers
	w.rows = w.rows[:0]
	w.bytes = w.bytes[:0]
	w.cells = slices.Grow(w.cells[:0], 2*len(numbers)*width)
	for _, i := range numbers {
		w.cells = split(w.cells, b.Encoded(i, i+1)[2:], width)
		w.rows = append(w.rows, slices.Clip(w.cells[len(w.cells)-width:]))
	}
	w.facts = append(w.facts[:0], make([]fact, len(numbers))...)
	w.claims = append(w.claims[:0], make([]claim, len(numbers)*len(x.uniques))...)
}

// keep copies values that the server has sent.
func (w *window) keep(values [][]byte) []cell {
	for _, value := range values {
		start := len(w.bytes)
		w.bytes = appendCell(w.bytes, value)
		w.cells = append(w.cells, slices.Clip(w.bytes[start:]))
	}
	return slices.Clip(w.cells[len(w.cells)-len(values):])
}

// number reads the n of a result as a place in the window.
func number(n []byte) int { return int(wireOrder.Uint64(n)) - 1 }

// A valueError is the server's refusal to read one of a column's values.
type valueError struct {
	error
	column *column
}

func (e valueError) Unwrap() error { return e.error }

// screen sets the window's savepoint, and learns its facts in one round trip.
func (x *tx) screen(ctx context.Context) error {
	w := &x.window
	calls := x.save()
	first := len(calls)
	var opaque []*column
	for at := range x.columns {
		if c := &x.columns[at]; c.opaque {
			calls = append(calls, x.normalise(at))
			opaque = append(opaque, c)
		}
	}
	if x.Keys > 0 && (x.schema.Readable || x.load.Mode.Updates() || x.load.Mode == etl.Delete) {
		calls = x.findStored(calls)
	}
	if x.load.Mode != etl.Delete {
		for k := range x.references {
			calls = append(calls, x.findParents(k))
		}
		for k, c := range slices.Backward(x.checks) {
			calls = append(calls, call{args: x.arrays(c.columns, w.rows), sql: "SELECT flatfeed_n FROM " + x.asTable(c.columns) + " WHERE NOT (" + c.Condition + ")",
				row: func(v [][]byte) { w.facts[number(v[0])].broken = k + 1 }})
		}
		for k := range x.uniques {
			calls = append(calls, x.findHolders(k))
		}
	}
	w.unsent = nil
	if len(calls) == first {
		w.unsent = calls
		return nil
	}
	failed, err := x.session.send(ctx, calls)
	if failed -= first; err != nil && failed >= 0 && failed < len(opaque) {
		return valueError{err, opaque[failed]}
	}
	return err
}

// findStored adds the call that looks up the rows that have no hint.
func (x *tx) findStored(calls []call) []call {
	w := &x.window
	var asked []int
	var rows [][]cell
	repeats := func(i int) bool {
		return i > 0 && i < len(w.rows) && len(x.hints) == 0 &&
			slices.EqualFunc(w.rows[i][:x.Keys], w.rows[i-1][:x.Keys], func(a, b cell) bool { return bytes.Equal(a, b) })
	}
	for i, row := range w.rows {
		switch {
		case !x.opaque && repeats(i):
		case i >= len(x.hints) || x.hints[i] == sqltable.Unknown:
			asked = append(asked, i)
			rows = append(rows, row)
		case x.hints[i] == sqltable.Changed:
			w.cells = append(w.cells, row[:x.Keys]...)
			for range x.Compared - x.Keys {
				w.cells = append(w.cells, otherCell)
			}
			w.facts[i].stored = slices.Clip(w.cells[len(w.cells)-x.Compared:])
		}
	}
	if len(rows) == 0 {
		return calls
	}
	// The LIMIT has each key looked up by itself, whatever the statistics say.
	return append(calls, call{reused: true, args: x.arrays(x.key, rows),
		sql: "SELECT s.n, f.* FROM " + x.unnest(x.key) + ", LATERAL (" + x.selectStored() + x.whereKey(fromSet) + " LIMIT 1) AS f",
		row: func(v [][]byte) {
			i := asked[number(v[0])]
			for w.facts[i].stored = w.keep(v[1:]); !x.opaque && repeats(i+1); i++ {
				w.facts[i+1].stored = w.facts[i].stored
			}
		}})
}

// normalise replaces a column's values by the server's spelling of them, and notes those that it would change.
func (x *tx) normalise(at int) call {
	w := &x.window
	c := &x.columns[at]
	held := c.sent("s.c1") + "::" + c.Full
	foreign := c.isForeign()
	var exact string
	switch {
	case c.wire == "numeric":
		exact = held + "::numeric = s.c1"
	case (c.Base == "name" || c.Base == "char") && c.Listed:
		exact = held + "::text[] = s.c1::text[]"
	case c.Base == "name" || c.Base == "char":
		exact = c.stored(held) + " = s.c1"
	case c.Base == "money":
		exact = held + "::numeric[] = s.c1::numeric[]"
	case c.Base == "float4" && c.Listed:
		exact = held + "::text::numeric[] = s.c1::numeric[]"
	case c.Base == "bpchar":
		exact = held + "::bpchar[] = s.c1::bpchar[]"
	case c.Modifier >= 0 && c.Base != "":
		exact = held + " = " + c.sent("s.c1")
	default:
		exact = "true"
	}
	return call{args: x.arrays([]int{at}, w.rows), sql: "SELECT s.n, " + c.stored(held) + ", " + exact + " FROM " + x.unnest([]int{at}) + " WHERE s.c1 IS NOT NULL",
		row: func(v [][]byte) {
			i := number(v[0])
			changed := (v[2] != nil && v[2][0] == 0) || (foreign && !survives(string(w.rows[i][at].value()), string(v[1])))
			if f := &w.facts[i]; changed && f.inexact == 0 {
				f.inexact = at + 1
			}
			w.rows[i][at] = w.keep(v[1:2])[0]
		}}
}

// asTable spells the rows with the table's own names for their columns, so that its expressions can be applied to them.
func (x *tx) asTable(places []int) string {
	return "(SELECT s.n AS flatfeed_n, " + x.list(places, ", ", func(n int, c *column) string {
		return fromSet(n, c) + "::" + c.Full + c.Collated + " AS " + c.quoted
	}) + " FROM " + x.unnest(places) + ") AS sent"
}

func (x *tx) findParents(k int) call {
	w := &x.window
	r := x.references[k]
	set := x.list(r.children, " AND ", func(n int, _ *column) string { return fmt.Sprintf("s.c%d IS NOT NULL", n) })
	match := x.list(r.children, " AND ", func(n int, c *column) string {
		return "p." + sqltable.Quote(r.ParentColumns[n-1]) + " = " + fromSet(n, c)
	})
	return call{args: x.arrays(r.children, w.rows),
		sql: "SELECT s.n FROM " + x.unnest(r.children) + " LEFT JOIN LATERAL (SELECT 1 AS found FROM " + r.Parent + " AS p WHERE " + match + " LIMIT 1) AS f ON true WHERE f.found IS NULL AND " + set,
		row: func(v [][]byte) { w.facts[number(v[0])].orphan |= 1 << k }}
}

func (x *tx) findHolders(k int) call {
	w := &x.window
	u := x.uniques[k]
	terms := func(separator, format string) string {
		return sqltable.Join(u.Terms, separator, func(i int, term string) string { return fmt.Sprintf(format, term, i) })
	}
	predicate := "true"
	if u.Predicate != "" {
		predicate = "(" + u.Predicate + ")"
	}
	key := x.list(x.key, "", func(_ int, c *column) string { return ", " + c.stored("t."+c.quoted) })
	return call{args: x.arrays(u.columns, w.rows),
		sql: "SELECT c.flatfeed_n, record_send(ROW(" + terms(", ", "c.flatfeed_%[2]d") + ")), f.*" +
			" FROM (SELECT flatfeed_n, " + terms(", ", "(%s) AS flatfeed_%d") + " FROM " + x.asTable(u.columns) + " WHERE " + predicate + ") AS c" +
			" LEFT JOIN LATERAL (SELECT true" + key + " FROM " + x.schema.place.sql() + " AS t WHERE " + predicate + " AND " + terms(" AND ", "(%s) = c.flatfeed_%d") + " LIMIT 1) AS f ON true" +
			" WHERE " + terms(" AND ", "c.flatfeed_%[2]d IS NOT NULL"),
		row: func(v [][]byte) {
			c := claim{value: string(v[1]), held: v[2] != nil}
			if c.held {
				c.holder = string(join(nil, w.keep(v[3:]), x.key))
			}
			w.claims[number(v[0])*len(x.uniques)+k] = c
		}}
}

// join appends some of a row's cells.
func join(b []byte, row []cell, places []int) []byte {
	for _, at := range places {
		b = append(b, row[at]...)
	}
	return b
}
