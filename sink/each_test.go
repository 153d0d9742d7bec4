package sink_test

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

type audit struct {
	Seen *time.Time `flatfeed:"last seen"`
}

type device struct {
	audit
	Port    uint8
	Name    string
	Address *netip.Addr
	Load    *float32
	Up      *bool
	Tags    []string `flatfeed:"-"`
}

func TestEachFillsAStruct(t *testing.T) {
	var got []device
	each := sink.Each(func(_ context.Context, d device) error {
		if d.Name == "taken" {
			return sink.Refusal{Code: reject.DuplicateObject, Column: "Name", Detail: "in use"}
		}
		got = append(got, d)
		return nil
	})
	result := mustLoad(t, each, etl.Append, `port,name,address,load,up,last_seen
80,web,127.0.0.1,0.1,Y,2024-03-15 14:30
0,,,,,
256,,,,,
-1,,,,,
,no port,,,,
1,,nowhere,,,
1,,,0.123456789,,
1,taken,,,,
`)
	assert.Equal(t, []device{
		{audit{new(time.Date(2024, 3, 15, 14, 30, 0, 0, time.UTC))}, 80, "web", new(netip.MustParseAddr("127.0.0.1")), new(float32(0.1)), new(true), nil},
		{},
	}, got)
	var columns []string
	for _, r := range result.Samples {
		columns = append(columns, r.Column)
		assert.NotContains(t, r.Detail, "nowhere")
	}
	assert.Equal(t, []string{"port", "port", "port", "address", "load", "name"}, columns)
}

func TestEachFails(t *testing.T) {
	down := errors.New("down")
	_, err := load(t, sink.Each(func(context.Context, device) error { return down }), etl.Append, "port\n1\n")
	require.ErrorIs(t, err, down)
	_, err = load(t, sink.Each(func(context.Context, struct{ Tags []string }) error { return nil }), etl.Append, "tags\n1\n")
	require.ErrorIs(t, err, etl.ErrInvalid)
	_, err = load(t, sink.Each(func(context.Context, int) error { return nil }), etl.Append, "n\n1\n")
	require.ErrorContains(t, err, "not a struct")
}

func TestAFailedLoadSaysWhatEachDelivered(t *testing.T) {
	var rejects reject.Collector
	each := sink.Each(func(_ context.Context, row struct{ N int }) error {
		if row.N == 3 {
			return assert.AnError
		}
		return nil
	})
	p := etl.Pipeline{Source: source.Text("n\n1\nx\n2\n3\ny\n4\n"), Mode: etl.Append, Sink: each, Rejects: &rejects}
	result, err := p.Run(t.Context())
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, etl.Counters{Read: 3, Created: 2, Rejected: 1}, result.Counters)
	assert.EqualValues(t, 4, result.DeliveredThrough)
	assert.Len(t, rejects.Rejects(), 1)

	p.DryRun = true
	_, err = p.Run(t.Context())
	assert.ErrorIs(t, err, etl.ErrInvalid)
}
