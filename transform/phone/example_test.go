package phone_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform/phone"
)

func Example() {
	table := new(sink.Memory)
	_, err := etl.Pipeline{
		Source: source.Rows([]string{"office", "mobile", "country"},
			[]string{"010 45 85 14", "07400 123456", "United Kingdom"},
			[]string{"0033 1 23 45 67 89", "0470/12.34.56", ""}),
		Columns: []etl.Column{
			{Name: "office", Transform: phone.E164("BE")},
			{Name: "mobile", Transform: phone.E164From("country", "BE")},
		},
		Mode: etl.Append,
		Sink: table,
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Rows())
	// Output: [[+3210458514 +447400123456] [+33123456789 +32470123456]]
}
