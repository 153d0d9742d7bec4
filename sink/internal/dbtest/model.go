package dbtest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
)

// A record is a row of the table that [Model] loads, but for its key.
type record struct{ tag, boss, qty, kind string }

// A model is that table, to which rows are applied one at a time.
type model struct {
	rows        map[string]record
	maxRows     int
	keep, loops bool
}

// apply returns the row's outcome, or else its reject.
func (m *model) apply(mode etl.Mode, id string, r record) (etl.Outcome, string) {
	old, found := m.rows[id]
	others := func(has func(record) bool) bool {
		for key, other := range m.rows {
			if key != id && has(other) {
				return true
			}
		}
		return false
	}
	if !found {
		old.qty = "1"
	}
	if m.keep {
		r.tag = cmp.Or(r.tag, old.tag)
		r.qty = cmp.Or(r.qty, old.qty)
		r.kind = cmp.Or(r.kind, old.kind)
	}
	_, hasBoss := m.rows[r.boss]
	switch {
	case mode == etl.Delete && !found:
		return etl.Rejected, "NOT_FOUND id"
	case mode == etl.Delete && m.loops && others(func(other record) bool { return other.boss == id }):
		return etl.Rejected, "CONSTRAINT_VIOLATION"
	case mode == etl.Delete:
		delete(m.rows, id)
		return etl.Deleted, ""
	case found && !mode.Updates():
		return etl.Rejected, "DATA_ALREADY_EXISTS id"
	case !found && mode == etl.UpdateOnly:
		return etl.Rejected, "UNKNOWN_DATA id"
	case found && old == r:
		return etl.Unchanged, ""
	case m.loops && r.boss != "" && r.boss != id && !hasBoss:
		return etl.Rejected, "UNKNOWN_REFERENCE boss"
	case r.kind == "9":
		return etl.Rejected, "UNKNOWN_REFERENCE kind"
	case r.qty == "-1":
		return etl.Rejected, "CONSTRAINT_VIOLATION"
	case r.tag != "" && others(func(other record) bool { return other.tag == r.tag }):
		return etl.Rejected, "DUPLICATE_OBJECT tag"
	case !found && m.maxRows > 0 && len(m.rows) >= m.maxRows:
		return etl.Rejected, "HARD_LIMIT_EXCEEDED"
	}
	m.rows[id] = r
	if found {
		return etl.Updated, ""
	}
	return etl.Created, ""
}

// Model loads seeded files in every mode into a table with a unique column, a
// CHECK and references, and holds the results to those of one row at a time.
// Each of extras is SQL that changes how the table is written, but not what it takes.
func Model(t *testing.T, open func(testing.TB) DB, extras ...string) {
	for e, extra := range append([]string{""}, extras...) {
		for seed := range 8 {
			t.Run(fmt.Sprintf("extra %d seed %d", e, seed), func(t *testing.T) {
				t.Parallel()
				m := &model{rows: map[string]record{}, keep: seed&1 != 0, loops: seed&2 != 0}
				keys := 12
				boss := ""
				if seed&4 != 0 {
					keys = 150
					m.maxRows = 90
				}
				if m.loops {
					boss = "references t (id)"
				}
				db := open(t)
				db.Exec(t, `create table kinds (id bigint primary key); insert into kinds values (1), (2);
					create table t (id bigint primary key, tag text unique, boss bigint `+boss+`, qty integer default 1 check (qty >= 0),
						kind bigint references kinds (id) deferrable initially deferred);`+extra)
				rng := rand.New(rand.NewPCG(uint64(seed), uint64(e)))
				for _, mode := range []etl.Mode{etl.CreateOrUpdate, etl.UpdateOnly, etl.Delete, etl.CreateOnly, etl.ByRow, etl.CreateOrUpdate, etl.ByRow, etl.Replace} {
					m.load(t, db, mode, rng, keys)
				}
			})
		}
	}
}

func (m *model) load(t *testing.T, db DB, mode etl.Mode, rng *rand.Rand, keys int) {
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	key := func() string { return strconv.Itoa(rng.IntN(keys)) }
	var counts [etl.Rejected + 1]int
	if mode == etl.Replace {
		counts[etl.Rejected] = len(m.rows)
		clear(m.rows)
	}
	text := "id,tag,boss,qty,kind,op\n"
	rejects := []string(nil)
	for line := 2; line < 130; line++ {
		id := key()
		r := record{pick("", "t"+key(), "t"+key()), pick("", "", key()), pick("", "1", "1", "1", "2", "2", "-1"), pick("", "1", "1", "1", "1", "1", "9")}
		if old, found := m.rows[id]; found && rng.IntN(5) == 0 {
			r = old
		}
		own := mode
		if mode == etl.ByRow {
			own = etl.Mode(pick("DELETE", "CREATE_ONLY", "UPDATE_ONLY", "CREATE_OR_UPDATE", "CREATE_OR_UPDATE"))
		}
		text += strings.Join([]string{id, r.tag, r.boss, r.qty, r.kind, string(own)}, ",") + "\n"
		if outcome, reason := m.apply(own, id, r); outcome == etl.Rejected {
			rejects = append(rejects, fmt.Sprint(line, " ", reason))
		} else {
			counts[outcome]++
		}
	}
	p := db.Pipeline(mode, text, etl.Column{Name: "tag", KeepIfEmpty: m.keep}, etl.Column{Name: "qty", KeepIfEmpty: m.keep}, etl.Column{Name: "kind", KeepIfEmpty: m.keep})
	if mode == etl.ByRow {
		p.Operation = etl.Operations{From: "op", Values: make(map[string]etl.Mode)}
		for _, own := range []etl.Mode{etl.Delete, etl.CreateOnly, etl.UpdateOnly, etl.CreateOrUpdate} {
			p.Operation.Values[string(own)] = own
		}
	}
	p.MaxRows = int64(m.maxRows)
	p.ChunkSize = []int{0, 0, 300}[rng.IntN(3)]
	want := append(counters(int64(counts[1]), int64(counts[2]), int64(counts[3]), int64(counts[4]), int64(counts[5])), rejects...)
	require.Equal(t, want, strings.Split(Summary(t, p), "; "), "%s of\n%s", mode, text)
	var rows []string
	for _, id := range slices.Sorted(maps.Keys(m.rows)) {
		r := m.rows[id]
		rows = append(rows, strings.Join([]string{id, r.tag, r.boss, r.qty, r.kind}, "|"))
	}
	require.ElementsMatch(t, rows, db.Rows(t, "select id, tag, boss, qty, kind from t"), "%s of\n%s", mode, text)
}
