// Probance runs a flow as Probance would: a processed file is renamed, rejects go
// to a file for each stage, and corrected rows come back in a numbered catch-up file.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/validate"
)

func main() {
	var upload, rejects source.MemoryDir // in earnest, folders of an SFTP server
	var database sink.MemoryDestination  // and SQLite or PostgreSQL
	flow := job.Job{
		Name: "customer", Location: &upload, Destination: &database, After: job.Rename(),
		Rejects: job.Rejects{Location: &rejects, Layout: reject.PerStage, Keep: 7 * 24 * time.Hour},
		Tables: map[string]job.Table{"customer": {Columns: []etl.Column{
			{Name: "id", Type: etl.Integer, Key: true},
			{Name: "email", Validate: validate.Email()},
		}}},
		Files: []job.File{{Name: "customer_$yyyyMMdd.csv", CatchUp: true, Loads: []job.Load{{Table: "customer", Mode: etl.CreateOrUpdate}}}},
	}
	day := time.Date(2024, 3, 15, 0, 0, 0, 0, time.UTC)

	upload.Set("customer_20240315.csv", "id;email\n1;ada@mail.example\n2;ben.mail.example\n", time.Now())
	for _, name := range run(flow, job.Options{Date: day}).RejectFiles {
		content, _ := rejects.Get(name)
		fmt.Printf("  %s: %d\n", strings.Split(name, ".")[3], strings.Count(content, "\n")-1)
		if strings.Contains(name, "filterrowreject") {
			upload.Set("customer_20240315-00.csv", strings.Replace(content, "ben.mail", "ben@mail", 1), time.Now())
		}
	}
	run(flow, job.Options{Date: day, CatchUp: true})
	fmt.Println(database.Table("customer").Rows())
}

func run(flow job.Job, options job.Options) job.LoadRecord {
	record, err := flow.Run(context.Background(), options)
	if err != nil {
		log.Fatal(err)
	}
	file := record.Files[0]
	fmt.Printf("%s: %s, now %s…\n", file.Name, file.Loads[0].Counters(), strings.TrimRight(file.MovedTo, "0123456789"))
	return file.Loads[0]
}
