package main

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sinktest"
	"github.com/flatfeed/flatfeed/source"
)

func TestStore(t *testing.T) {
	sinktest.Run(t, func(t *testing.T, columns []etl.Column) sinktest.Table {
		var declared []string
		for _, column := range columns {
			declared = append(declared, quote(column.Name)+" text")
		}
		db, err := open("create table t (" + strings.Join(declared, ", ") + ")")
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, db.Close()) })
		return sinktest.Table{Sink: sink.Keyed(store{db, "t"}), Rows: func() ([]map[string]etl.Value, error) { return read(db, columns) }}
	}, sinktest.Keyless, sinktest.Unique, sinktest.References, sinktest.MaxRows, sinktest.Replace, sinktest.ReplaceFile)
}

func read(db *sql.DB, columns []etl.Column) (all []map[string]etl.Value, err error) {
	rows, err := db.Query("select * from t")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make(map[string]etl.Value)
		for i, column := range columns {
			row[column.Name] = etl.Value(cells[i].String)
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func TestNewRowsTakeTheTablesDefaults(t *testing.T) {
	db, err := open("create table t (sku text primary key, unit text default 'piece')")
	require.NoError(t, err)
	defer db.Close()
	columns := []etl.Column{{Name: "sku", Key: true}, {Name: "unit", KeepIfEmpty: true}}
	result, err := etl.Pipeline{
		Source:  source.Text("sku,unit\nA1,\nA1,piece\nB2,kg\n"),
		Columns: columns,
		Mode:    etl.CreateOrUpdate,
		Sink:    sink.Keyed(store{db, "t"}),
	}.Run(t.Context())
	require.NoError(t, err)
	require.Equal(t, etl.Counters{Read: 3, Created: 2, Unchanged: 1}, result.Counters)
	rows, err := read(db, columns)
	require.NoError(t, err)
	require.Equal(t, []map[string]etl.Value{{"sku": "A1", "unit": "piece"}, {"sku": "B2", "unit": "kg"}}, rows)
}

func Example() {
	main()
	// Output: read 3, created 1, unchanged 1, rejected 1
}
