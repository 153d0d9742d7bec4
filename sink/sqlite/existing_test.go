package sqlite_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

func TestExistingTables(t *testing.T) {
	dbtest.Cases(t, open, []dbtest.Case{{
		Name:   "an affinity changes no text",
		Schema: `create table t (id integer primary key, v uuid)`,
		Text:   "id,v\n1,007\n2,1e5\n3,1.50\n4,\" 7\"\n5,7\n6,1.5\n7,0x10\n8,99999999999999999999\n",
		Want:   "created 3; 2 INVALID_FIELD_VALUE v; 3 INVALID_FIELD_VALUE v; 4 INVALID_FIELD_VALUE v; 5 INVALID_FIELD_VALUE v; 9 INVALID_FIELD_VALUE v",
		Rows:   []string{"5|7", "6|1.5", "7|0x10"},
		Again:  "unchanged 3; 2 INVALID_FIELD_VALUE v; 3 INVALID_FIELD_VALUE v; 4 INVALID_FIELD_VALUE v; 5 INVALID_FIELD_VALUE v; 9 INVALID_FIELD_VALUE v",
	}, {
		Name:    "an affinity rounds no number",
		Schema:  `create table t (id integer primary key, d decimal(30,10), r real)`,
		Columns: []etl.Column{{Name: "r", Type: etl.Integer}},
		Text:    "id,d,r\n1,1234567890.1234567891,\n2,9223372036854775807,9007199254740992\n3,,9007199254740993\n4,0.1,\n",
		Want:    "created 2; 2 INVALID_FIELD_VALUE d; 4 INVALID_FIELD_VALUE r",
		Rows:    []string{"2|9223372036854775807|9007199254740992", "4|0.1|"},
	}, {
		Name:   "stored values compare by type",
		Schema: `create table t (id integer primary key, at datetime, ok boolean, n integer); insert into t values (1, '2024-01-01T11:00:00+01:00', 'true', 1), (2, '', 1, 'x')`,
		Text:   "id,at,ok,n\n1,2024-01-01 10:00,Y,1\n2,,Y,1\n",
		Want:   "updated 1; unchanged 1",
		Query:  "select at || '', n from t", Rows: []string{"2024-01-01T11:00:00+01:00|1", "|1"},
	}, {
		Name:   "a key with no type",
		Schema: `create table t (id primary key, v); insert into t values (7, 'a')`,
		Text:   "id,v\n7,b\n007,c\n",
		Want:   "created 1; updated 1",
		Rows:   []string{"7|b", "007|c"},
	}, {
		Name:   "a key that ignores case, without a rowid",
		Schema: `create table t (id text, v text collate nocase, primary key (id collate nocase)) without rowid`,
		Text:   "id,v\na,x\na,X\nA,X\nA,X\n",
		Want:   "created 1; updated 2; unchanged 1",
		Rows:   []string{"A|X"},
	}, {
		Name:   "strict",
		Schema: `create table t (id int primary key, a any, b blob, r real) strict`,
		Text:   "id,a,b,r\n1,007,x,2\n",
		Want:   "created 1", Again: "unchanged 1",
		Rows: []string{"1|007|x|2"},
	}, {
		Name:   "a rowid numbers itself",
		Schema: `create table t (id integer primary key, v text, w text not null)`,
		Mode:   etl.Append, Text: "w\na\nb\n",
		Want: "created 2", Rows: []string{"1||a", "2||b"},
	}, {
		Name:   "ON CONFLICT drops no row",
		Schema: `create table t (id integer primary key on conflict replace, a text unique on conflict replace, b text unique on conflict ignore, c text unique on conflict rollback)`,
		Text:   "id,a,b,c\n1,a,b,c\n2,a,,\n3,,b,\n4,,,c\n5,,,\n5,a,,\n",
		Want:   "created 2; 3 DUPLICATE_OBJECT a; 4 DUPLICATE_OBJECT b; 5 DUPLICATE_OBJECT c; 7 DUPLICATE_OBJECT a",
		Rows:   []string{"1|a|b|c", "5|||"},
	}, {
		Name: "a trigger's refusal leaves nothing",
		Schema: `create table t (id integer primary key, v text); create table log (id integer, one integer unique);
			create trigger b before insert on t begin insert into log (id) values (new.id); insert or ignore into log (one) values (1); select raise(ignore) where new.id = 2; end;
			create trigger a after insert on t begin select raise(fail, new.v) where new.id = 3; select raise(abort, new.v) where new.id = 4; end`,
		Text:  "id,v\n1,a\n2,secret\n3,secret\n4,secret\n5,b\n",
		Want:  "created 2; 3 CONSTRAINT_VIOLATION; 4 CONSTRAINT_VIOLATION; 5 CONSTRAINT_VIOLATION",
		Query: "select id from t union all select id from log where id", Rows: []string{"1", "5", "1", "5"},
	}, {
		Name:   "a function fails among many new rows",
		Schema: `create table t (id integer primary key, v text check (json(v) is not null))`,
		Text: dbtest.Lines("id,v", 2000, func(i int) string {
			if i == 700 {
				return "700,secret"
			}
			return fmt.Sprint(i, ",1")
		}),
		Want:  "created 1999; 701 CONSTRAINT_VIOLATION",
		Query: "select count(*) from t", Rows: []string{"1999"},
	}, {
		Name:   "a generated value of the wrong type among many new rows",
		Schema: `create table t (id integer primary key, v text, g integer as (v) stored) strict`,
		Text:   dbtest.Lines("id,v", 2000, func(i int) string { return fmt.Sprint(i, ",", map[bool]string{true: "secret", false: "1"}[i == 700]) }),
		Want:   "created 1999; 701 INVALID_FIELD_VALUE",
		Query:  "select count(*) from t", Rows: []string{"1999"},
	}, {
		Name: "a child's trigger refuses a cascade",
		Schema: `create table t (id integer primary key); insert into t values (1), (2), (3); create table c (p references t on delete cascade); insert into c values (1), (2);
			create trigger r before delete on c begin select raise(fail, 'no') where old.p = 1; select raise(rollback, 'no'); end`,
		Mode: etl.Delete, Text: "id\n1\n2\n3\n",
		Want: "deleted 1; 2 CONSTRAINT_VIOLATION; 3 CONSTRAINT_VIOLATION", Rows: []string{"1", "2"},
	}, {
		Name: "a key that is stored as a number, late in a file that repeats the table",
		Schema: `create table t (id uuid primary key, v text); insert into t values (7, 'a');
			with recursive n (i) as (select 1 union all select i + 1 from n limit 60000) insert into t select 'k' || i, 'unchanged' from n`,
		Text:  dbtest.Lines("id,v", 60_000, func(i int) string { return fmt.Sprint("k", i, ",unchanged") }) + "7,b\n8,c\n",
		Want:  "created 1; updated 1; unchanged 60000",
		Query: "select * from t where id < 9", Rows: []string{"7|b", "8|c"},
	}, {
		Name:   "a deferred child",
		Schema: `create table t (id integer primary key); insert into t values (1), (2); create table c (p references t deferrable initially deferred); insert into c values (1)`,
		Mode:   etl.Delete, Text: "id\n1\n2\n",
		Want: "deleted 1; 2 CONSTRAINT_VIOLATION", Rows: []string{"1"},
	}})
}

func TestTriggerThatRollsBack(t *testing.T) {
	db := open(t)
	db.Exec(t, `create table t (v text); create table log (v text unique on conflict rollback);
		create trigger a after insert on t begin insert into log (v) values ('raise(rollback ' || new.v); end;
		create trigger b after insert on t begin insert into log (v) values ('b ' || new.v); end;
		CREATE TRIGGER IF NOT EXISTS main."r r" before insert on t when new.v = 'secret' begin select RAISE ( Rollback, new.v); end`)
	const schema = "select sql from sqlite_schema union all select schema_version from pragma_schema_version"
	before := db.Rows(t, schema)
	require.Equal(t, "created 2; 3 CONSTRAINT_VIOLATION", db.Load(t, etl.Append, "v\na\nsecret\nb\n"))
	db.Exec(t, "insert into t values ('c')")
	require.Equal(t, []string{"b a", "raise(rollback a", "b b", "raise(rollback b", "b c", "raise(rollback c"}, db.Rows(t, "select v from log order by rowid"))
	require.Equal(t, before, db.Rows(t, schema))

	// The connection has the file's own triggers again, and no others.
	db.Exec(t, `drop trigger "r r"; drop trigger b; delete from log; delete from t`)
	require.Equal(t, "created 1", db.Load(t, etl.Append, "v\nsecret\n"))
	require.Equal(t, []string{"raise(rollback secret"}, db.Rows(t, "select v from log"))

	// What another table's own ON CONFLICT ROLLBACK undoes is lost, and a dry run must not go on outside its transaction.
	db.Exec(t, "delete from t")
	dry := db.Connect(t, etl.DryRun)
	for _, text := range []string{"v\nsecret\n", "v\na\n"} {
		p := db.Pipeline(etl.Append, text)
		p.Sink = dry.Table("t")
		_, err := p.Run(t.Context())
		require.Error(t, err)
	}
	require.Empty(t, db.Rows(t, "select * from t"))
}

func TestFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "a?b#c.db")
	db := dbtest.DB{Destination: sqlite.File(path), Table: func(string) etl.Sink { return nil }}
	for access, want := range [...]int{etl.Exclusive: 1, etl.DryRun: 0} {
		conn := db.Connect(t, etl.Access(access))
		p := db.Pipeline(etl.Append, "a\n1\n")
		p.Sink = conn.Table("t")
		require.Equal(t, "created 1", dbtest.Summary(t, p))
		require.NoError(t, conn.Close())
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Len(t, left, want)
		require.NoError(t, os.RemoveAll(path))
	}
	require.Equal(t, []string{"wal"}, open(t).Rows(t, "pragma journal_mode"))

	require.NoError(t, os.WriteFile(path, []byte("id,name\n1,Ada\n"), 0o600))
	_, err := sqlite.Open(path)
	require.ErrorContains(t, err, "not a database")
}
