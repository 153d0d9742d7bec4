// Mitto keeps a table in step with many files, as a Mitto job with a RegEx input
// would: only a new or changed file is loaded, in place of its earlier rows.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func main() {
	var inbox, rejects source.MemoryDir  // in earnest, folders or a server
	var warehouse sink.MemoryDestination // and SQLite or PostgreSQL
	sales := job.Job{
		Name: "sales", Location: &inbox, Destination: &warehouse, Rejects: job.Rejects{Location: &rejects},
		Files: []job.File{{Regex: `customer_\w+\.csv`, Loads: []job.Load{{Table: "sales", Mode: etl.ReplaceFile}}}},
	}

	monday := time.Date(2021, 1, 4, 9, 0, 0, 0, time.UTC)
	inbox.Set("customer_a.csv", "Item,Sold\nlamp,2\n", monday)
	inbox.Set("customer_b.csv", "Item,Sold\nrug,1\n", monday)
	run(sales)

	inbox.Set("customer_a.csv", "Item,Sold\nlamp,3\nshelf,1\n", monday.AddDate(0, 0, 1))
	run(sales)

	fmt.Println(warehouse.Table("sales").Columns())
	for _, row := range warehouse.Table("sales").Rows() {
		fmt.Println(row)
	}
}

func run(j job.Job) {
	record, err := j.Run(context.Background(), job.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, file := range record.Files {
		fmt.Printf("%s: %s, %s\n", file.Name, file.Status, file.Loads[0].Counters())
	}
}
