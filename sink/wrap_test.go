package sink_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sinktest"
)

func hideTx(_ etl.Load, tx etl.Tx) etl.Tx { return struct{ etl.Tx }{tx} }

func TestAWrappedSinkKeepsTheContract(t *testing.T) {
	sinktest.Run(t, func(*testing.T, []etl.Column) sinktest.Table {
		table := new(sink.Database).Table("t")
		rows := func() ([]row, error) { return byName(table), nil }
		return sinktest.Table{Sink: sink.Wrap(table, hideTx), Name: "t", Strict: true, Rows: rows}
	}, sinktest.References, sinktest.MaxRows, sinktest.Resolve, sinktest.Scope)
}

// An opaqueSink hides all that it can.
type opaqueSink struct{ inner etl.Sink }

func (s opaqueSink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := s.inner.Begin(ctx, load)
	return hideTx(load, tx), err
}

func TestAWrapperThatHidesGetsTheRowsOrATrueError(t *testing.T) {
	var out strings.Builder
	mustLoad(t, opaqueSink{sink.CSV(&out)}, etl.Append, "a,b\n1,2\n")
	assert.Equal(t, "a,b\n1,2\n", out.String())

	var table sink.Memory
	mustLoad(t, opaqueSink{&table}, etl.Append, "id\n1\n", id)
	mustLoad(t, opaqueSink{&table}, etl.Append, "id\n2\n", id)
	_, err := load(t, opaqueSink{&table}, etl.Append, "id\nx\n")
	require.ErrorContains(t, err, "sink.Wrap")
	assert.Equal(t, [][]etl.Value{{"1"}, {"2"}}, table.Rows())

	type pair struct{ A, B string }
	var got []pair
	each := sink.Each(func(_ context.Context, p pair) error {
		got = append(got, p)
		return nil
	})
	_, err = load(t, opaqueSink{each}, etl.Append, "b,a\n2,1\n")
	require.ErrorContains(t, err, "sink.Wrap")
	mustLoad(t, sink.Wrap(each, hideTx), etl.Append, "b,a\n2,1\n")
	assert.Equal(t, []pair{{"1", "2"}}, got)
}
