package sinktest

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

func TestKeyedKeepsTheContract(t *testing.T) {
	Run(t, func(*testing.T, []etl.Column) Table {
		store := newStore("")
		return store.table(sink.Keyed(store))
	}, Keyless)
}

func runCheck(t *testing.T, name string, table Table) error {
	all := checks(nil)
	at := slices.IndexFunc(all, func(c check) bool { return c.name == name })
	require.GreaterOrEqual(t, at, 0, name)
	return all[at].run(t.Context(), table)
}

// findsFaults has each flaw found by each of the checks listed for it, which the sink passes without the flaw.
func findsFaults(t *testing.T, open func(flaw string) Table, finders map[string][]string) {
	for flaw, names := range finders {
		for _, name := range names {
			require.NoError(t, runCheck(t, name, open("")), name)
			err := runCheck(t, name, open(flaw))
			require.Error(t, err, "%s: %s", flaw, name)
			require.NotErrorIs(t, err, errWithout, "%s: %s", flaw, name)
		}
	}
}

func TestFaultsPlantedInAStoreAreFound(t *testing.T) {
	findsFaults(t, func(flaw string) Table {
		store := newStore(flaw)
		return store.table(sink.Keyed(store))
	}, map[string][]string{
		"a dropped row":           {"values are compared exactly"},
		"wrong order":             {"modes"},
		"blind to its own writes": {"modes"},
		"no rollback":             {"rollback by key", "rollback of a sync", "dry run by key"},
		"clearing not undone":     {"rollback of clearing", "dry run of clearing"},
		"keys joined":             {"composite key"},
		"absent columns wiped":    {"absent and kept columns"},
		"values trimmed":          {"values are compared exactly"},
		"constraints ignored":     {"unique", "references", "row limit", "sync of parents", "by row with constraints"},
		"rows left unlisted":      {"sync"},
		"other scopes hidden":     {"scope"},
		"clears every scope":      {"replace in a scope", "replace file in a scope"},
		"counts every scope":      {"row limit in a scope"},
		"empty text is NULL":      {"empty text is not NULL", "empty text in a key"},
		"stale look-ups":          {"look-ups"},
		"looks up in every scope": {"look-ups in a scope"},
	})
}

func TestFaultsPlantedInASinkAreFound(t *testing.T) {
	findsFaults(t, func(flaw string) Table {
		store := newStore(flaw)
		return store.table(&flawedSink{flawedStore: store})
	}, map[string][]string{
		"rejected keys forgotten":        {"sync", "sync of only rejects"},
		"counts the rows after the load": {"sync"},
		"removes in every scope":         {"sync in a scope", "marks in a scope"},
		"marks again":                    {"sync by a flag", "sync by a time"},
		"deletes in place of marking":    {"sync by a flag"},
		"asks the mode":                  {"by row"},
		"decides and does not resolve":   {"scope", "newer", "first of a repeated key", "repeated keys rejected"},
		"does not merge":                 {"written on create and on change"},
	})
}

// A plainStore has none of the optional interfaces of the store inside it.
type plainStore struct{ store sink.Store }

func (s plainStore) Begin(ctx context.Context, load etl.Load) (sink.StoreTx, error) {
	tx, err := s.store.Begin(ctx, load)
	return struct{ sink.StoreTx }{tx}, err
}

// A choosySink knows no mode.
type choosySink struct{}

func (choosySink) Begin(context.Context, etl.Load) (etl.Tx, error) { return nil, assert.AnError }

func TestOptionalFeaturesMayBeMissing(t *testing.T) {
	for _, name := range []string{"sync", "replace in a scope", "row limit in a scope", "empty text in a key", "look-ups", "dry run by key"} {
		store := newStore("")
		assert.ErrorIs(t, runCheck(t, name, store.table(sink.Keyed(plainStore{store}))), errWithout, name)
	}
	choosy := newStore("").table(choosySink{})
	assert.ErrorIs(t, runCheck(t, "sync", choosy), errWithout)

	store := newStore("")
	err := runCheck(t, "replace by key", store.table(sink.Keyed(plainStore{store})))
	assert.ErrorIs(t, err, etl.ErrInvalid)
	assert.NotErrorIs(t, err, errWithout, "a feature that is not optional has to be listed")
}

// A flawedDestination is a [sink.MemoryDestination] with at most one planted fault.
type flawedDestination struct {
	*sink.MemoryDestination
	flaw string
}

func (d flawedDestination) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	switch {
	case d.flaw == "no lock":
		access = etl.Shared
	case d.flaw == "dry runs write" && access == etl.DryRun:
		access = etl.Exclusive
	case d.flaw == "jobs are one" && access == etl.Shared:
		job = "job"
	}
	conn, err := d.MemoryDestination.Open(ctx, job, access)
	if err != nil {
		return nil, err
	}
	return flawedConn{conn, d.flaw}, nil
}

func (d flawedDestination) OpenScope(ctx context.Context, job, scope string, access etl.Access) (etl.Conn, error) {
	if d.flaw == "one lock for all scopes" {
		scope = ""
	}
	return d.MemoryDestination.OpenScope(ctx, job, scope, access)
}

type flawedConn struct {
	etl.Conn
	flaw string
}

func (c flawedConn) Unwrap() etl.Conn { return c.Conn }

func (c flawedConn) Atomically(ctx context.Context, loads func() error) error {
	if c.flaw == "each load commits" {
		return loads()
	}
	return c.Conn.(etl.Transactor).Atomically(ctx, loads)
}

func (c flawedConn) Table(name string) etl.Sink {
	if c.flaw != "rolling back commits" {
		return c.Conn.Table(name)
	}
	return sink.Wrap(c.Conn.Table(name), func(_ etl.Load, tx etl.Tx) etl.Tx { return committingTx{tx} })
}

type committingTx struct{ etl.Tx }

func (t committingTx) Rollback(ctx context.Context) error { return t.Commit(ctx) }

func TestFaultsPlantedInADestinationAreFound(t *testing.T) {
	for flaw, want := range map[string][]string{
		"":                        nil,
		"no lock":                 {"a job has one execution at a time", "a dry run leaves nothing"},
		"one lock for all scopes": {"scopes do not wait for each other"},
		"dry runs write":          {"a dry run leaves nothing"},
		"jobs are one":            {"history", "state", "state is listed"},
		"rolling back commits":    {"the ledger commits with the rows", "an entry is made once"},
		"each load commits":       {"loads commit as one", "the ledger commits with all loads", "a look-up does not find a row that is to be removed"},
	} {
		var failed []string
		var all error
		for _, c := range destinationChecks(nil) {
			d := flawedDestination{new(sink.MemoryDestination), flaw}
			rows := func(name string) (rows []row, _ error) {
				table := d.Table(name)
				for _, values := range table.Rows() {
					r := make(row)
					for i, column := range table.Columns() {
						r[column] = values[i]
					}
					rows = append(rows, r)
				}
				return rows, nil
			}
			if err := c.run(t.Context(), Destination{Destination: d, Rows: rows}); err != nil {
				failed = append(failed, c.name)
				all = errors.Join(all, err)
			}
		}
		assert.Equal(t, want, failed, "%s: %v", flaw, all)
	}
}
