package postgres_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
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
