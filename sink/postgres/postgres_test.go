package postgres_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
)

func open(t testing.TB) dbtest.DB {
	db, _ := openPool(t)
	return db
}

func openPool(t testing.TB) (dbtest.DB, *pgxpool.Pool) { return openAt(t, pgtest.SchemaURL(t)+"&") }

// openAt takes a URL to which a parameter can be appended.
func openAt(t testing.TB, url string) (dbtest.DB, *pgxpool.Pool) {
	pool := pgtest.Connect(t, url+"pool_max_conns=12&timezone=UTC")
	other := stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() { other.Close() })
	return dbtest.DB{Destination: postgres.Database(pool), Table: func(name string) etl.Sink { return postgres.Table(pool, name) }, SQL: other}, pool
}

func TestContract(t *testing.T) { dbtest.Contract(t, open) }

func TestTables(t *testing.T) { dbtest.Tables(t, open) }

func TestDestination(t *testing.T) { dbtest.Destination(t, open) }

func BenchmarkLoads(b *testing.B) { dbtest.Loads(b, open) }

func BenchmarkLookups(b *testing.B) { dbtest.Lookups(b, open) }

func BenchmarkPushes(b *testing.B) { dbtest.Pushes(b, open) }

func TestModel(t *testing.T) {
	const pass = "create function pass() returns trigger language plpgsql as $$ begin return coalesce(new, old); end $$;"
	dbtest.Model(t, open,
		pass+"create trigger pass before insert or update or delete on t for each row execute function pass()",
		// These constraints cannot be screened, since they read a column that the file lacks.
		`alter table t add gone date, drop constraint t_tag_key, drop constraint t_qty_check, add check (qty >= 0 or gone is not null);
		create unique index on t (tag) where gone is null`)
}
