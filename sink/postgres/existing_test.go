package postgres_test

import (
	"testing"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
)

func TestColumnTypes(t *testing.T) {
	var cases []dbtest.Case
	for _, c := range []struct{ setup, sqlType, good, stored, bad string }{
		{"", "smallint", "-32768", "-32768", "32768"},
		{"", "integer", "2147483647", "2147483647", "-2147483649"},
		{"", "real", "0.1", "0.1", "0.123456789"},
		{"", "numeric", "100000000.00001000000001", "100000000.00001000000001", "NaN"},
		{"", "numeric(9,5)", "-0.0002", "-0.00020", "0.000001"},
		{"", "money", "12.5", "$12.50", "1.234"},
		{"", "char(3)", "é", "é", "abcd"},
		{"", "name", "a", "a", "secret-secret-secret-secret-secret-secret-secret-secret-secret-secret"},
		{"", "timestamptz(0)", "2024-01-01 10:00:00", "2024-01-01 10:00:00+00", "2024-01-01 10:00:00.5"},
		{"", "time(0)", "9:30", "09:30:00", "09:30:00.5"},
		{"", "time", "9:30", "09:30:00", "09:30:00.1234567"},
		{"", "interval day", "P2D", "2 days", "1 day 2 hours"},
		{"", "uuid", "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "secret"},
		{"", "json", `"{""a"" :1}"`, `{"a" :1}`, "{secret"},
		{"", "jsonb", `"{""b"":"":"",""a"":1}"`, `{"a": 1, "b": ":"}`, `"{""a"":1,""a"":2}"`},
		{"", "jsonb", "1", "1", `"""\u0000"""`},
		{"", "inet", "10.0.0.0/8", "10.0.0.0/8", "secret"},
		{"", "bytea", `\x01FF`, `\x01ff`, `\xsecret`},
		{"", "bit(3)", "101", "101", "1011"},
		{"", "tsquery", "a&b", "'a' & 'b'", "secret secret"},
		{"", "integer[]", `"{1, 2}"`, "{1,2}", "{secret}"},
		{"", "varchar(2)[]", "{ab}", "{ab}", "{secret}"},
		{"", "numeric(3,1)[]", "{1}", "{1.0}", "{1.25}"},
		{"", "date[]", "{2024-01-01}", "{2024-01-01}", "{2024-01-01T10:00}"},
		{"", "real[]", "{0.5}", "{0.5}", "{0.123456789}"},
		{"", "time", "9:30 PM", "21:30:00", "09:30+02"},
		{"", "time", "24:00", "24:00:00", "2024-01-01 09:30"},
		{"", "timetz[]", `"{09:30+02,NULL}"`, "{09:30:00+02,NULL}", "{now}"},
		{"", "date[]", "{infinity}", "{infinity}", "{01/02/2024}"},
		{"", "timestamp[]", "{2024-01-01 10:00+02}", `{"2024-01-01 08:00:00"}`, "{now}"},
		{"", "daterange", `"[2024-01-01, 2024-01-31]"`, "[2024-01-01,2024-02-01)", `"[2024-01-01 10:00,)"`},
		{"", "tstzrange", `"[""2024-01-01 10:00:00+00"",)"`, `["2024-01-01 10:00:00+00",)`, `"[2024-01-01 10:00:00.1234567,)"`},
		{"", "money[]", "{1.5}", "{$1.50}", "{1.234}"},
		{"", "name[]", "{a}", "{a}", "{secret-secret-secret-secret-secret-secret-secret-secret-secret-secret}"},
		{"", "jsonb[]", "{1e2}", "{100}", `"{""{\""a\"":1,\""a\"":1}""}"`},
		{"create type pair as (n numeric(3,1), ok boolean);", "pair", `"(02,true)"`, "(2.0,t)", `"(1.25,true)"`},
		{"create type day as (d date);", "day", "(2024-01-01)", "(2024-01-01)", "(2024-01-01 10:00)"},
		{"create type at as (t timestamptz(0));", "at", "(2024-01-01 10:00+02)", `("2024-01-01 08:00:00+00")`, "(2024-01-01 10:00:00.5)"},
		{"create type mood as enum ('ok', 'sad');", "mood", "sad", "sad", "secret"},
		{"create type mood as enum ('ok', 'sad');", "mood[]", "{sad}", "{sad}", "{secret}"},
		{"create domain a as varchar(2); create domain b as a;", "b", "ab", "ab", "secret"},
		{"create domain a as numeric(3,1);", "a[]", "{1.5}", "{1.5}", "{1.25}"},
	} {
		cases = append(cases, dbtest.Case{
			Name: c.sqlType, Schema: c.setup + "set lc_monetary = 'C'; create table t (id bigint primary key, v " + c.sqlType + "); insert into t values (4), (5)",
			Text: "id,v\n1," + c.good + "\n2," + c.bad + "\n3,\n4," + c.good + "\n5," + c.good + "\n",
			Want: "created 2; updated 2; 3 INVALID_FIELD_VALUE v", Again: "unchanged 4; 3 INVALID_FIELD_VALUE v",
			Query: "select v::text from t order by id", Rows: []string{c.stored, "", c.stored, c.stored},
		})
	}
	dbtest.Cases(t, open, cases)
}

func TestExistingTables(t *testing.T) {
	const function = "create function f() returns trigger language plpgsql as $$ begin "
	dbtest.Cases(t, open, []dbtest.Case{{
		Name:    "an identity beside the declared key",
		Schema:  `create table t (id bigint generated always as identity primary key, mail text unique, n integer)`,
		Columns: []etl.Column{{Name: "mail", Key: true}},
		Text:    "mail,n\nb,1\na,1\nb,2\n",
		Want:    "created 2; updated 1", Rows: []string{"1|b|2", "2|a|1"},
	}, {
		Name:   "an identity that the file gives",
		Schema: `create table t (id bigint generated always as identity primary key, n integer)`,
		Text:   "id,n\n1,1\n7,1\n", Want: "created 2",
		Query: "insert into t (n) values (0) returning id", Rows: []string{"8"},
	}, {
		Name:   "a domain's check",
		Schema: `create domain d as integer not null check (value > 0); create table t (id bigint primary key, v d)`,
		Text:   "id,v\n1,1\n1,0\n1,2\n2,\n",
		Want:   "created 1; updated 1; 3 CONSTRAINT_VIOLATION; 5 MISSING_FIELD_VALUE v", Rows: []string{"1|2"},
	}, {
		Name:   "a check that cannot be worked out",
		Schema: `create table t (id bigint primary key, v text check (v::integer > 0)); insert into t values (1, '1')`,
		Mode:   etl.CreateOnly, Text: "id,v\n1,secret\n2,secret\n3,3\n",
		Want: "created 1; 2 DATA_ALREADY_EXISTS id; 3 CONSTRAINT_VIOLATION", Rows: []string{"1|1", "3|3"},
	}, {
		Name:   "deferred uniqueness goes by file order",
		Schema: `create table t (id bigint primary key deferrable initially deferred, v numeric unique deferrable initially deferred); insert into t values (1, 1), (2, 2)`,
		Text:   "id,v\n1,2\n2,3\n3,1\n4,2\n",
		Want:   "created 1; updated 1; 2 DUPLICATE_OBJECT v; 4 DUPLICATE_OBJECT v", Rows: []string{"1|1", "2|3", "4|2"},
	}, {
		Name:   "an exclusion",
		Schema: `create table t (id bigint primary key, span int4range, exclude using gist (span with &&))`,
		Text:   "id,span\n1,\"[1,5)\"\n2,\"[4,6)\"\n3,\"[5,6]\"\n",
		Want:   "created 2; 3 CONSTRAINT_VIOLATION", Rows: []string{"1|[1,5)", "3|[5,7)"},
	}, {
		Name: "partitions",
		Schema: `create table t (id bigint primary key, v text) partition by range (id); create table t1 partition of t for values from (0) to (10);
			create table t2 partition of t for values from (10) to (20); create unique index on t2 (v)`,
		Text: "id,v\n1,a\n11,a\n12,a\n99,secret\n1,b\n",
		Want: "created 2; updated 1; 4 DUPLICATE_OBJECT v; 5 CONSTRAINT_VIOLATION", Rows: []string{"1|b", "11|a"},
	}, {
		Name:   "a key whose values have several spellings",
		Schema: `create table t (id interval primary key, v text)`,
		Text:   "id,v\n1 day,a\n24 hours,b\nP2D,c\n2 days,c\n",
		Want:   "created 2; updated 1; unchanged 1", Query: "select id::text, v from t order by v", Rows: []string{"24:00:00|b", "2 days|c"},
	}, {
		Name: "a trigger refuses, skips and mends",
		Schema: `create table t (id bigint primary key, v text check (v = lower(v)));` + function + `
			if new.id = 2 then raise exception 'no %', new.v; elsif new.id = 3 then return null; elsif new.id = 4 then raise sqlstate 'ZZ001' using message = new.v; end if;
			new.v = lower(new.v); return new; end $$; create trigger f before insert on t for each row execute function f()`,
		Text: "id,v\n1,A\n2,secret\n3,secret\n4,secret\n1,a\n",
		Want: "created 1; unchanged 1; 3 CONSTRAINT_VIOLATION; 4 CONSTRAINT_VIOLATION; 5 CONSTRAINT_VIOLATION", Rows: []string{"1|a"},
	}, {
		Name: "a trigger fails on a row",
		Schema: `create table t (id bigint primary key, v text);` + function + `
			perform new.v::integer, (select generate_series(3, new.id)); return new; end $$; create trigger f before insert on t for each row execute function f()`,
		Text: "id,v\n1,1\n2,secret\n4,1\n",
		Want: "created 1; 3 CONSTRAINT_VIOLATION; 4 CONSTRAINT_VIOLATION", Rows: []string{"1|1"},
	}, {
		Name: "a trigger mends one key again and again",
		Schema: `create table t (id bigint primary key, v text);` + function + `
			new.v = lower(new.v); return new; end $$; create trigger f before insert or update on t for each row execute function f()`,
		Text: "id,v\n1,a\n1,a\n1,B\n1,B\n1,b\n",
		Want: "created 1; updated 2; unchanged 2", Rows: []string{"1|b"},
	}, {
		Name: "a trigger writes its row again",
		Schema: `create table t (id bigint primary key, v text, n integer default 0); insert into t values (1);` + function + `
			update t set n = n + 1 where id = new.id; return new; end $$; create trigger f after update of v on t for each row execute function f()`,
		Text: "id,v\n1,a\n1,b\n1,b\n1,c\n",
		Want: "updated 3; unchanged 1", Rows: []string{"1|c|3"},
	}, {
		Name: "a trigger changes another row",
		Schema: `create table t (id bigint primary key, main boolean); insert into t values (1, false), (2, true);` + function + `
			update t set main = false where id <> new.id; return new; end $$; create trigger f after update on t for each row when (new.main) execute function f()`,
		Text: "id,main\n1,true\n2,true\n",
		Want: "updated 2", Rows: []string{"1|false", "2|true"},
	}, {
		Name: "triggers fire in file order",
		Schema: `create table t (id bigint primary key, v text); insert into t values (1, 'a'), (2, 'a'); create table log (n serial, id bigint);` + function + `
			insert into log (id) values (new.id); return new; end $$; create trigger f after insert or update on t for each row execute function f()`,
		Text: "id,v\n2,b\n4,a\n1,a\n3,a\n1,b\n",
		Want: "created 2; updated 2; unchanged 1", Query: "select id from log order by n", Rows: []string{"2", "4", "3", "1"},
	}, {
		Name:   "a delete cascades within the table",
		Schema: `create table t (id bigint primary key, up bigint references t on delete cascade); insert into t values (1, null), (2, 1), (3, null)`,
		Mode:   etl.Delete, Text: "id\n1\n2\n",
		Want: "deleted 1; 3 NOT_FOUND id", Rows: []string{"3|"},
	}})
}
