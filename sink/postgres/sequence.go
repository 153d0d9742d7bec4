package postgres

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// advanceSequences moves the sequences of columns that the file filled past the
// values that it gave, which the table's other writers would otherwise draw again.
func (w *writer) advanceSequences(ctx context.Context) error {
	if !w.created || w.load.Dry || !w.table.Readable {
		return nil
	}
	for _, c := range w.load.Columns {
		sequence := codecOf(c).Sequence
		if sequence == "" || c.Type != etl.Integer {
			continue
		}
		// Loads that run side by side must not set it back for one another.
		lock := textCall(`SELECT pg_advisory_xact_lock(hashtextextended('flatfeed sequence ' || $1::text, 0))`, []string{sequence})
		advance := textCall(`SELECT setval(seqrelid, least(top, seqmax)) FROM pg_sequence, (SELECT max(`+c.Quoted+`)::int8 AS top FROM `+w.table.place.id.SQL()+`) t
			WHERE seqrelid = $1::text::oid AND top > coalesce(pg_sequence_last_value(seqrelid), seqstart - 1)
				AND (pg_sequence_last_value(seqrelid) IS NOT NULL OR top >= nextval(seqrelid))`, []string{sequence})
		if err := w.session.run(ctx, lock, advance); err != nil {
			return err
		}
	}
	return nil
}

// A sequence is the state of one, as far as the role may see it.
type sequence struct {
	last, step int64
	// end is the last value that both it and its column can have.
	end int64
}

func (s *session) readSequence(ctx context.Context, a *attribute) (q sequence, err error) {
	text, err := jobstore.Text(ctx, s, `SELECT concat_ws(' ',
			coalesce(CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END, seqstart - seqincrement),
			seqincrement, CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END) FROM pg_sequence WHERE seqrelid = $1::text::oid`, a.Draws)
	if err != nil {
		return q, err
	}
	_, err = fmt.Sscan(text, &q.last, &q.step, &q.end)
	if most, narrow := map[string]int64{"int2": math.MaxInt16, "int4": math.MaxInt32}[a.Base]; narrow {
		q.end = min(max(q.end, -most-1), most)
	}
	return q, err
}

// checkSequences fails if a new row was refused for what a sequence gave it, which no row is to blame for.
// Unique has the columns of the index that refused it, if one did.
func (w *writer) checkSequences(ctx context.Context, unique []string) error {
	for i := range w.table.Attributes {
		a := &w.table.Attributes[i]
		if a.Draws == "" || w.load.Positions([]string{a.Name}) != nil {
			continue
		}
		if slices.Equal(unique, []string{a.Name}) {
			return fmt.Errorf("postgres: the sequence of the column %q gives values that rows already have: move it past them with setval", a.Name)
		}
		if unique != nil {
			continue
		}
		q, err := w.session.readSequence(ctx, a)
		if err != nil {
			return err
		}
		if (q.step > 0 && q.last >= q.end) || (q.step < 0 && q.last <= q.end) {
			return fmt.Errorf("postgres: the sequence of the column %q has run out of the values that %s holds", a.Name, a.Full)
		}
	}
	return nil
}

// A dryDefault stands in for a column's default that would move a sequence, since that is never rolled back.
type dryDefault struct{ column, sql string }

var nextval = pattern(`nextval\('(?:[^']|'')*'::regclass\)`)

// dryDefaults counts in a setting of the transaction, in place of each sequence that a dry run would draw from.
func (t *table) dryDefaults(ctx context.Context, load *sqlsink.Load) (defaults []dryDefault, err error) {
	if !load.Dry || !load.Spec.Operations.Creates() {
		return nil, nil
	}
	for i := range t.Attributes {
		a := &t.Attributes[i]
		if a.Draws == "" {
			continue
		}
		q, err := t.dryStart(ctx, a)
		if err != nil {
			return nil, err
		}
		next := fmt.Sprintf("set_config('%s', (coalesce(nullif(current_setting('%[1]s', true), '')::int8, %d) + %d)::text, true)::int8", "flatfeed.drawn_"+a.Draws, q.last, q.step)
		if a.Default != "" {
			next = nextval().ReplaceAllLiteralString(a.Default, next)
		}
		defaults = append(defaults, dryDefault{a.Name, next})
	}
	return defaults, nil
}

// dryStart returns the sequence as a dry run is to go on from it. Where nothing looks at the
// values, that is well past those that other writers and other dry runs are about to draw.
func (t *table) dryStart(ctx context.Context, a *attribute) (sequence, error) {
	q, err := t.session.readSequence(ctx, a)
	isInteger := slices.Contains([]string{"int2", "int4", "int8"}, a.Base) && !a.Listed
	if err != nil || !isInteger || q.step < 0 {
		return q, err
	}
	if t.Readable {
		text, err := jobstore.Text(ctx, t.session, "SELECT coalesce(max("+sqlsink.Quote(a.Name)+"), 0) FROM "+t.place.id.SQL())
		if err != nil {
			return q, err
		}
		top, _ := strconv.ParseInt(text, 10, 64) // it is one
		q.last = max(q.last, top)
	}
	isChecked := slices.ContainsFunc(t.Checks, func(c check) bool { return slices.Contains(c.Columns, a.Name) })
	if quarter := min(q.end/4-q.last/4, 1<<40); quarter > 0 && !t.Parts && !isChecked && !a.Domain {
		q.last += quarter + rand.Int64N(quarter)
	}
	return q, nil
}
