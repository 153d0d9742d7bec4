package postgres_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/dbtest"
	"github.com/flatfeed/flatfeed/internal/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
)

func open(t testing.TB) dbtest.DB {
	db, _ := openPool(t)
	return db
}

func openPool(t testing.TB) (dbtest.DB, *pgxpool.Pool) {
	pool := pgtest.Connect(t, pgtest.SchemaURL(t)+"&pool_max_conns=12&timezone=UTC")
	other := stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() { other.Close() })
	return dbtest.DB{Destination: postgres.Database(pool), Table: func(name string) etl.Sink { return postgres.Table(pool, name) }, SQL: other}, pool
}

func TestContract(t *testing.T) { dbtest.Contract(t, open) }
