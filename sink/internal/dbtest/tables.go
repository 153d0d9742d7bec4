package dbtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// Tables tests how tables are made, read back, grown and cleared.
func Tables(t *testing.T, open func(testing.TB) DB) {
	run(t, open, map[string]func(*testing.T, DB){
		"a declaration reads back":         declarationReadsBack,
		"a table from a header grows":      headerTableGrows,
		"a wide table, with awkward names": wideTable,
		"clearing reaches no other table":  clearingStays,
		"a large file that mostly repeats": mostlyUnchanged,
	})
	Cases(t, open, []Case{{
		Name:   "partial and expression indexes",
		Schema: `create table t (id bigint primary key, mail text, live integer); create unique index m on t (lower(mail)) where live = 1`,
		Text:   "id,mail,live\n1,secret,1\n2,SECRET,1\n3,secret,0\n1,b,1\n4,Secret,1\n3,secret,1\n",
		Want:   "created 3; updated 1; 3 DUPLICATE_OBJECT mail; 7 DUPLICATE_OBJECT mail",
		Rows:   []string{"1|b|1", "3|secret|0", "4|Secret|1"},
	}, {
		Name:   "constraints on columns that the file lacks",
		Schema: `create table t (id bigint primary key, a integer, b integer default 5, check (a < b), unique (a, b)); insert into t values (1, 1, 5), (2, 2, 5)`,
		Text:   "id,a\n1,2\n2,3\n1,2\n3,9\n4,1\n5,1\n",
		Want:   "created 1; updated 2; 2 DUPLICATE_OBJECT a; 5 CONSTRAINT_VIOLATION; 7 DUPLICATE_OBJECT a",
		Rows:   []string{"1|2|5", "2|3|5", "4|1|5"},
	}, {
		Name:   "a composite reference",
		Schema: `create table p (a text, b integer, primary key (a, b)); insert into p values ('x', 1); create table t (id bigint primary key, a text, b integer, foreign key (a, b) references p)`,
		Text:   "id,a,b\n1,x,1\n2,x,2\n3,secret,\n",
		Want:   "created 2; 3 UNKNOWN_REFERENCE a",
		Rows:   []string{"1|x|1", "3|secret|"},
	}, {
		Name:   "a parent that is still referenced",
		Schema: `create table t (id bigint primary key, code text unique); insert into t values (1, 'a'), (2, 'b'); create table c (code text references t (code) on update restrict); insert into c values ('a')`,
		Text:   "id,code\n1,secret\n1,a\n2,c\n",
		Want:   "updated 1; unchanged 1; 2 CONSTRAINT_VIOLATION",
		Rows:   []string{"1|a", "2|c"},
	}, {
		Name:   "a small integer",
		Schema: `create table t (id bigint primary key, n smallint)`,
		Text:   "id,n\n1,32767\n2,32768\n",
		Want:   "created 1; 3 INVALID_FIELD_VALUE n", Rows: []string{"1|32767"},
	}, {
		Name:   "clearing counts the rows that it would cascade to",
		Schema: `create table t (id bigint primary key, up bigint references t on delete cascade); insert into t values (1, null), (2, 1), (3, 2)`,
		Mode:   etl.Replace, Text: "id,up\n5,\n",
		Want: "created 1; cleared 3", Rows: []string{"5|"},
	}, {
		Name:   "clearing takes a parent along with its children",
		Schema: `create table t (id bigint primary key, up bigint references t on delete restrict); insert into t values (1, null), (2, 1)`,
		Mode:   etl.Replace, Text: "id,up\n5,\n6,1\n7,5\n",
		Want: "created 2; cleared 2; 3 UNKNOWN_REFERENCE up", Again: "created 2; cleared 2; 3 UNKNOWN_REFERENCE up", Rows: []string{"5|", "7|5"},
	}, {
		Name:   "a generated column",
		Schema: `create table t (id bigint primary key, n integer, twice integer generated always as (2 * n) stored unique)`,
		Text:   "id,n,twice\n1,2,7\n2,2,8\n",
		Want:   "created 1; 3 DUPLICATE_OBJECT twice",
		Rows:   []string{"1|2|4"},
	}, {
		Name:    "text that holds numbers",
		Schema:  `create table t (id bigint primary key, v text); insert into t values (1, '1.50'), (2, 'n/a')`,
		Columns: []etl.Column{{Name: "v", Type: etl.Decimal}},
		Text:    "id,v\n1,1.5\n2,02\n",
		Want:    "updated 1; unchanged 1",
		Rows:    []string{"1|1.50", "2|2"},
	}, {
		Name:   "many new rows among changed ones",
		Schema: `create table t (id bigint primary key, n integer); insert into t values (1, 0), (1200, 0)`,
		Text:   Lines("id,n", 1500, func(i int) string { return fmt.Sprint(i, ",1") }),
		Want:   "created 1498; updated 2", Again: "unchanged 1500",
		Query: "select count(*), sum(n) from t", Rows: []string{"1500|1500"},
	}, {
		Name:   "many new rows in no order",
		Schema: `create table t (id integer primary key, n integer check (n <> 1500))`,
		Text:   Lines("id,n", 2000, func(i int) string { return fmt.Sprint(i*773%1999, ",", i) }),
		Want:   "created 1998; updated 1; 1501 CONSTRAINT_VIOLATION",
		Query:  "select count(*), sum(n) from t", Rows: []string{fmt.Sprint("1998|", 2000*2001/2-1500-1)},
	}, {
		Name:   "faults among many new rows",
		Schema: `create table t (id bigint primary key, tag text unique, n integer check (n <> 1500))`,
		Mode:   etl.Append,
		Text:   Lines("id,tag,n", 2000, func(i int) string { return fmt.Sprintf("%d,t%d,%d", i%1999, min(i, 1997), i) }),
		Want:   "created 1996; 1501 CONSTRAINT_VIOLATION; 1999 DUPLICATE_OBJECT tag; 2000 DUPLICATE_OBJECT tag; 2001 DATA_ALREADY_EXISTS id",
		Query:  "select count(*), sum(n) from t",
		Rows:   []string{fmt.Sprint("1996|", 1997*1998/2-1500)},
	}})
}

func run(t *testing.T, open func(testing.TB) DB, tests map[string]func(*testing.T, DB)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func declarationReadsBack(t *testing.T, db DB) {
	columns := []etl.Column{
		{Name: `a"; --`, Type: etl.Integer}, {Name: "order", MaxLength: 3}, {Name: "code", MaxLength: 9, Unique: true, Required: true},
		{Name: "up", MaxLength: 9, References: "t.code"}, {Name: "long", Type: etl.Decimal, Precision: 38, Scale: 9}, {Name: "short", Type: etl.Decimal, Precision: 6, Scale: 2},
		{Name: "f", Type: etl.Float}, {Name: "b", Type: etl.Boolean}, {Name: "d", Type: etl.Date}, {Name: "at", Type: etl.DateTime},
	}
	const text = `"a""; --",order,code,up,long,short,f,b,d,at` + "\n1,007,x,x,-12345678901234567890.000000001,10.50,1e21,Y,0001-01-01,1969-12-31 23:59:59.000001\n"
	for _, want := range []string{"created 1", "unchanged 1"} {
		p := db.Pipeline(etl.CreateOrUpdate, text, columns...)
		p.Key = []string{"order", `a"; --`}
		require.Equal(t, want, Summary(t, p))
	}
	require.Equal(t, "unchanged 1", db.Load(t, etl.CreateOrUpdate, text))
	require.Equal(t, []string{"007|-12345678901234567890.000000001|1969-12-31 23:59:59.000001"}, db.Rows(t, `select "order", long, at from t`))
	stored, err := db.Table("t").(etl.Describer).Describe(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"order", `a"; --`}, stored.Key)
	for i, c := range columns {
		got := stored.Columns[i]
		require.Equal(t, []any{c.Name, strings.TrimSuffix(string(c.Type), "string"), c.MaxLength, c.Precision, c.Scale, c.Unique, false},
			[]any{got.Name, strings.TrimSuffix(string(got.Type), "string"), got.MaxLength, got.Precision, got.Scale, got.Unique, got.HasDefault})
	}

	p := db.Pipeline(etl.Append, "id,n\n1,1\n", etl.Column{Name: "id", Type: etl.Integer, Key: true}, etl.Column{Name: "n"})
	p.Sink = db.Table("numbered")
	Summary(t, p)
	p.Columns = nil
	p.Source = source.Text("n\n2\n")
	_, err = p.Run(t.Context())
	require.ErrorIs(t, err, etl.ErrHeader)
}

func headerTableGrows(t *testing.T, db DB) {
	db.Load(t, etl.Append, "A\n1\n")
	db.Load(t, etl.Append, "b,a\n2,3\n")
	require.Equal(t, []string{"1|", "3|2"}, db.Rows(t, "select * from t order by 1"))
	db.Exec(t, `drop table t; create table t ("a" text)`)
	db.Load(t, etl.Append, "b,a\n2,3\n")
	require.Equal(t, []string{"3"}, db.Rows(t, "select * from t"), "a namesake is the user's own")
}

func wideTable(t *testing.T, db DB) {
	header := "id,xmin,n,flatfeed_n,t,s" + strings.Repeat(",c", 500)
	for _, c := range [][2]string{{"a", "created 70"}, {"b", "updated 70"}, {"b", "unchanged 70"}} {
		p := db.Pipeline(etl.CreateOrUpdate, Lines(header, 70, func(i int) string { return fmt.Sprint(i, ",", c[0], strings.Repeat(",x", 504)) }), idColumn)
		p.KeepUnlisted = true
		require.Equal(t, c[1], Summary(t, p))
	}
	require.Equal(t, []string{"1|b" + strings.Repeat("|x", 504)}, db.Rows(t, "select * from t where id = 1"))
}

func clearingStays(t *testing.T, db DB) {
	db.Exec(t, `create table t (id bigint primary key, up bigint references t (id) on delete cascade, __index__ bigint, __source__ text, __mtime__ timestamptz);
		create table c (id bigint references t (id) on delete cascade);
		insert into t (id, up, __source__) values (1, null, 'a.csv'), (2, 1, 'b.csv'), (3, null, 'c.csv'); insert into c values (3)`)
	replaceFile := func(name string) etl.Pipeline {
		p := db.Pipeline(etl.ReplaceFile, "")
		p.Source = source.Reader(name, strings.NewReader("id\n9\n"))
		return p
	}
	for _, p := range []etl.Pipeline{db.Pipeline(etl.Replace, "id\n9\n"), replaceFile("a.csv"), replaceFile("c.csv")} {
		_, err := p.Run(t.Context())
		require.ErrorContains(t, err, "never cascades")
	}
	require.Equal(t, "created 1; cleared 1", Summary(t, replaceFile("b.csv")))
	require.Equal(t, []string{"1", "3", "9", "3"}, append(db.Rows(t, "select id from t order by 1"), db.Rows(t, "select id from c")...))
}

// mostlyUnchanged is large enough, in rows and in bytes, for a snapshot, and changes rows back to what that has.
func mostlyUnchanged(t *testing.T, db DB) {
	const n = 24_000
	columns := []etl.Column{{Name: "id", Key: true}, {Name: "v", Type: etl.Decimal, Precision: 8, Scale: 2}}
	db.Load(t, etl.Append, Lines("id,v", n, func(i int) string { return fmt.Sprintf("k%d,%d.5", i, i) }), columns...)
	p := db.Pipeline(etl.CreateOrUpdate, Lines("id,v", n, func(i int) string { return fmt.Sprintf("k%d,%0300d.50", i, i-max(0, i-n+100)) })+
		fmt.Sprintf("k%d,%[1]d.5\nk1,7\nk1,7\nk1,1.5\nnew,1\nnew,1\n", n))
	require.Equal(t, "created 1; updated 103; unchanged 23902", Summary(t, p))
	require.Equal(t, []string{"k1", "k24000"}, db.Rows(t, "select id from t where v in (1.5, 24000.5) order by 1"))
}
