package job_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
)

func Example() {
	ctx := context.Background()
	var inbox, rejects source.MemoryDir
	var database sink.MemoryDestination
	inbox.Set("customers_20220831.csv", "id;Date of birth\n1;25/03/1990\n2;soon\n", time.Now())

	crm := job.Job{
		Name:        "crm",
		Location:    &inbox,
		Destination: &database,
		Rejects:     job.Rejects{Location: &rejects},
		After:       job.Rename(),
		Tables: map[string]job.Table{"customers": {Columns: []etl.Column{
			{Name: "id", Type: etl.Integer, Key: true},
			{Name: "born", Type: etl.Date, From: "Date of birth", Transform: transform.Date("dd/MM/yyyy")},
		}}},
		Files: []job.File{{
			Name:  "customers_$yyyyMMdd.csv",
			Loads: []job.Load{{Table: "customers", Mode: etl.CreateOrUpdate}},
		}},
	}
	for range 2 {
		record, err := crm.Run(ctx, job.Options{Date: time.Date(2022, 8, 31, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.Status, record.Files[0].Loads[0].Counters())
	}
	// Output:
	// WARNING read 2, created 1, rejected 1
	// SKIPPED read 0
}
