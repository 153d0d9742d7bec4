package etl_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func ExamplePipeline_wholeRows() {
	var table sink.Memory
	result, err := etl.Pipeline{
		Source: source.Text("id,status,boxes,per_box\n1,paid,2,6\n2,test,x,x\n3,paid,100,12\n"),
		Columns: []etl.Column{
			{Name: "id", Type: etl.Integer, Key: true},
			{Name: "status", NotStored: true},
			{Name: "boxes", Type: etl.Integer},
			{Name: "per_box", Type: etl.Integer, NotStored: true},
			{Name: "units", Type: etl.Integer, Compute: func(row etl.Row) (etl.Value, error) {
				units := row.Get("boxes").Int() * row.Get("per_box").Int()
				return etl.Value(strconv.FormatInt(units, 10)), nil
			}},
		},
		Skip: func(row etl.Row) bool { return row.Get("status") == "test" },
		Checks: []etl.Check{{Column: "units", Warn: true, Func: func(row etl.Row) error {
			if row.Get("units").Int() > 1000 {
				return errors.New("an unusually large order")
			}
			return nil
		}}},
		Mode: etl.CreateOrUpdate,
		Sink: &table,
	}.Run(context.Background())

	fmt.Println(result.Counters, err)
	fmt.Println(table.Rows())
	fmt.Println(result.WarningSamples[0].Line, result.WarningSamples[0].Detail)
	// Output:
	// read 3, created 2, skipped 1, warned 1 <nil>
	// [[1 2 12] [3 100 1200]]
	// 4 units: an unusually large order
}

func ExamplePipeline_sync() {
	var table sink.Memory
	pipeline := etl.Pipeline{
		Columns: []etl.Column{{Name: "tenant", Key: true}, {Name: "id", Key: true}, {Name: "active", Type: etl.Boolean}},
		Mode:    etl.Sync,
		Mark:    &etl.Marking{Column: "active", Absent: "false", Present: "true"},
		Scope:   map[string]etl.Value{"tenant": "north"},
		Sink:    &table,
	}

	for _, night := range []string{"id\na\nb\n", "id\nb\nc\n"} {
		pipeline.Source = source.Text(night)
		result, err := pipeline.Run(context.Background())
		fmt.Println(result.Counters, err)
	}
	fmt.Println(table.Rows())
	// Output:
	// read 2, created 2 <nil>
	// read 2, created 1, unchanged 1, removed 1 <nil>
	// [[north a false] [north b true] [north c true]]
}
