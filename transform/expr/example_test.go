package expr_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform/expr"
)

func Example() {
	table := new(sink.Memory)
	pipeline := etl.Pipeline{
		Columns: []etl.Column{
			{Name: "status"},
			{Name: "qty", Type: etl.Integer},
			{Name: "price", Type: etl.Decimal},
			{Name: "total", Type: etl.Decimal, Formula: expr.New("round(qty * price, 2)")},
		},
		SkipIf: expr.New(`status == "test"`),
		Checks: []etl.Check{{Rule: expr.New("qty > 0"), Column: "qty", Message: "must be above 0"}},
	}
	pipeline.Source = source.Rows([]string{"status", "qty", "price"},
		[]string{"paid", "3", "0.335"},
		[]string{"test", "1", "9"},
		[]string{"paid", "0", "9"})
	pipeline.Mode = etl.Append
	pipeline.Sink = table
	result, err := pipeline.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Rows(), "skipped:", result.Skipped, "rejected:", result.Rejected)
	// Output: [[paid 3 0.335 1.01]] skipped: 1 rejected: 1
}
