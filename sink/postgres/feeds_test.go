package postgres_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
)

func TestFeeds(t *testing.T) { dbtest.Feeds(t, open) }

func release(t *testing.T, db dbtest.DB) int {
	number, err := strconv.Atoi(db.Rows(t, "show server_version_num")[0])
	require.NoError(t, err)
	return number / 10000
}

func TestRemovingReachesNoOtherTable(t *testing.T) {
	const child = "insert into %s values (1), (2); create table c (p int references %[1]s on delete cascade); insert into c values (1)"
	var cases []dbtest.Case
	for name, schema := range map[string]string{
		"a partition": "create table t (id int primary key) partition by range (id); create table part partition of t default;" + fmt.Sprintf(child, "part"),
		"the whole":   "create table p (id int primary key) partition by range (id); create table t partition of p default;" + fmt.Sprintf(child, "p"),
		"an heir":     "create table t (id int primary key); create table heir (primary key (id)) inherits (t);" + fmt.Sprintf(child, "heir"),
		"a rule": "create table t (id int primary key); insert into t values (1), (2); create table c (p int); insert into c values (1);" +
			"create rule r as on delete to t do also delete from c",
	} {
		for _, mode := range []etl.Mode{etl.Replace, etl.Sync} {
			cases = append(cases, dbtest.Case{Name: fmt.Sprint(mode, " of ", name), Schema: schema, Mode: mode})
		}
	}
	cases = append(cases, dbtest.Case{Name: "a view", Schema: "create table p (id int primary key); create view t as table p;" + fmt.Sprintf(child, "p"), Mode: etl.Replace})
	for i := range cases {
		cases[i].Text = "id\n2\n"
		cases[i].Fails = "never cascades"
		cases[i].Query = "table c"
		cases[i].Rows = []string{"1"}
	}
	dbtest.Cases(t, open, cases)
}

func TestWhatNeedsADatabaseOfItsOwn(t *testing.T) {
	db, _ := openAt(t, pgtest.URL(t)+"?")
	t.Run("a foreign table", func(t *testing.T) {
		db.Exec(t, "create foreign data wrapper nowhere; create server s foreign data wrapper nowhere; create foreign table t (a text) server s")
		defer db.Exec(t, "drop foreign table t")
		_, err := db.Pipeline(etl.Replace, "a\nx\n").Run(t.Context())
		require.ErrorContains(t, err, "foreign table")
	})
	t.Run("a type off the search path", func(t *testing.T) {
		db.Exec(t, `create schema ext; create extension citext schema ext; create table t (mail ext.citext primary key, n int); insert into t values ('Ann', 1), ('Cy', 1);
			create table c (mail ext.citext references t on delete cascade)`)
		defer db.Exec(t, "drop table t, c")
		require.Equal(t, "created 1; updated 2; unchanged 1", db.Load(t, etl.CreateOrUpdate, "mail,n\nann,2\nBen,1\nBEN,2\nBEN,2\n"))
		child := db.Pipeline(etl.Append, "mail\nCY\n")
		child.Sink = db.Table("c")
		require.Equal(t, "created 1", dbtest.Summary(t, child))
		_, err := db.Pipeline(etl.Sync, "mail\nann\nben\n").Run(t.Context())
		require.ErrorContains(t, err, "use mark")
	})
	t.Run("a publication", func(t *testing.T) {
		db.Exec(t, "create publication everything for all tables")
		db.Load(t, etl.Replace, "a\nx\n")
		require.Equal(t, "created 1; cleared 1", db.Load(t, etl.Replace, "a\ny\n"))
	})
}

func TestWhatTheServerFillsIn(t *testing.T) {
	dbtest.Cases(t, open, []dbtest.Case{{
		Name: "a trigger fills a required column",
		Schema: `create table t (id int primary key, name text, slug text not null);
			create function f() returns trigger language plpgsql as 'begin new.slug = lower(new.name); return new; end';
			create trigger f before insert on t for each row execute function f()`,
		Text: "id,name\n1,Ann\n2,\n", Want: "created 1; 3 MISSING_FIELD_VALUE slug", Rows: []string{"1|Ann|ann"},
	}, {
		Name:   "a sequence has run out",
		Schema: `create table t (id smallserial, v text); select setval('t_id_seq', 32766)`,
		Mode:   etl.Append, Text: "v\na\nb\n", Fails: "maximum value",
	}, {
		Name:   "a sequence has outgrown its column",
		Schema: `create sequence s start 2147483647; create table t (id int default nextval('s'), v text)`,
		Mode:   etl.Append, Text: "v\na\nb\n", Fails: "run out",
	}, {
		Name:   "a sequence is behind its table",
		Schema: `create table t (id serial primary key, v text); insert into t select n, 'old' from generate_series(1, 9) n`,
		Mode:   etl.Append, Text: "v\na\n", Fails: "setval", Query: "select count(*) from t", Rows: []string{"9"},
	}, {
		Name:   "a sync with a key that only the server cannot read",
		Schema: `create table t (ip inet primary key, v text); insert into t values ('10.0.0.1'), ('10.0.0.2')`,
		Mode:   etl.Sync, Text: "ip,v\n10.0.0.1,\n10.0.0.2x,\n",
		Want: "unchanged 1; 3 INVALID_FIELD_VALUE ip", Query: "select count(*) from t", Rows: []string{"2"},
	}, {
		Name: "a sync whose keys a trigger changes",
		Schema: `create table t (id text primary key); insert into t values ('a'), ('b');
			create function f() returns trigger language plpgsql as 'begin new.id = lower(new.id); return new; end';
			create trigger f before insert on t for each row execute function f()`,
		Mode: etl.Sync, Text: "id\nA\nb\nC\n", Want: "created 1; unchanged 1; 2 DUPLICATE_OBJECT id", Rows: []string{"a", "b", "c"},
	}, {
		Name:   "the empty text in a UUID",
		Schema: `create table t (id int primary key, v uuid)`, Columns: []etl.Column{{Name: "v", IfEmpty: etl.EmptyText}},
		Text: "id,v\n1,\n", Fails: "empty text",
	}, {
		Name: "stored values of every type are read for newer",
		Schema: `create table t (id int primary key, at timestamp, n numeric, r real, c char(3), d date, ok bool, u uuid);
			insert into t values (1, 'infinity', 'NaN', 0.1, 'a', '1999-12-31', true, gen_random_uuid()), (2, '1999-01-01 10:00:00.5', -0.00005, 1, 'b', null, false, null)`,
		Set:  func(p *etl.Pipeline) { p.Newer = "at" },
		Text: "id,at,n,r,c,d,ok,u\n1,2024-01-01,,,,,,\n2,1999-01-01 10:00:00.4,,,,,,\n2,1999-01-01 10:00:00.6,1,,,,,\n",
		Want: "updated 1; skipped 2", Query: "select n::text from t order by id", Rows: []string{"NaN", "1"},
	}, {
		Name: "too many parents for a foreign key with no index",
		Schema: `create table t (id int primary key); insert into t select generate_series(1, 30000);
			create table c (p int references t); insert into c select null from generate_series(1, 70000)`,
		Mode: etl.Replace, Text: "id\n1\n", Fails: `."c" ("p")`, Query: "select count(*) from t", Rows: []string{"30000"},
	}})
}

func TestConstraintsOfRelease18(t *testing.T) {
	if release(t, open(t)) < 18 {
		t.Skip("the server is older")
	}
	dbtest.Cases(t, open, []dbtest.Case{{
		Name:   "not enforced",
		Schema: `create table p (id int primary key); create table t (id int primary key check (id > 5) not enforced, p int references p not enforced)`,
		Text:   "id,p\n1,9\n", Want: "created 1", Rows: []string{"1|9"},
	}, {
		Name: "a period",
		Schema: `create table p (id int4range, valid daterange, primary key (id, valid without overlaps)); insert into p values ('[1,2)', '[2024-01-01,2025-01-01)');
			create table t (n int primary key, id int4range, valid daterange, foreign key (id, period valid) references p)`,
		Text: "n,id,valid\n1,\"[1,2)\",\"[2024-02-01,2024-03-01)\"\n2,\"[1,2)\",\"[2024-02-01,2026-03-01)\"\n",
		Want: "created 1; 3 UNKNOWN_REFERENCE id", Query: "select n from t", Rows: []string{"1"},
	}})
}

func TestADryRunMovesNoSequence(t *testing.T) {
	db := open(t)
	db.Exec(t, `create sequence s; create table t (a serial primary key, b bigint generated always as identity unique,
		c text unique default 'no. ' || nextval('s'), mail text unique); insert into t (mail) values ('m7')`)
	p := db.Pipeline(etl.Append, dbtest.Lines("mail", 500, func(i int) string { return fmt.Sprint("m", i) }))
	p.DryRun = true
	require.Equal(t, "created 499; 8 DUPLICATE_OBJECT mail", dbtest.Summary(t, p))
	conn := db.Connect(t, etl.DryRun)
	for _, text := range []string{"mail\nx\n", "mail\ny\n", "a,mail\n900,z\n"} {
		p := db.Pipeline(etl.Append, text)
		p.Sink = conn.Table("t")
		require.Equal(t, "created 1", dbtest.Summary(t, p))
	}
	require.NoError(t, conn.Close())
	require.Equal(t, []string{"2|2|no. 2"}, db.Rows(t, "insert into t (mail) values ('next') returning a, b, c"))
}

func TestRowLevelSecurity(t *testing.T) {
	db, pool := openPool(t)
	role := db.Rows(t, "select current_schema()")[0]
	db.Exec(t, fmt.Sprintf(`create table t (id int primary key, tenant text not null, v text); insert into t values (1, 'a', 'x'), (2, 'a', 'x'), (3, 'b', 'x');
		alter table t enable row level security; create policy own on t using (tenant = current_setting('app.tenant'));
		create role %s; grant usage on schema %[1]s to %[1]s; grant all on t to %[1]s`, role))
	defer db.Exec(t, fmt.Sprintf("drop owned by %s; drop role %[1]s", role))
	restricted := pgtest.Connect(t, pool.Config().ConnString()+"&role="+role)
	load := func(mode etl.Mode, text string) etl.Pipeline {
		p := db.Pipeline(mode, text)
		p.Sink = postgres.Table(tenantPool{restricted, "a"}, "t")
		p.Scope = map[string]etl.Value{"tenant": "a"}
		return p
	}
	require.Equal(t, "created 1; updated 1; removed 1; 3 DUPLICATE_OBJECT id", dbtest.Summary(t, load(etl.Sync, "id,v\n1,y\n3,y\n4,y\n")))
	require.Equal(t, "created 2; cleared 2; 3 DUPLICATE_OBJECT id", dbtest.Summary(t, load(etl.Replace, "id,v\n1,z\n3,z\n5,z\n")))
	require.Equal(t, []string{"1|a|z", "3|b|x", "5|a|z"}, db.Rows(t, "select * from t order by 1"))

	db.Exec(t, "create table c (p int references t on delete cascade); insert into c values (1); alter table c enable row level security; grant all on c to "+role)
	_, err := load(etl.Replace, "id\n9\n").Run(t.Context())
	require.ErrorContains(t, err, "cannot see")
	require.Equal(t, []string{"1"}, db.Rows(t, "table c"))
}

func TestTenantsLoadSideBySide(t *testing.T) {
	db := open(t)
	db.Exec(t, `create table t (tenant text, id int, primary key (tenant, id)); create table c (tenant text, id int, foreign key (tenant, id) references t);
		insert into t values ('a', 1), ('b', 1)`)
	load := func(tenant string) (etl.Pipeline, etl.Conn) {
		conn, err := db.Destination.(etl.ScopeOpener).OpenScope(t.Context(), "j", tenant, etl.Shared)
		require.NoError(t, err)
		p := db.Pipeline(etl.Sync, "id\n2\n")
		p.Sink = conn.Table("t")
		p.Scope = map[string]etl.Value{"tenant": etl.Value(tenant)}
		return p, conn
	}
	stalled, conn := load("a")
	defer conn.Close()
	stalled.BeforeCommit = func(context.Context, etl.Tx, etl.Result) error {
		other, conn := load("b")
		defer conn.Close()
		require.Equal(t, "created 1; removed 1", dbtest.Summary(t, other))

		same, conn := load("a")
		defer conn.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := same.Run(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		return nil
	}
	require.Equal(t, "created 1; removed 1", dbtest.Summary(t, stalled))
}

func TestSQLInTheLoadsTransaction(t *testing.T) {
	db, pool := openPool(t)
	db.Exec(t, "create table t (id int primary key); create table log (n int)")
	conn, err := pool.Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	for _, failure := range []error{assert.AnError, nil} {
		p := db.Pipeline(etl.Append, "id\n1\n2\n")
		p.Sink = postgres.Table(conn, "t")
		p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
			in, err := postgres.InLoad(tx)
			require.NoError(t, err)
			_, err = in.Exec(ctx, "insert into log select count(*) + $1 from t", 10)
			require.NoError(t, err)
			return failure
		}
		_, err := p.Run(t.Context())
		require.ErrorIs(t, err, failure)
	}
	require.Equal(t, []string{"12"}, db.Rows(t, "table log"))
}

func TestALargeDeleteRefusesAKeyThatAnHeirHasToo(t *testing.T) {
	db := open(t)
	file := dbtest.Scattered(30_000)
	db.Exec(t, "create table t (id bigint primary key, v text); create table heir () inherits (t)")
	db.Load(t, etl.Append, file)
	db.Exec(t, "insert into heir values (7, 'other')")
	require.Contains(t, db.Load(t, etl.Delete, file), "deleted 29999; ")
	require.Equal(t, []string{"7", "7"}, db.Rows(t, "select id from t"))
}
