package parquet_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/parquet"
)

func Example() {
	from := source.File("testdata/staff.parquet", source.Formats(parquet.Format))

	var table sink.Memory
	if _, err := (etl.Pipeline{Source: from, Mode: etl.Append, Sink: &table}).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Columns(), table.Rows())
	// Output: [id name pet__type tags] [[1 Ada cat [1,2]]]
}
