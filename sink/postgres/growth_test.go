package postgres_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
)

const (
	passing  = `create function f() returns trigger language plpgsql as 'begin return new; end'; create trigger f before insert or update on t for each row execute function f()`
	refusing = `create table t (id bigint primary key, v text); create function f() returns trigger language plpgsql as
		$$ begin assert new.id % 97 <> 0; return new; end $$; create trigger f before insert on t for each row execute function f()`
)

// Each row has the number of the subtransaction that wrote it.
func TestRefusedRowsLeaveFewSubtransactions(t *testing.T) {
	db := open(t)
	db.Exec(t, refusing)
	p := db.Pipeline(etl.CreateOrUpdate, dbtest.Lines("id,v", 9700, func(i int) string { return fmt.Sprint(i, ",x") }))
	p.MaxRows = 9599
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	require.Equal(t, []int64{9599, 101}, []int64{result.Created, result.Rejected})
	subtransactions, err := strconv.Atoi(db.Rows(t, "select count(distinct xmin::text) from t")[0])
	require.NoError(t, err)
	require.Less(t, subtransactions, 40)
}

// An index would lead past every version that the load has left, which takes quadratic time.
func TestRowsThatRepeatAreFoundWithoutTheIndex(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (id bigint primary key, v text);"+passing)
	p := db.Pipeline(etl.CreateOrUpdate, dbtest.Lines("id,v", 900, func(i int) string {
		if i%3 == 0 {
			return fmt.Sprint(i, ",new")
		}
		return fmt.Sprint(i%3, ",", i)
	}))
	p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
		in, err := postgres.InLoad(tx)
		require.NoError(t, err)
		var scans int
		require.NoError(t, in.QueryRow(ctx, "select pg_stat_get_xact_numscans('t_pkey'::regclass)").Scan(&scans))
		require.Less(t, scans, 350, "each of the 302 keys is looked up once")
		return nil
	}
	require.Equal(t, "created 302; updated 598", dbtest.Summary(t, p))
	require.Equal(t, []string{"1|898", "2|899", "3|new"}, db.Rows(t, "select * from t where id < 4 order by 1"))
}

func TestReplaceLeavesAloneTheRowsThatRepeat(t *testing.T) {
	const rows = 15_000
	db := open(t)
	db.Exec(t, "create table t (id bigint primary key, v text)")
	text := dbtest.Lines("id,v", rows, func(i int) string { return fmt.Sprintf("%d,%0100d", i, i) })
	db.Load(t, etl.Append, text)
	first := db.Rows(t, "select max(xmin::text::bigint) from t")[0]
	for _, c := range []struct{ change, written string }{
		{"update t set v = 'other' where id = 7", "1"},
		// The file lacks this column, so clearing can be told from comparing.
		{"alter table t add own text", fmt.Sprint(rows)},
	} {
		db.Exec(t, c.change)
		require.Equal(t, "created 15000; cleared 15000", db.Load(t, etl.Replace, text))
		require.Equal(t, []string{c.written}, db.Rows(t, "select count(*) from t where xmin::text::bigint > "+first))
	}
}

// BenchmarkGrowth times files that could take quadratic time, each at two sizes.
func BenchmarkGrowth(b *testing.B) {
	oneKey := func(i int) string { return fmt.Sprint("1,", i) }
	db, _ := openAt(b, pgtest.URL(b)+"?")
	db.Exec(b, "create extension citext")
	for _, c := range []struct {
		name, schema string
		line         func(int) string
	}{
		{"citext", "create table t (id citext primary key, v text)", func(i int) string {
			if i%100 == 0 {
				return fmt.Sprint("KEY", i-7, ",again")
			}
			return fmt.Sprint("key", i, ",x")
		}},
		{"one key with a trigger", "create table t (id bigint primary key, v text);" + passing, oneKey},
		{"three keys in turn with a trigger", "create table t (id bigint primary key, v text);" + passing, func(i int) string { return fmt.Sprint(i%3, ",", i) }},
		{"one key among others with a trigger", "create table t (id bigint primary key, v text);" + passing, func(i int) string { return fmt.Sprint(i%2*i, ",", i) }},
		{"one key with partitions", "create table t (id bigint primary key, v text) partition by range (id); create table part partition of t default", oneKey},
		{"refusals", refusing, func(i int) string { return fmt.Sprint(i, ",x") }},
	} {
		for _, rows := range []int{2_500, 25_000} {
			b.Run(fmt.Sprint(c.name, "/", rows), func(b *testing.B) {
				text := dbtest.Lines("id,v", rows, c.line)
				for b.Loop() {
					b.StopTimer()
					db.Exec(b, "drop table if exists t; drop function if exists f;"+c.schema)
					b.StartTimer()
					db.Load(b, etl.CreateOrUpdate, text)
				}
			})
		}
	}
}
