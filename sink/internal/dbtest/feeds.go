package dbtest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
)

// Feeds tests snapshots, files of changes, look-ups and keys on tables that exist, and at sizes where the engine changes its ways.
func Feeds(t *testing.T, open func(testing.TB) DB) {
	run(t, open, map[string]func(*testing.T, DB){
		"a large sync":                           largeSync,
		"keys that come again in the next batch": repeatsAcrossBatches,
		"a large replace that mostly repeats":    largeReplace,
		"a large delete":                         largeDelete,
		"many look-ups":                          manyLookups,
		"a column keeps the header that made it": origins,
		"a wrapped sink and transaction":         wrapped,
	})
	Cases(t, open, []Case{{
		Name: "a key on a partial index of an expression",
		Schema: `create table t (mail text, name text, gone date); create unique index i on t (lower(mail)) where gone is null;
			insert into t values ('Ada@x', 'Ada', null), ('ben@x', 'left', '2020-01-01'), ('cy@x', 'Cy', null), ('cy@x', 'once', '2020-01-01')`,
		Mode: etl.Sync, Columns: []etl.Column{{Name: "mail", Key: true}},
		Text: "mail,name\nada@x,Eve\nben@x,Ben\nBEN@x,Bo\n",
		Want: "created 1; updated 2; removed 1", Query: "select mail, name from t order by lower(mail), lower(name)",
		Rows: []string{"ada@x|Eve", "BEN@x|Bo", "ben@x|left", "cy@x|once"},
	}, {
		Name:    "a row that leaves a partial index is not found again",
		Schema:  `create table t (mail text, live integer); create unique index i on t (mail) where live = 1; insert into t values ('a', 1)`,
		Columns: []etl.Column{{Name: "mail", Key: true}},
		Text:    "mail,live\na,0\na,1\na,1\n",
		Want:    "created 1; updated 1; unchanged 1", Query: "select * from t order by live", Rows: []string{"a|0", "a|1"},
	}, {
		Name:    "a partial index does not make a column unique",
		Schema:  `create table t (id bigint primary key, mail text, live integer); create unique index i on t (mail) where live = 1`,
		Columns: []etl.Column{{Name: "mail", Unique: true}},
		Text:    "id,mail,live\n1,a,0\n2,a,0\n", Fails: "no such constraint on all of its rows",
	}, {
		Name: "an older row takes the mark from its stored row, and changes nothing else",
		Schema: `create table t (id bigint primary key, at integer, tag text, live integer); create unique index i on t (tag) where live = 1;
			insert into t values (1, 5, 'a', 0), (2, 5, 'a', 0), (3, 5, 'c', 0)`,
		Mode: etl.Sync, Set: func(p *etl.Pipeline) {
			p.Newer = "at"
			p.Mark = &etl.Marking{Column: "live", Absent: "0", Present: "1"}
		},
		Text: "id,at,tag\n1,4,x\n2,4,y\n1,5,a\n4,1,a\n",
		Want: "unchanged 1; skipped 1; 3 DUPLICATE_OBJECT tag; 5 DUPLICATE_OBJECT tag", Rows: []string{"1|5|a|1", "2|5|a|0", "3|5|c|0"},
	}, {
		Name:   "a rejected row is present under another spelling of its key",
		Schema: `create table t (mail text, n integer); create unique index i on t (lower(mail)); insert into t values ('Ada', 1), ('Ben', 1), ('Cy', 1)`,
		Mode:   etl.Sync, Columns: []etl.Column{{Name: "mail", Key: true}},
		Text: "mail,n\nADA,x\nBen,1\n",
		Want: "unchanged 1; removed 1; 2 INVALID_FIELD_VALUE n", Rows: []string{"Ada|1", "Ben|1"},
	}, {
		Name:   "a file of changes frees and takes unique values",
		Schema: `create table t (id bigint primary key, tag text unique); insert into t values (1, 'a'), (2, 'b')`,
		Mode:   etl.ByRow, Set: byRow,
		Text: "op,id,tag\nU,3,a\nD,1,\nU,3,a\nU,1,b\nD,2,\nU,1,b\nD,3,\nU,4,a\n",
		Want: "created 3; deleted 3; 2 DUPLICATE_OBJECT tag; 5 DUPLICATE_OBJECT tag", Rows: []string{"1|b", "4|a"},
	}, {
		Name:   "a file of changes deletes a parent before its child comes",
		Schema: `create table t (id bigint primary key, up bigint references t); insert into t values (1, null)`,
		Mode:   etl.ByRow, Set: byRow,
		Text: "op,id,up\nD,1,\nU,2,1\nU,1,\nU,3,1\nD,1,\n",
		Want: "created 2; deleted 1; 3 UNKNOWN_REFERENCE up; 6 CONSTRAINT_VIOLATION", Rows: []string{"1|", "3|1"},
	}, {
		Name:    "a constraint on a column that only new rows get",
		Schema:  `create table t (id bigint primary key, v text, code text unique check (code <> 'bad')); insert into t values (1, 'a', 'x'), (2, 'a', 'y')`,
		Columns: []etl.Column{{Name: "code", Write: etl.OnCreate}},
		Text:    "id,v,code\n1,b,y\n2,b,bad\n3,b,x\n3,b,z\n3,c,w\n",
		Want:    "created 1; updated 3; 4 DUPLICATE_OBJECT code", Rows: []string{"1|b|x", "2|b|y", "3|c|z"},
	}, {
		Name:    "a key that is stored as text in another spelling",
		Schema:  `create table t (id text primary key, v text); insert into t values ('007', 'old')`,
		Columns: []etl.Column{{Name: "id", Type: etl.Integer}},
		Text:    "id,v\n007,new\n", Fails: "declare its type as string", Rows: []string{"007|old"},
	}, {
		Name: "a look-up as the index matches, within the scope",
		Schema: `create table p (id bigint primary key, tenant text, mail text); create unique index m on p (tenant, lower(mail));
			insert into p values (1, 'a', 'Ada'), (2, 'b', 'Ada'), (3, 'a', 'Ben'); create table t (tenant text, p bigint)`,
		Mode: etl.Append, Columns: []etl.Column{{Name: "p", Lookup: etl.Lookup{Table: "p", By: "mail", Take: "id"}}},
		Set:  func(p *etl.Pipeline) { p.Scope = map[string]etl.Value{"tenant": "b"} },
		Text: "p\nADA\nBen\n", Want: "created 1; 3 UNKNOWN_REFERENCE p", Rows: []string{"b|2"},
	}})
}

func byRow(p *etl.Pipeline) {
	p.Operation = etl.Operations{From: "op", Values: map[string]etl.Mode{"U": etl.CreateOrUpdate, "D": etl.Delete}}
}

// numbered returns a file of the ids from 1 to n, each with the value 0, but for the lines that differ.
// The value is written long, so that the reader's buffer does not hold the whole file, and the engine sees that more is to come.
func numbered(n int, differ map[int]string) string {
	return Lines("id,v", n, func(i int) string {
		if line, ok := differ[i]; ok {
			return line
		}
		return fmt.Sprintf("%d,%0100d", i, 0)
	})
}

func largeSync(t *testing.T, db DB) {
	const n = 45_000
	db.Exec(t, "create table t (id bigint primary key, v integer check (v >= 0))")
	db.Load(t, etl.Append, numbered(n, nil))
	p := db.Pipeline(etl.Sync, numbered(3000, map[int]string{5: "5,1", 6: "6,x", 7: "7,-1", 8: "99999,0", 9: "1,2", 2999: "1,0"}))
	p.ChunkSize = 4 << 10
	p.MaxRemoved = etl.Percent(100)
	require.Equal(t, "created 1; updated 3; unchanged 2994; removed 42003; 7 INVALID_FIELD_VALUE v; 8 CONSTRAINT_VIOLATION", Summary(t, p))
	require.Equal(t, []string{"2998|1"}, db.Rows(t, "select count(*), sum(v) from t"))
	require.Equal(t, []string{"6", "7"}, db.Rows(t, "select id from t where id in (6, 7, 8, 9, 2999, 3001) order by 1"))
}

// repeatsAcrossBatches has batches so large that each is sifted while the one before it is written.
func repeatsAcrossBatches(t *testing.T, db DB) {
	const n, apart = 16_000, 2000
	db.Exec(t, "create table t (id bigint primary key, v integer)")
	db.Load(t, etl.Append, numbered(n, nil))
	differ := make(map[int]string)
	for i := 100; i < n-apart; i += 2 * apart {
		differ[i] = fmt.Sprint(i, ",1")
		differ[i+1] = fmt.Sprint(-i, ",1")
		differ[i+apart] = fmt.Sprint(i, ",0")
		differ[i+apart+1] = fmt.Sprint(-i, ",2")
	}
	p := db.Pipeline(etl.Sync, numbered(n, differ))
	p.ChunkSize = 150 << 10
	require.Equal(t, "created 4; updated 12; unchanged 15984; removed 12", Summary(t, p))
	require.Equal(t, []string{"15992|8"}, db.Rows(t, "select count(*), sum(v) from t"))
}

func largeReplace(t *testing.T, db DB) {
	const n = 25_000
	db.Exec(t, "create table t (id bigint primary key, v integer)")
	db.Load(t, etl.Append, numbered(n+10, nil))
	p := db.Pipeline(etl.Replace, numbered(n, map[int]string{
		5: "5,1", 6: "6,x", 7: "99999,1", 8: "1,0", 9: "2,1", 10: "5,0", 11: "12,1", 20_000: "3,0", 20_001: "4,1", 20_002: "5,2", 20_003: "99999,0",
	}))
	p.ChunkSize = 1200 << 10
	want := "created 24991; cleared 25010; 7 INVALID_FIELD_VALUE v"
	for _, line := range []int{8, 9, 10, 12, 20_000, 20_001, 20_002, 20_003} {
		want += fmt.Sprint("; ", line+1, " DATA_ALREADY_EXISTS id")
	}
	require.Equal(t, want, Summary(t, p))
	require.Equal(t, []string{"24991"}, db.Rows(t, "select count(*) from t"))
	require.Equal(t, []string{"5|1", "12|1", "99999|1"}, db.Rows(t, "select * from t where v <> 0 or id between 6 and 11 or id > 25000 order by 1"))
}

// Scattered returns a large file of the ids from 1 to n in no order, each with a long value.
func Scattered(n int) string {
	order := rand.New(rand.NewPCG(1, 2)).Perm(n)
	return Lines("id,v", n, func(row int) string { return fmt.Sprintf("%d,%0100d", order[row-1]+1, 0) })
}

// largeDelete has keys in no order, so that their rows go only at the end.
func largeDelete(t *testing.T, db DB) {
	const n = 30_000
	db.Exec(t, "create table t (id bigint primary key, v integer)")
	db.Load(t, etl.Append, numbered(n, nil))
	order := rand.New(rand.NewPCG(1, 2)).Perm(n)
	id := func(row int) string { return fmt.Sprint(order[row-1] + 1) }
	others := map[int]string{5: id(1), 6: "x", 7: "99999", 8: id(25_000), 20_000: id(2), 20_001: "99999", 20_002: id(19_999)}
	p := db.Pipeline(etl.Delete, Lines("id,v", n, func(row int) string { return fmt.Sprintf("%s,%0100d", cmp.Or(others[row], id(row)), 0) }))
	p.ChunkSize = 100 << 10
	const want = "deleted 29993; 6 NOT_FOUND id; 7 INVALID_FIELD_VALUE id; 8 NOT_FOUND id; " +
		"20001 NOT_FOUND id; 20002 NOT_FOUND id; 20003 NOT_FOUND id; 25001 NOT_FOUND id"
	dry := p
	dry.DryRun = true
	require.Equal(t, want, Summary(t, dry))
	require.Equal(t, []string{"30000"}, db.Rows(t, "select count(*) from t"))
	require.Equal(t, want, Summary(t, p))
	var left []string
	for row := range others {
		left = append(left, id(row))
	}
	require.ElementsMatch(t, left, db.Rows(t, "select id from t"))
}

func manyLookups(t *testing.T, db DB) {
	const n = 24_000
	parents := db.Pipeline(etl.Append, Lines("id,mail", n, func(i int) string { return fmt.Sprint(i, ",m", i) }), idColumn, etl.Column{Name: "mail", Unique: true})
	parents.Sink = db.Table("p")
	Summary(t, parents)
	db.Exec(t, "create table t (id bigint primary key, p bigint)")
	p := db.Pipeline(etl.Append, Lines("id,p", n+1, func(i int) string { return fmt.Sprint(i, ",m", i) }),
		etl.Column{Name: "p", Lookup: etl.Lookup{Table: "p", By: "mail", Take: "id"}})
	p.ChunkSize = 16 << 10
	require.Equal(t, "created 24000; 24002 UNKNOWN_REFERENCE p", Summary(t, p))
	require.Equal(t, []string{"24000"}, db.Rows(t, "select count(*) from t where id = p"))
}

func origins(t *testing.T, db DB) {
	db.Load(t, etl.Append, "Name,Price $,Price €\na,1,2\n")
	db.Load(t, etl.Append, "Name,Price €,Price $\nb,4,3\n")
	require.Equal(t, []string{"a|1|2", "b|3|4"}, db.Rows(t, "select * from t order by 1"))

	// A table of an earlier release learns them from its next file.
	db.Exec(t, "delete from flatfeed_state")
	db.Load(t, etl.Append, "Name,Price $,Price €\nc,5,6\n")
	db.Load(t, etl.Append, "Name,Price €\nd,8\n")
	require.Equal(t, []string{"c|5|6", "d||8"}, db.Rows(t, "select * from t where name > 'b' order by 1"))
}

type (
	// hidingSink hides the optional interfaces of a sink, and of its transactions.
	hidingSink struct{ etl.Sink }
	hidingTx   struct{ etl.Tx }
)

func (s hidingSink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := s.Sink.Begin(ctx, load)
	return hidingTx{tx}, err
}

func wrapped(t *testing.T, db DB) {
	p := db.Pipeline(etl.CreateOrUpdate, "id\n1\n1\n", idColumn)
	p.Sink = hidingSink{p.Sink}
	require.Equal(t, "created 1; unchanged 1", Summary(t, p))

	p = db.Pipeline(etl.Append, "id\n2\n")
	p.Sink = hidingSink{p.Sink}
	_, err := p.Run(t.Context())
	require.ErrorContains(t, err, "Unwrap")
}
