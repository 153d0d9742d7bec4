package sqlite_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
)

func TestFeeds(t *testing.T) { dbtest.Feeds(t, open) }

func TestWhatOtherProgramsMade(t *testing.T) {
	const times = `create table t (at datetime primary key, v text); insert into t values ('2024-01-01T10:00:00Z', 'old')`
	dbtest.Cases(t, open, []dbtest.Case{{
		Name: "a time key in another spelling", Schema: times,
		Text: "at,v\n2024-01-01T10:00:00Z,new\n", Fails: "declare its type as string", Query: "select v from t", Rows: []string{"old"},
	}, {
		Name: "such a key as text", Schema: times, Columns: []etl.Column{{Name: "at", Type: etl.String}},
		Text: "at,v\n2024-01-01T10:00:00Z,new\n007,x\n", Want: "updated 1; 3 INVALID_FIELD_VALUE at", Query: "select v from t", Rows: []string{"new"},
	}, {
		Name:   "a scope in another spelling",
		Schema: `create table t (day date, v text); insert into t values ('2024-01-01T00:00:00Z', 'old')`,
		Mode:   etl.Replace, Set: func(p *etl.Pipeline) { p.Scope = map[string]etl.Value{"day": "2024-01-01"} },
		Text: "v\nnew\n", Fails: "declare its type as string", Query: "select v from t", Rows: []string{"old"},
	}, {
		Name:   "a time key with a fraction",
		Schema: `create table t (at datetime primary key, v text); insert into t values ('2024-01-01 10:00:00.500000', 'old')`,
		Text:   "at,v\n2024-01-01 10:00:00.5,new\n", Want: "updated 1", Query: "select v from t", Rows: []string{"new"},
	}, {
		Name: "a trigger that ignores conflicts, and has text in double quotes",
		Schema: `create table t (id integer primary key, land text, conflict_flag text); create table lands (land text primary key, at text);
			create trigger g after insert on t begin insert or ignore into lands values (new.land, datetime("now")); end`,
		Text: "id,land\n1,BE\n2,BE\n", Want: "created 2", Query: "select land from lands", Rows: []string{"BE"},
	}, {
		Name: "an index that is written in many ways",
		Schema: `create table t ("e mail" text, gone date); insert into t values ('A,', null);
			create unique index "i (" on t (/* ) */ trim(lower("e mail"), ',') desc) where t.gone is null -- live`,
		Columns: []etl.Column{{Name: "e mail", Key: true}},
		Text:    "e mail,x\na,1\n", Want: "updated 1", Rows: []string{"a|"},
	}, {
		Name: "a child that spells its parent in another case",
		Schema: `create table t (id text collate nocase primary key); insert into t values ('a'), ('b');
			create table c (p text references t on delete cascade); insert into c values ('A')`,
		Mode: etl.Sync, Text: "id\nB\n", Fails: "use mark", Query: "select p from c", Rows: []string{"A"},
	}})
}

func TestDeletingParentsOfChildrenWithNoIndex(t *testing.T) {
	db := open(t)
	db.Exec(t, `create table t (id integer primary key); create table c (p integer references t);
		with recursive n (i) as (select 1 union all select i + 1 from n limit 4000) insert into t select i from n;
		insert into c select 4000 from t`)
	p := db.Pipeline(etl.Delete, dbtest.Lines("id", 4000, func(i int) string { return fmt.Sprint(i) }))
	p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
		in, err := sqlite.InLoad(tx)
		require.NoError(t, err)
		// Making the index and dropping it again are two changes of the schema.
		version, err := in.Query(ctx, "pragma schema_version")
		assert.Equal(t, [][]string{{"4"}}, version)
		return err
	}
	require.Equal(t, "deleted 3999; 4001 CONSTRAINT_VIOLATION", dbtest.Summary(t, p))
	require.Equal(t, []string{"t", "c"}, db.Rows(t, "select name from sqlite_schema"))
}

func TestReplacingFilesUsesAnIndex(t *testing.T) {
	db := open(t)
	p := db.Pipeline(etl.ReplaceFile, "")
	p.Source = source.Reader("a.csv", strings.NewReader("a\n1\n"))
	dbtest.Summary(t, p)
	require.Contains(t, db.Rows(t, "explain query plan delete from t where __source__ = 'x'")[0], "INDEX")
}

func TestSQLInTheLoadsTransaction(t *testing.T) {
	for name, open := range map[string]func(testing.TB) dbtest.DB{"built in": open, "host": openHost} {
		t.Run(name, func(t *testing.T) {
			db := open(t)
			db.Exec(t, "create table t (id integer primary key); create table log (n integer, note text)")
			for _, failure := range []error{assert.AnError, nil} {
				p := db.Pipeline(etl.Append, "id\n1\n2\n")
				p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
					in, err := sqlite.InLoad(tx)
					require.NoError(t, err)
					n, err := in.Exec(ctx, "insert into log select count(*) + ?, ? from t", 10, "it's $1")
					require.NoError(t, err)
					require.EqualValues(t, 1, n)
					_, err = in.Exec(ctx, "insert into log values (?, ?)", 1)
					require.ErrorContains(t, err, "2 parameters")
					return failure
				}
				_, err := p.Run(t.Context())
				require.ErrorIs(t, err, failure)
			}
			require.Equal(t, []string{"12|it's $1"}, db.Rows(t, "select * from log"))
		})
	}
	_, err := sqlite.InLoad(nil)
	require.ErrorIs(t, err, etl.ErrInvalid)
}

// The rows are wide, so that the table soon outgrows the cache and new rows are held back to be sorted.
func TestRandomKeysKeepFileOrder(t *testing.T) {
	const n = 9000
	padding := strings.Repeat("x", 1000)
	key := func(i int) int { return 1e11 + i*7919%100_003 }
	text := dbtest.Lines("id,n,padding", n, func(i int) string {
		if i%100 == 0 && i > 7000 {
			return fmt.Sprint(key(i-[]int{1, 150, 6999}[i/100%3]), ",2,", padding)
		}
		return fmt.Sprint(key(i), ",1,", padding)
	})
	for _, definition := range []string{"(id integer primary key, n integer, padding text)", "(id text primary key, n integer, padding text) without rowid"} {
		db := open(t)
		db.Exec(t, fmt.Sprintf("create table t %s; insert into t values (%d, 5, ''), (-1, 5, '')", definition, key(n-2)))
		p := db.Pipeline(etl.Sync, text)
		p.ChunkSize = 400 << 10
		stored := func(ctx context.Context, tx etl.Tx) string {
			in, err := sqlite.InLoad(tx)
			require.NoError(t, err)
			rows, err := in.Query(ctx, "select count(*) || ' ' || sum(n) from t")
			require.NoError(t, err)
			return rows[0][0]
		}
		p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
			assert.Equal(t, "8980 9000", stored(ctx, tx))
			return nil
		}
		require.Equal(t, "created 8979; updated 21; removed 1", dbtest.Summary(t, p))
	}
}

func TestRandomKeysWithParents(t *testing.T) {
	const n = 9000
	padding := strings.Repeat("x", 1000)
	db := open(t)
	db.Exec(t, `create table p (code text primary key collate nocase); insert into p values ('a');
		create table t (id integer primary key, checked text references p, padding text)`)
	p := db.Pipeline(etl.CreateOrUpdate, dbtest.Lines("id,checked,padding", n, func(i int) string {
		switch i {
		case 8000:
			return "5,b,"
		case 8001:
			return "5,,"
		}
		return fmt.Sprint(1000+i*7919%100_003, ",A,", padding)
	}))
	p.ChunkSize = 400 << 10
	require.Equal(t, "created 8999; 8001 UNKNOWN_REFERENCE checked", dbtest.Summary(t, p))
	require.Equal(t, []string{"8999|8998"}, db.Rows(t, "select count(*), count(checked) from t"))
}

// Here it is the snapshot that says which rows are new. A key comes again while its row is held back.
func TestNewRowsOfALaterExportKeepFileOrder(t *testing.T) {
	const n = 5000
	padding := strings.Repeat("x", 1000)
	later := dbtest.Lines("id,n,padding", n, func(i int) string {
		id := i*7919%n + 1
		switch {
		case i%100 == 5 && i > 1000:
			return fmt.Sprint(3*n-i+5, ",7,", padding)
		case i%10 == 0:
			return fmt.Sprint(3*n-i, ",3,", padding)
		case i%10 <= 3:
			return fmt.Sprint(id, ",2,", padding)
		}
		return fmt.Sprint(id, ",1,", padding)
	})
	db := open(t)
	db.Exec(t, "create table t (id integer primary key, n integer, padding text)")
	db.Load(t, etl.Append, dbtest.Lines("id,n,padding", n, func(i int) string { return fmt.Sprint(i, ",1,", padding) }))
	p := db.Pipeline(etl.Sync, later)
	p.ChunkSize = 600 << 10
	require.Equal(t, "created 500; updated 1540; unchanged 2960; removed 540", dbtest.Summary(t, p))
	require.Equal(t, []string{"1|2960", "2|1500", "3|460", "7|40"}, db.Rows(t, "select n, count(*) from t group by n order by n"))
}

func TestKeysAreCheckedAgainOnceAnotherProgramHasWritten(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (at datetime primary key)")
	require.Equal(t, "created 1", db.Load(t, etl.CreateOrUpdate, "at\n2024-01-01 10:00\n"))
	db.Exec(t, "insert into t values ('2024-01-02T10:00:00Z')")
	_, err := db.Pipeline(etl.CreateOrUpdate, "at\n2024-01-02 10:00\n").Run(t.Context())
	require.ErrorContains(t, err, "declare its type as string")
}

func TestALargeDeleteFindsEverySpellingOfAnUntypedKey(t *testing.T) {
	db := open(t)
	db.Exec(t, `create table t (id primary key, v text);
		with recursive s(i) as (select 1 union all select i + 1 from s where i < 30000) insert into t select cast(i as text), '' from s;
		insert into t select id + 0, '' from t where id % 100 = 0`)
	require.Equal(t, "deleted 30000", db.Load(t, etl.Delete, dbtest.Scattered(30_000)))
	require.Equal(t, []string{"0"}, db.Rows(t, "select count(*) from t"))
}
