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
		return sinktest.Table{Sink: table, Name: "t", Strict: true, Rows: func() ([]row, error) { return byName(table), nil }}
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

func TestMemoryDestinationKeepsTheContract(t *testing.T) {
	sinktest.RunDestination(t, func(*testing.T) sinktest.Destination {
		d := new(sink.MemoryDestination)
		rows := func(table string) ([]row, error) { return byName(d.Table(table)), nil }
		return sinktest.Destination{Destination: d, Rows: rows, Strict: true}
	})
}

func TestMemoryRemembersWhichHeaderMadeAColumn(t *testing.T) {
	var table sink.Memory
	mustLoad(t, &table, etl.Append, "Price $,Price €\n1,2\n")
	mustLoad(t, &table, etl.Append, "Price €,Price $\n4,3\n")
	mustLoad(t, &table, etl.Append, "Price €\n6\n")
	assert.Equal(t, [][]etl.Value{{"1", "2"}, {"3", "4"}, {"", "6"}}, table.Rows())
}

func TestMemoryForgetsAPipelinesSettings(t *testing.T) {
	var table sink.Memory
	computed := etl.Column{Name: "a", Write: etl.OnCreate, Compute: func(etl.Row) (etl.Value, error) { return "computed", nil }}
	mustLoad(t, &table, etl.CreateOrUpdate, "id,b\n1,\n", id, computed, etl.Column{Name: "b", IfEmpty: "none"})
	mustLoad(t, &table, etl.CreateOrUpdate, "id,a,b\n1,sent,\n")
	assert.Equal(t, [][]etl.Value{{"1", "sent", ""}}, table.Rows())
}

func people() etl.Table {
	return etl.Table{
		Columns: []etl.TableColumn{
			{Column: etl.Column{Name: "id", Type: etl.Integer, Required: true}, HasDefault: true},
			{Column: etl.Column{Name: "tenant", Required: true}},
			{Column: etl.Column{Name: "email", MaxLength: 3}},
			{Column: etl.Column{Name: "points", Type: etl.Integer, Required: true}},
		},
		Key:    []string{"id"},
		Unique: [][]string{{"tenant", "email"}},
	}
}

func TestMemoryTakesAnExistingTablesShape(t *testing.T) {
	var db sink.Database
	table := db.Table("people")
	require.NoError(t, table.Create(people(), map[string]etl.Value{"points": "010"}))
	require.ErrorContains(t, table.Create(people(), nil), "exists")

	result := mustLoad(t, table, etl.Append, "tenant,email\nx,a\nx,a\ny,a\nx,long\n")
	assert.Equal(t, etl.Counters{Read: 4, Created: 2, Rejected: 2}, result.Counters)
	mustLoad(t, table, etl.Delete, "id\n2\n")
	result, err := etl.Pipeline{
		Source:  source.Text("email,points\na,\na,10\nb,5\n"),
		Columns: []etl.Column{{Name: "points", KeepIfEmpty: true}},
		Key:     []string{"tenant", "email"},
		Scope:   map[string]etl.Value{"tenant": "y"},
		Mode:    etl.CreateOrUpdate,
		Sink:    table,
	}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, etl.Counters{Read: 3, Created: 2, Unchanged: 1}, result.Counters)
	assert.Equal(t, [][]etl.Value{{"1", "x", "a", "10"}, {"3", "y", "a", "10"}, {"4", "y", "b", "5"}}, table.Rows())

	// An address is unique only within its tenant, which is enough for a load in that scope.
	orders := etl.Pipeline{
		Source:  source.Text("person\na\n"),
		Columns: []etl.Column{{Name: "tenant"}, {Name: "person", Type: etl.Integer, Lookup: etl.Lookup{Table: "people", By: "email", Take: "id"}}},
		Mode:    etl.Append,
		Sink:    db.Table("orders"),
	}
	_, err = orders.Run(t.Context())
	require.ErrorContains(t, err, "not unique")
	orders.Scope = map[string]etl.Value{"tenant": "y"}
	_, err = orders.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, [][]etl.Value{{"y", "3"}}, db.Table("orders").Rows())
}

func TestMemoryRefusesABadShape(t *testing.T) {
	for _, defaults := range []map[string]etl.Value{{"points": "many"}, {"other": "1"}} {
		assert.ErrorIs(t, new(sink.Memory).Create(people(), defaults), etl.ErrInvalid)
	}
	for _, change := range []func(*etl.Table){
		func(table *etl.Table) { table.Key = []string{"other"} },
		func(table *etl.Table) { table.Columns[2].Type = "text" },
		func(table *etl.Table) { table.Columns[3].Name = "id" },
		func(table *etl.Table) { *table = etl.Table{} },
	} {
		table := people()
		change(&table)
		assert.ErrorIs(t, new(sink.Memory).Create(table, nil), etl.ErrInvalid)
	}
}
