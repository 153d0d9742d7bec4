package mysql_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/mysql"
	"github.com/flatfeed/flatfeed/source"
)

// A table that is there needs no declaration.
func ExampleTable() {
	db, err := sql.Open("mysql", os.Getenv("DATABASE_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	result, err := etl.Pipeline{
		Source: source.File("customers.csv"),
		Mode:   etl.CreateOrUpdate,
		Sink:   mysql.Table(db, "customers"),
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Counters)
}

// The rows last only if the caller's other work does.
func ExampleTable_transaction() {
	ctx := context.Background()
	db, err := sql.Open("mysql", os.Getenv("DATABASE_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		log.Fatal(err)
	}
	defer tx.Rollback() //nolint:errcheck // it fails only once the transaction has ended
	result, err := etl.Pipeline{Source: source.File("prices.csv"), Mode: etl.Replace, Sink: mysql.Table(tx, "prices")}.Run(ctx)
	if err == nil {
		_, err = tx.ExecContext(ctx, "insert into price_lists (size) values (?)", result.Created)
	}
	if err == nil {
		err = tx.Commit()
	}
	if err != nil {
		log.Print(err)
	}
}

// A URL is read at once, and connected to only when a job runs.
func ExampleURL() {
	_, err := mysql.URL("mysql://loader:p%40ss@db.example/crm?tls=true")
	fmt.Println(err)
	// Output: <nil>
}
