package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/source"
)

// A table that is there needs no declaration.
func ExampleTable() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	result, err := etl.Pipeline{
		Source: source.File("customers.csv"),
		Mode:   etl.CreateOrUpdate,
		Sink:   postgres.Table(pool, "sales.customers"),
	}.Run(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Counters)
}

// The rows last only if the caller's other work does.
func ExampleTable_transaction() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		result, err := etl.Pipeline{Source: source.File("prices.csv"), Mode: etl.Replace, Sink: postgres.Table(tx, "prices")}.Run(ctx)
		if err == nil {
			_, err = tx.Exec(ctx, "insert into price_lists (size) values ($1)", result.Created)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}

// A URL is read at once, and connected to only when a job runs.
func ExampleURL() {
	_, err := postgres.URL("postgres://loader:p%40ss@db.example/crm")
	fmt.Println(err)
	// Output: <nil>
}
