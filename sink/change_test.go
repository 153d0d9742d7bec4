package sink_test

import (
	"context"
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
)

// A pickyStore starts empty, refuses a negative last value, and takes no more changes than it has room for.
type pickyStore struct {
	room  int
	taken []sink.Change
}

func (s *pickyStore) Begin(context.Context, etl.Load) (sink.StoreTx, error) { return s, nil }
func (*pickyStore) Commit(context.Context) error                            { return nil }
func (*pickyStore) Rollback(context.Context) error                          { return nil }

func (*pickyStore) Find(context.Context, []sink.Key) (map[sink.Key][]etl.Value, error) {
	return nil, nil
}

func (s *pickyStore) Apply(_ context.Context, changes iter.Seq[sink.Change]) error {
	for change := range changes {
		if len(s.taken) == s.room {
			break
		}
		if change.Row[2].Int() < 0 {
			change.Refuse(reject.ConstraintViolation, "n", "cannot be negative")
		} else {
			s.taken = append(s.taken, change)
		}
	}
	return nil
}

var pairs = []etl.Column{{Name: "a", Key: true}, {Name: "b", Key: true}, {Name: "n", Type: etl.Integer}}

func TestRefusedChangeIsAsIfNeverSent(t *testing.T) {
	store := &pickyStore{room: 9}
	result := mustLoad(t, sink.Keyed(store), etl.CreateOrUpdate, "a,b,n\nx,y,-1\nx,y,1\nx,y,-2\nx,y,1\n", pairs...)
	assert.Equal(t, etl.Counters{Read: 4, Created: 1, Unchanged: 1, Rejected: 2}, result.Counters)
	require.Len(t, store.taken, 1)
	assert.Equal(t, sink.KeyOf("x", "y"), store.taken[0].Key)
	assert.Equal(t, []etl.Value{"x", "y"}, store.taken[0].Key.Values())
}

func TestStoreCannotStopShort(t *testing.T) {
	for room := range 3 {
		_, err := load(t, sink.Keyed(&pickyStore{room: room}), etl.CreateOnly, "a,b,n\nx,1,1\nx,2,1\nx,3,1\n", pairs...)
		assert.ErrorContains(t, err, "every change", "room for %d", room)
	}
}

func TestKeyedRefusesWhatItsStoreCannotDo(t *testing.T) {
	for want, c := range map[string]struct {
		mode    etl.Mode
		columns []etl.Column
	}{
		"no key":       {etl.Append, pairs[2:]},
		"Enforcer":     {etl.Append, []etl.Column{pairs[0], {Name: "b", Unique: true}}},
		"TableClearer": {etl.Replace, pairs},
	} {
		_, err := load(t, sink.Keyed(new(pickyStore)), c.mode, "a,b,n\nx,y,1\n", c.columns...)
		require.ErrorIs(t, err, etl.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}
