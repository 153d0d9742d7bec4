package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sinktest"
)

func TestStore(t *testing.T) {
	sinktest.Run(t, func(*testing.T, []etl.Column) sinktest.Table {
		s := new(store)
		return sinktest.Table{Sink: sink.Keyed(s), Rows: func() ([]map[string]etl.Value, error) {
			return slices.Collect(maps.Values(s.rows)), nil
		}}
	}, sinktest.Keyless, sinktest.Unique, sinktest.References, sinktest.MaxRows, sinktest.ReplaceFile)
}

func Example() {
	main()
	// Output:
	// read 4, created 2, updated 1, unchanged 1
	// map[A1:map[count:4 sku:A1] B2:map[count:0 sku:B2]]
}
