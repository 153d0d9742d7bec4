// Mapsink loads a file into a store of its own, a map, through sink.Keyed.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func main() {
	var stock store
	result, err := etl.Pipeline{
		Source:  source.Text("sku,count\nA1,5\nB2,0\nA1,4\nB2,00\n"),
		Columns: []etl.Column{{Name: "sku", Key: true}, {Name: "count", Type: etl.Integer}},
		Mode:    etl.CreateOrUpdate,
		Sink:    sink.Keyed(&stock),
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Counters)
	fmt.Println(stock.rows)
}
