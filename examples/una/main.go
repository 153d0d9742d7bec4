// Una fills a staging table for each entity, as a Remote Data Load activity in a
// Foreach would. The tables are made from the files' headers, and cleared on each load.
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
	var storage, rejects source.MemoryDir // in earnest, FTP, S3 or Azure
	var staging sink.MemoryDestination    // and SQLite or PostgreSQL
	storage.Set("uploads/north/Budget_Q1.csv", "Account,Amount\n00420,100\n", time.Now())
	storage.Set("uploads/south/Budget_Q1.csv", "Account,Amount\n00420,250\n", time.Now())
	storage.Set("uploads/north/Budget_Q2.csv", "Account,Amount\n00420,120\n", time.Now())
	storage.Set("uploads/south/Budget_Q2.csv", "Account,Amount\n", time.Now())

	budget := job.Job{
		Name: "budget", Location: &storage, Destination: &staging, Rejects: job.Rejects{Location: &rejects},
		Files: []job.File{{
			ForEach: []string{"north", "south"},
			Folder:  "/uploads/{{foreach:item}}",
			Name:    "Budget_{{var:Period}}.csv",
			Loads: []job.Load{{
				Table: "staging_{{foreach:item}}", Mode: etl.Replace,
				Columns: []etl.Column{{Name: "period", Value: "{Period}"}},
			}},
		}},
	}
	for _, period := range []string{"Q1", "Q2"} {
		record, err := budget.Run(context.Background(), job.Options{Vars: map[string]string{"Period": period}})
		if record.ID == "" {
			log.Fatal(err)
		}
		// The empty delivery fails, and leaves its table as it was.
		for _, file := range record.Files {
			table := file.Loads[0].Table
			fmt.Println(file.Name, file.Status, table, staging.Table(table).Rows())
		}
	}
}
