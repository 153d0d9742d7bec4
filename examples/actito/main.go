// Actito loads a day's delivery as an Actito standard ETL would: dated files, a
// parent table before its child, an optional file, and a record of the execution.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

var tables = map[string]job.Table{
	"customers": {Columns: []etl.Column{
		{Name: "id", Type: etl.Integer, Key: true},
		{Name: "email", Required: true, Unique: true, Transform: transform.Lower(), Validate: validate.Email()},
		{Name: "born", Type: etl.Date, From: "Date of birth", Transform: transform.Date("dd/MM/yyyy")},
		{Name: "country", Transform: transform.Country(), Validate: validate.Country()},
	}},
	"tickets": {Columns: []etl.Column{
		{Name: "id", Type: etl.Integer, Key: true},
		{Name: "customer_id", Type: etl.Integer, References: "customers.id"},
	}},
}

var files = []job.File{
	{Name: "customers_$yyyyMMdd.csv", Loads: []job.Load{{Table: "customers", Mode: etl.CreateOrUpdate}}},
	{Name: "tickets_$yyyyMMdd.csv", Loads: []job.Load{{Table: "tickets", Mode: etl.CreateOnly}}},
	{Name: "refunds_$yyyyMMdd.csv", Optional: true, Loads: []job.Load{{Table: "tickets", Mode: etl.Delete}}},
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "actito")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	var inbox source.MemoryDir // in earnest, a folder or a server
	inbox.Set("customers_20220831.csv", `id;email;Date of birth;country
1;Ada@Mail.example;25/03/1990;Belgique
2;ben@mail.example;31/02/1985;UK
`, time.Now())
	inbox.Set("tickets_20220831.csv", "id;customer_id\n10;1\n11;2\n", time.Now())

	record, err := job.Job{
		Name:        "crm",
		Location:    &inbox,
		Destination: sqlite.File(filepath.Join(dir, "crm.db")),
		Rejects:     job.Rejects{Location: source.Dir(filepath.Join(dir, "rejects"))},
		Tables:      tables,
		Files:       files,
	}.Run(ctx, job.Options{Date: time.Date(2022, 8, 31, 0, 0, 0, 0, time.UTC)})
	if err != nil {
		return err
	}

	fmt.Println("execution:", record.Status)
	for _, file := range record.Files {
		fmt.Printf("%s: %s\n", file.Name, file.Status)
		for _, load := range file.Loads {
			fmt.Printf("  %s: %s; stages %v\n", load.Table, load.Counters(), load.Stages)
			for _, sample := range load.RejectSamples {
				fmt.Printf("  line %d: %s in %s: %s\n", sample.Line, sample.Reason, sample.Column, sample.Value)
			}
		}
	}
	return nil
}
