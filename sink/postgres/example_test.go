package postgres_test

import (
	"context"
	"errors"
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

type tenantPool struct {
	pool   *pgxpool.Pool
	tenant string
}

func (p tenantPool) Begin(ctx context.Context) (pgx.Tx, error) {
	tx, err := p.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := tx.Exec(ctx, "select set_config('app.tenant', $1, true)", p.tenant); err != nil {
		return nil, errors.Join(err, tx.Rollback(ctx))
	}
	return tx, nil
}

// The table's policies hold each load to its tenant, as its scope does.
func ExampleTable_rowLevelSecurity() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	pipeline := etl.Pipeline{
		Source: source.File("contacts.csv"),
		Mode:   etl.Sync,
		Scope:  map[string]etl.Value{"tenant": "acme"},
		Sink:   postgres.Table(tenantPool{pool, "acme"}, "contacts"),
	}
	if _, err := pipeline.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

// The note of the import commits with its rows, or not at all.
func ExampleInLoad() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	pipeline := etl.Pipeline{Source: source.File("customers.csv"), Mode: etl.Append, Sink: postgres.Table(pool, "customers")}
	pipeline.BeforeCommit = func(ctx context.Context, tx etl.Tx, result etl.Result) error {
		in, err := postgres.InLoad(tx)
		if err != nil {
			return err
		}
		_, err = in.Exec(ctx, "insert into imports (created) values ($1)", result.Created)
		return err
	}
	if _, err := pipeline.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
