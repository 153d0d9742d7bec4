package xlsx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/xlsx"
)

func ExampleNew() {
	workbook, err := xlsx.New(xlsx.Options{Range: "A3:B", Merged: xlsx.MergedFill})
	if err != nil {
		log.Fatal(err)
	}
	from := source.File("testdata/staff.xlsx", source.Formats(workbook), source.Sheet("Staff"))

	var table sink.Memory
	if _, err := (etl.Pipeline{Source: from, Mode: etl.Append, Sink: &table}).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Columns(), table.Rows())
	// Output: [id name] [[1 Zoë] [2 Ben]]
}

// The workbook was saved by LibreOffice. Its sheet has a title, and shows the first row as 25/03/1990 and 3,300.3.
func Example() {
	var table sink.Memory
	from := source.File("testdata/staff.xlsx", source.Formats(xlsx.Format), source.Sheet("Staff"))
	result, err := etl.Pipeline{Source: from, Mode: etl.Append, Sink: &table}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("line", result.HeaderLine, table.Columns())
	fmt.Println(table.Rows())
	// Output:
	// line 3 [id name born salary active]
	// [[1 Zoë 1990-03-25 3300.275 true] [2 Ben 1985-02-01 2750.25 false]]
}
