package sink_test

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// A callLog is an empty store that lists what it is asked to do.
type callLog struct {
	calls       []string
	keepsLedger bool
}

func (s *callLog) Begin(context.Context, etl.Load) (sink.StoreTx, error) {
	if s.keepsLedger {
		return ledgerLog{s}, nil
	}
	return s, nil
}

func (*callLog) Find(context.Context, []sink.Key) (map[sink.Key][]etl.Value, error) { return nil, nil }

func (s *callLog) Apply(_ context.Context, changes iter.Seq[sink.Change]) error {
	for change := range changes {
		s.calls = append(s.calls, "row "+string(change.Key))
	}
	return nil
}

func (*callLog) Clear(context.Context) (int64, error) { return 7, nil }
func (*callLog) Rollback(context.Context) error       { return nil }

func (s *callLog) Commit(context.Context) error {
	s.calls = append(s.calls, "commit")
	return nil
}

type ledgerLog struct{ *callLog }

func (s ledgerLog) WriteLedger(_ context.Context, entries []etl.LedgerEntry) error {
	s.calls = append(s.calls, "ledger "+entries[0].Key)
	return nil
}

func TestKeyedKeepsTheLedgerOnlyIfItsStoreDoes(t *testing.T) {
	for keeps, want := range map[bool][]string{true: {"row 1", "ledger k", "commit"}, false: {"row 1", "commit"}} {
		store := &callLog{keepsLedger: keeps}
		result, err := etl.Pipeline{
			Source: source.Text("id\n1\n"), Columns: []etl.Column{{Name: "id", Key: true}}, Mode: etl.Replace, Sink: sink.Keyed(store),
			BeforeCommit: func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
				if ledger, ok := tx.(etl.LedgerTx); ok {
					return ledger.WriteLedger(ctx, []etl.LedgerEntry{{Key: "k", Value: "{}"}})
				}
				return nil
			},
		}.Run(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, store.calls)
		assert.EqualValues(t, 7, result.Cleared)
	}
}

// A stock is a store whose table has a key and a unit, with a default. It takes keys in any letter case, and cannot undo.
type stock struct {
	rows map[sink.Key][]etl.Value
	// defaults, if set, make its transactions a Defaulter.
	defaults []etl.Value
}

func (*stock) Describe(context.Context) (*etl.Table, error) {
	columns := []etl.TableColumn{{Column: etl.Column{Name: "sku"}}, {Column: etl.Column{Name: "unit", MaxLength: 400}, HasDefault: true}}
	return &etl.Table{Columns: columns, Key: []string{"sku"}}, nil
}

func (s *stock) Begin(context.Context, etl.Load) (sink.StoreTx, error) {
	if s.rows == nil {
		s.rows = make(map[sink.Key][]etl.Value)
	}
	if s.defaults != nil {
		return stockDefaulter{s}, nil
	}
	return s, nil
}

func fold(key sink.Key) sink.Key { return sink.Key(strings.ToLower(string(key))) }

func (s *stock) Find(_ context.Context, keys []sink.Key) (map[sink.Key][]etl.Value, error) {
	found := make(map[sink.Key][]etl.Value)
	for _, key := range keys {
		if row, ok := s.rows[fold(key)]; ok {
			found[key] = row
		}
	}
	return found, nil
}

func (s *stock) Apply(_ context.Context, changes iter.Seq[sink.Change]) error {
	for change := range changes {
		if change.Outcome == etl.Deleted {
			delete(s.rows, fold(change.Key))
			continue
		}
		row := slices.Clone(change.Row)
		if row[1] == etl.Keep {
			row[1] = "piece"
		}
		s.rows[fold(change.Key)] = row
	}
	return nil
}

func (s *stock) List(_ context.Context, each func([]etl.Value) error) error {
	for _, row := range s.rows {
		if err := each(row); err != nil {
			return err
		}
	}
	return nil
}

func (*stock) Commit(context.Context) error   { return nil }
func (*stock) Rollback(context.Context) error { return nil }

type stockDefaulter struct{ *stock }

func (s stockDefaulter) Defaults(context.Context) ([]etl.Value, error) { return s.defaults, nil }

func TestKeyedNeverStoresNullForADefault(t *testing.T) {
	const text = "sku,unit\na,\nb,kg\na,piece\nc,\nc,kg\n"
	unit := etl.Column{Name: "unit", KeepIfEmpty: true}
	for _, given := range []etl.Value{"piece", etl.Keep} {
		store := &stock{defaults: []etl.Value{etl.Null, given}}
		result := mustLoad(t, sink.Keyed(store), etl.CreateOrUpdate, text, unit)
		assert.Equal(t, etl.Counters{Read: 5, Created: 3, Updated: 1, Unchanged: 1}, result.Counters)
		assert.Equal(t, map[sink.Key][]etl.Value{"a": {"a", "piece"}, "b": {"b", "kg"}, "c": {"c", "kg"}}, store.rows)
	}

	store := new(stock)
	_, err := load(t, sink.Keyed(store), etl.CreateOrUpdate, text, unit)
	require.ErrorContains(t, err, "sink.Defaulter")
	assert.Empty(t, store.rows)
}

func TestKeyedIsRefusedADryRunUnlessItsStoreCanUndo(t *testing.T) {
	store := new(stock)
	_, err := etl.Pipeline{Source: source.Text("sku,unit\na,kg\n"), Mode: etl.CreateOnly, Sink: sink.Keyed(store), DryRun: true}.Run(t.Context())
	require.ErrorIs(t, err, etl.ErrInvalid)
	assert.Empty(t, store.rows)
}

// The absent rows are more than fit in memory, or in one call of Apply.
func TestKeyedSyncKeepsRowsThatTheStoreSpellsItsOwnWay(t *testing.T) {
	store := &stock{rows: map[sink.Key][]etl.Value{"a": {"a", "kg"}, "b": {"b", "kg"}}}
	for i := range 4500 {
		key := etl.Value(strconv.Itoa(i))
		store.rows[sink.KeyOf(key)] = []etl.Value{key, etl.Value(strings.Repeat("u", 200))}
	}
	text := "sku,unit\nA,g\nB," + strings.Repeat("u", 401) + "\n"
	result, err := etl.Pipeline{Source: source.Text(text), Mode: etl.Sync, Sink: sink.Keyed(store), Force: true}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, etl.Counters{Read: 2, Updated: 1, Rejected: 1, Removed: 4500}, result.Counters)
	assert.Equal(t, map[sink.Key][]etl.Value{"a": {"A", "g"}, "b": {"b", "kg"}}, store.rows)
}

func TestKeysTellEmptyTextsApart(t *testing.T) {
	seen := make(map[sink.Key]bool)
	for _, values := range [][]etl.Value{{etl.EmptyText}, {etl.EmptyText, "a"}, {"a", etl.EmptyText}, {etl.EmptyText, etl.EmptyText}} {
		key := sink.KeyOf(values...)
		assert.Equal(t, values, key.Values())
		assert.False(t, seen[key])
		seen[key] = true
	}
}

// A destination that commits several loads as one applies their removals at its own end.
func TestKeyedRemovalMayWaitUntilAfterItsLoad(t *testing.T) {
	store := &stock{rows: map[sink.Key][]etl.Value{"a": {"a", "kg"}, "b": {"b", "kg"}}}
	var removal etl.Removal
	_, err := etl.Pipeline{
		Source:       source.Text("sku,unit\na,kg\n"),
		Mode:         etl.Sync,
		Sink:         sink.Keyed(store),
		DeferRemoval: func(r etl.Removal) { removal = r },
	}.Run(t.Context())
	require.NoError(t, err)
	assert.Len(t, store.rows, 2)
	require.NoError(t, removal.Apply(t.Context()))
	assert.Equal(t, map[sink.Key][]etl.Value{"a": {"a", "kg"}}, store.rows)
}
