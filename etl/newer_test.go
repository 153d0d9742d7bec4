package etl_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// A holding sink has the same stored row under every key.
type holding struct{ stored []etl.Value }

func (holding) Capabilities() etl.Capabilities { return etl.Capabilities{Resolve: true} }

func (h holding) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	return sink.Func(func(_ context.Context, b *etl.Batch) error {
		for i := range b.Len() {
			b.Resolve(i, h.stored)
		}
		return nil
	}).Begin(ctx, load)
}

func TestNewerDoesNotGuessAtAStoredTimeInAnotherSpelling(t *testing.T) {
	for stored, want := range map[etl.Value]etl.Counters{
		"2019-01-01 10:00:00": {Read: 1, Updated: 1},
		"2024-01-01 10:00:00": {Read: 1, Skipped: 1},
		"infinity":            {Read: 1, Skipped: 1},
		"0000-00-00 00:00:00": {Read: 1, Updated: 1},
		"1704189600":          {Read: 1, Rejected: 1},
		"03/01/2024":          {Read: 1, Rejected: 1},
	} {
		result := mustRun(t, "id,at\n1,2020-01-01\n", etl.Pipeline{
			Sink:    holding{[]etl.Value{"1", stored}},
			Columns: []etl.Column{id, {Name: "at", Type: etl.DateTime}},
			Newer:   "at",
		})
		assert.Equal(t, want, result.Counters, stored)
	}
}
