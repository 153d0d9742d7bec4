package transform_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
)

func Example() {
	columns := []etl.Column{
		{Name: "born", Type: etl.Date, Transform: transform.Date("dd/MM/yyyy", "d MMM yyyy")},
		{Name: "country", Transform: transform.Country()},
		{Name: "balance", Type: etl.Decimal, Transform: transform.Chain(transform.RemoveChars("€"), transform.Number(",", "."))},
	}
	table := new(sink.Memory)
	result, err := etl.Pipeline{
		Source: source.Rows([]string{"born", "country", "balance"},
			[]string{"25/03/1990", "België", "€7.250,40"},
			[]string{"5 mar 2001", "N/A", "-0,5"}),
		Columns: columns,
		Mode:    etl.Append,
		Sink:    table,
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Rows())
	fmt.Println("failed steps:", result.TransformFailures)
	// Output:
	// [[1990-03-25 BE 7250.4] [2001-03-05 N/A -0.5]]
	// failed steps: map[country:1]
}

func ExampleMap() {
	sex := transform.Map(map[string]string{"Mr": "M", "Mrs": "F"}, transform.IgnoreCase(), transform.Default("X"))
	show(sex, "MR", "Mrs", "Dr")
	// Output: [[M] [F] [X]]
}

func ExampleFunc() {
	sku := transform.Func(func(text string) (string, error) {
		return strings.TrimPrefix(text, "SKU-"), nil
	})
	show(sku, "SKU-1042", "977")
	// Output: [[1042] [977]]
}

// show prints what a step makes of some cells.
func show(step etl.Transformer, cells ...string) {
	var rows [][]string
	for _, cell := range cells {
		rows = append(rows, []string{cell})
	}
	table := new(sink.Memory)
	_, err := etl.Pipeline{
		Source:  source.Rows([]string{"cell"}, rows...),
		Columns: []etl.Column{{Name: "cell", Transform: step}},
		Mode:    etl.Append,
		Sink:    table,
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Rows())
}
