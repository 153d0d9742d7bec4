// Quickstart loads a messy customer file into SQLite, corrects the rows that are
// refused, and loads those. It works in a temporary folder, and leaves nothing behind.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/transform/phone"
	"github.com/flatfeed/flatfeed/validate"
)

//go:embed customers.csv
var customers []byte

func load(ctx context.Context, db *sqlite.DB, path, rejects string) (etl.Result, error) {
	result, err := etl.Pipeline{
		Source: source.File(path),
		Columns: []etl.Column{
			{Name: "id", Type: etl.Integer, Key: true},
			{Name: "name", From: "Full name", Transform: transform.Title()},
			{Name: "email", Required: true, Transform: transform.Lower(), Validate: validate.Email()},
			{Name: "born", From: "Date of birth", Type: etl.Date, Transform: transform.Date("dd/MM/yyyy")},
			{Name: "country", Transform: transform.Country(), Validate: validate.Country()},
			{Name: "mobile", Transform: phone.E164("BE")},
			{Name: "balance", Type: etl.Decimal, Precision: 12, Scale: 2, Transform: transform.Number(",", ".")},
		},
		Mode:    etl.CreateOrUpdate,
		Sink:    db.Table("customers"),
		Rejects: reject.Dir(rejects),
	}.Run(ctx)
	if err != nil {
		return result, err
	}
	fmt.Println("  ", result.Counters)
	for _, r := range result.Samples {
		fmt.Printf("   line %d, %q: %s\n", r.Line, r.Value, r.Detail)
	}
	return result, nil
}

func run(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	db, err := sqlite.Open(filepath.Join(folder, "crm.db"))
	if err != nil {
		return err
	}
	defer db.Close()

	fmt.Println("Loading customers.csv:")
	delivered := filepath.Join(folder, "customers.csv")
	if err := os.WriteFile(delivered, customers, 0o600); err != nil {
		return err
	}
	result, err := load(ctx, db, delivered, folder)
	if err != nil {
		return err
	}

	fmt.Println("Loading the reject file, with its two cells corrected:")
	rejects := filepath.Join(folder, result.RejectFiles[0])
	text, err := os.ReadFile(rejects)
	if err != nil {
		return err
	}
	corrected := strings.NewReplacer("cy at mail", "cy@mail", "31/02/1992", "29/02/1992").Replace(string(text))
	if err := os.WriteFile(rejects, []byte(corrected), 0o600); err != nil {
		return err
	}
	_, err = load(ctx, db, rejects, folder)
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
