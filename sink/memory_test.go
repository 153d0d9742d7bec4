package sink_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sinktest"
	"github.com/flatfeed/flatfeed/source"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	sinktest.Run(t, func(*testing.T, []etl.Column) sinktest.Table {
		table := new(sink.Database).Table("t")
		return sinktest.Table{Sink: table, Name: "t", Rows: func() ([]row, error) { return byName(table), nil }}
	})
}

func byName(table *sink.Memory) (rows []row) {
	for _, values := range table.Rows() {
		r := make(row)
		for i, name := range table.Columns() {
			r[name] = values[i]
		}
		rows = append(rows, r)
	}
	return rows
}

func load(t *testing.T, to etl.Sink, mode etl.Mode, text string, columns ...etl.Column) (etl.Result, error) {
	t.Helper()
	return etl.Pipeline{Source: source.Text(text), Columns: columns, Mode: mode, Sink: to}.Run(t.Context())
}

func mustLoad(t *testing.T, to etl.Sink, mode etl.Mode, text string, columns ...etl.Column) etl.Result {
	t.Helper()
	result, err := load(t, to, mode, text, columns...)
	require.NoError(t, err)
	return result
}

var id = etl.Column{Name: "id", Type: etl.Integer, Key: true}

func TestDatabaseKeepsReferencesBetweenTables(t *testing.T) {
	var db sink.Database
	parents, children := db.Table("parents"), db.Table("children")
	parent := etl.Column{Name: "parent", Type: etl.Integer, References: "parents.id"}

	result := mustLoad(t, children, etl.CreateOnly, "id,parent\n9,1\n", id, parent)
	assert.Equal(t, []reject.Count{{Column: "parent", Code: reject.UnknownReference, Rows: 1}}, result.RejectCounts, "the parent table is not there yet")

	mustLoad(t, parents, etl.CreateOnly, "id\n1\n2\n", id)
	result = mustLoad(t, children, etl.CreateOnly, "id,parent\n10,1\n11,3\n12,\n")
	assert.Equal(t, etl.Counters{Read: 3, Created: 2, Rejected: 1}, result.Counters)
	assert.Equal(t, reject.Lookup, result.Samples[0].Stage)

	clone := db.Clone()
	result = mustLoad(t, parents, etl.Delete, "id\n2\n1\n")
	assert.Equal(t, []reject.Count{{Column: "id", Code: reject.ConstraintViolation, Rows: 1}}, result.RejectCounts)
	assert.Equal(t, []int{1, 2}, []int{parents.Len(), clone.Table("parents").Len()})

	_, err := load(t, parents, etl.Replace, "id\n5\n")
	require.ErrorContains(t, err, "children")
	assert.Equal(t, [][]etl.Value{{"1"}}, parents.Rows())

	_, err = load(t, new(sink.Memory), etl.CreateOnly, "id,parent\n1,1\n", id, parent)
	require.ErrorContains(t, err, "sink.Database")
}

func TestMemoryMakesOtherLoadsWait(t *testing.T) {
	var table sink.Memory
	_, err := etl.Pipeline{Source: source.Text("a,b\n1,2\n"), Mode: etl.Append, Sink: &table, Progress: func(etl.Progress) {
		assert.Zero(t, table.Len(), "a load shows only once it commits")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := table.Begin(ctx, etl.Load{})
		assert.ErrorIs(t, err, context.Canceled)
	}}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, table.Len())
}
