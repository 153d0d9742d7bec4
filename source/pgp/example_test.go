package pgp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/pgp"
)

func ExampleNew() {
	decrypt, err := pgp.New(pgp.Config{Passphrase: "open sesame"})
	if err != nil {
		log.Fatal(err)
	}
	from := source.File("testdata/staff.csv.asc", source.Wrappers(decrypt))

	var table sink.Memory
	if _, err := (etl.Pipeline{Source: from, Mode: etl.Append, Sink: &table}).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Rows())
	// Output: [[1 Ada] [2 Ben]]
}
