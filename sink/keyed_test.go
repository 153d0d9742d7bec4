package sink_test

import (
	"context"
	"iter"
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
func (s *callLog) Commit(context.Context) error       { s.calls = append(s.calls, "commit"); return nil }
func (*callLog) Rollback(context.Context) error       { return nil }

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
