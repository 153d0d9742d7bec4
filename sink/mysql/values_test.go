package mysql_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
)

// A typeCase is a column's type, with values as they are sent and as they must be stored.
type typeCase struct {
	column string
	// read is how the stored value is read, if not as concat(v).
	read  string
	taken [][2]string
	// refused must each be one reject.
	refused []string
	// only names the one server that has the type.
	only  string
	noKey bool
}

func same(values ...string) (pairs [][2]string) {
	for _, v := range values {
		pairs = append(pairs, [2]string{v, v})
	}
	return pairs
}

func typeCases() []typeCase {
	const awkward = "a'b\\c\"d\te\nf\r\\N $1 😀"
	return []typeCase{
		{column: "tinyint unsigned", taken: same("0", "255"), refused: []string{"-1", "256", "1.5"}},
		{column: "mediumint", taken: same("-8388608", "8388607"), refused: []string{"8388608"}},
		{column: "int(5) zerofill", taken: [][2]string{{"7", "00007"}, {"4294967295", "4294967295"}}, refused: []string{"4294967296"}},
		{column: "bigint", taken: same("9223372036854775807", "9223372036854775806", "-9223372036854775808")},
		{column: "bigint unsigned", taken: same("18446744073709551615", "18446744073709551614"), refused: []string{"18446744073709551616", "-1"}},
		{column: "boolean", taken: [][2]string{{"yes", "1"}, {"false", "0"}}, refused: []string{"2"}},
		{column: "bit(1)", read: "v + 0", taken: [][2]string{{"true", "1"}, {"0", "0"}}},
		{column: "bit(9)", read: "v + 0", taken: same("0", "49", "511"), refused: []string{"512"}},
		{column: "bit(64)", read: "v + 0", taken: same("1", "18446744073709551615")},
		{column: "year", taken: same("1901", "2155"), refused: []string{"69", "0", "2156"}},
		{column: "decimal(30,2)", taken: [][2]string{{"100", "100.00"}, {"-0.5", "-0.50"}, {"1234567890123456789012.01", "1234567890123456789012.01"}, {"1234567890123456789012.02", "1234567890123456789012.02"}}, refused: []string{"1.234"}},
		{column: "decimal(4,1) unsigned zerofill", taken: [][2]string{{"1", "001.0"}, {"0", "000.0"}}, refused: []string{"-1", "1000"}},
		{column: "float", read: "concat(cast(v as double))", taken: [][2]string{{"0.1", "0.10000000149011612"}, {"16777216", "16777216"}}, refused: []string{"16777217", "1e39"}},
		{column: "double", taken: same("0.30000000000000004", "1e21", "-1.2345678901234568e-300", "5e-324")},
		{column: "double(6,2)", taken: [][2]string{{"1.1", "1.10"}, {"-9999.99", "-9999.99"}}, refused: []string{"1.234", "10000"}, noKey: true},
		{column: "date", taken: same("0001-01-01", "9999-12-31"), refused: []string{"0000-00-00", "2023-02-29"}},
		{column: "datetime", taken: [][2]string{{"2024-03-31T02:30:00+02:00", "2024-03-31 00:30:00"}, {"2024-01-01", "2024-01-01 00:00:00"}}, refused: []string{"2024-01-01 00:00:00.5"}},
		{column: "datetime(3)", taken: same("2024-01-01 23:59:59.999", "2024-01-01 23:59:59.000"), refused: []string{"2024-01-01 23:59:59.9999"}},
		{column: "timestamp", taken: same("1970-01-01 00:00:01", "2038-01-19 03:14:07"), refused: []string{"1969-12-31 23:59:59", "2200-01-01 00:00:00"}},
		{column: "time(1)", taken: [][2]string{{"9:05", "09:05:00.0"}, {"-838:59:58.5", "-838:59:58.5"}}, refused: []string{"839:00:00", "12", "01:00:00.25"}},
		{column: "char(3)", taken: same("abc", " a"), refused: []string{"a ", "abcd"}},
		{column: "varchar(40)", taken: same(awkward, "NULL", `\`), refused: []string{"a" + strings.Repeat(" ", 40)}},
		{column: "varchar(9) character set utf8mb3", taken: same("é€", "?"), refused: []string{"😀"}},
		{column: "varchar(9) character set latin1", taken: same("é€", "?"), refused: []string{"ő"}},
		{column: "varchar(9) character set cp1251", taken: same("да", "?"), refused: []string{"é"}},
		{column: "varchar(9) character set utf16", taken: same("😀", "é")},
		{column: "tinytext", taken: same(strings.Repeat("é", 127), "a"), refused: []string{strings.Repeat("é", 128), "a" + strings.Repeat(" ", 255)}, noKey: true},
		{column: "varbinary(4)", read: "hex(v)", taken: [][2]string{{"éa", "C3A961"}, {"A", "41"}, {"a", "61"}}, refused: []string{"ééa"}},
		{column: "binary(2)", read: "hex(v)", taken: [][2]string{{"0x00Ff", "00FF"}, {"61-20", "6120"}}, refused: []string{"61", "zzzz"}},
		{column: `enum('2','1','it''s','a\\b','é, ü')`, taken: same("1", "2", "it's", `a\b`, "é, ü"), refused: []string{"3", "IT'S", "x"}},
		{column: "enum('a','b😀')", taken: same("a"), refused: []string{"b😀", "b😎", "b?"}},
		{column: "set('a','b','c')", taken: [][2]string{{"c,a", "a,c"}, {"b", "b"}}, refused: []string{"a,d", "1", "A"}},
		{column: "json", only: "MySQL", noKey: true,
			taken:   [][2]string{{`{"b":1.50,"aa":[18446744073709551615,"é\n<"]}`, `{"b": 1.5, "aa": [18446744073709551615, "é\n<"]}`}, {"1e2", "100.0"}, {"null", "null"}},
			refused: []string{"{", `{"a":1,"a":2}`, "0.9999999999999999", "18446744073709551616", "1.00000000000000000000000e-400", `"\ud800"`}},
		{column: "json", only: "MariaDB", noKey: true, taken: same(`{"b":1.50}`, "0.9999999999999999"), refused: []string{"{"}},
		{column: "uuid", only: "MariaDB", taken: [][2]string{{"123E4567E89B12D3A456426614174000", "123e4567-e89b-12d3-a456-426614174000"}}, refused: []string{"123"}},
		{column: "inet6", only: "MariaDB", taken: [][2]string{{"2001:0DB8::0001", "2001:db8::1"}, {"::1", "::1"}}, refused: []string{"x"}},
		{column: "point", refused: []string{"POINT(1 2)"}, noKey: true},
	}
}

// file returns a row for each value, with ids from 1.
func file(values []string) string {
	var text strings.Builder
	text.WriteString("id,v\n")
	for i, v := range values {
		fmt.Fprintf(&text, "%d,\"%s\"\n", i+1, strings.ReplaceAll(v, `"`, `""`))
	}
	return text.String()
}

// TestValues sends each value in a new row, in an update and as a key, since each travels in its own way.
func TestValues(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		for _, c := range typeCases() {
			if c.only == "" || c.only == s.name {
				t.Run(c.column, func(t *testing.T) { c.run(t, db.DB) })
			}
		}
	})
}

func (c typeCase) run(t *testing.T, db dbtest.DB) {
	var sent, stored []string
	for _, pair := range c.taken {
		sent = append(sent, pair[0])
		stored = append(stored, pair[1])
	}
	rejects := ""
	for i := range c.refused {
		rejects += fmt.Sprintf("; %d INVALID_FIELD_VALUE v", len(sent)+strings.Count(strings.Join(sent, ""), "\n")+strings.Count(strings.Join(sent, ""), "\r")+i+2)
	}
	read := "concat(v)"
	if c.read != "" {
		read = c.read
	}
	check := func(mode etl.Mode, outcome string) {
		t.Helper()
		want := strings.TrimPrefix(strings.TrimPrefix(outcome+" "+strconv.Itoa(len(sent))+rejects, outcome+" 0"), "; ")
		require.Equal(t, want, db.Load(t, mode, file(append(sent, c.refused...))))
		assert.Equal(t, stored, db.Rows(t, "select "+read+" from t where v is not null order by id"))
	}
	db.Exec(t, "drop table if exists t; create table t (id int primary key, v "+c.column+" null)")
	check(etl.Append, "created")
	check(etl.CreateOrUpdate, "unchanged")
	db.Exec(t, "update t set v = null")
	check(etl.CreateOrUpdate, "updated")
	if len(sent) > 0 {
		c.runMany(t, db, sent, stored, read)
	}
	if c.noKey {
		return
	}
	db.Exec(t, "drop table t; create table t (id int, v "+c.column+" primary key)")
	require.Equal(t, "created "+strconv.Itoa(len(sent)), db.Load(t, etl.Append, file(sent)))
	assert.Equal(t, stored, db.Rows(t, "select "+read+" from t order by id"))
	require.Equal(t, "unchanged "+strconv.Itoa(len(sent)), db.Load(t, etl.UpdateOnly, file(sent)))
	require.Equal(t, "deleted "+strconv.Itoa(len(sent)), db.Load(t, etl.Delete, file(sent)))
}

func TestExistingTables(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		cases := []dbtest.Case{{
			Name:   "the table's collation decides which keys are the same",
			Schema: `create table t (k varchar(9) collate utf8mb4_general_ci primary key, n int); insert into t values ('ada', 1)`,
			Text:   "k,n\nADA,2\nÉve,1\n\"eve \",2\nbob,1\nbob,1\n",
			Want:   "created 2; updated 2; unchanged 1",
			Rows:   []string{"ADA|2", "bob|1", "eve |2"},
		}, {
			Name:   "a deletion finds a key that the file has just spelled otherwise",
			Schema: `create table t (k varchar(9) character set latin1 primary key); insert into t values ('ada'), ('bob')`,
			Mode:   etl.Delete, Text: "k\nADA\nAda\n",
			Want: "deleted 1; 3 NOT_FOUND k", Rows: []string{"bob"},
		}, {
			Name:   "an index on a prefix",
			Schema: `create table t (k longtext not null, n int, unique (k(3))); insert into t values ('abcd', 1)`,
			Text:   "k,n\nabcd,2\nabce,3\nx,4\n", Columns: []etl.Column{{Name: "k", Key: true}},
			Want: "created 1; updated 1; 3 DUPLICATE_OBJECT k", Rows: []string{"abcd|2", "x|4"},
		}, {
			Name:   "AUTO_INCREMENT counts in file order",
			Schema: `create table t (id int auto_increment primary key, v char(1) unique)`,
			Mode:   etl.Append, Text: "v\nc\nb\na\n",
			Want: "created 3", Query: "select v from t order by id", Rows: []string{"c", "b", "a"},
		}, {
			Name:   "zero is an id like any other",
			Schema: `create table t (id int auto_increment primary key)`,
			Text:   "id\n0\n5\n", Want: "created 2", Again: "unchanged 2", Rows: []string{"0", "5"},
		}, {
			Name:   "a default is in the session's own zone",
			Schema: `create table t (id int primary key, made datetime default current_timestamp)`,
			Text:   "id\n1\n", Want: "created 1",
			Query: "select timestampdiff(hour, utc_timestamp(), made) from t", Rows: []string{"5"},
		}, {
			Name:    "a cell that is kept stays exact",
			Schema:  `create table t (id int primary key, f float, b bit(8), n int); insert into t values (1, 16777216, 49, 0), (2, 1, 1, 0), (3, 1, 1, 0)`,
			Columns: []etl.Column{{Name: "f", KeepIfEmpty: true}, {Name: "b", KeepIfEmpty: true}},
			Text:    "id,f,b,n\n1,,,1\n2,2,,1\n3,3,,1\n", Want: "updated 3",
			Query: "select cast(f as double), b + 0 from t order by id", Rows: []string{"16777216|49", "2|1", "3|1"},
		}, {
			Name:   "partitions",
			Schema: `create table t (id int primary key, n int) partition by range (id) (partition a values less than (10), partition b values less than (20))`,
			Text:   "id,n\n1,1\n25,1\n15,1\n1,2\n15,2\n",
			Want:   "created 2; updated 2; 3 CONSTRAINT_VIOLATION", Rows: []string{"1|2", "15|2"},
		}, {
			Name: "triggers fire once for each change, in file order",
			Schema: `create table t (id int primary key, v varchar(9)); create table log (n int auto_increment primary key, what varchar(20));
				insert into t values (3, 'a'), (4, 'a');
				create trigger i before insert on t for each row begin
					if new.v = 'secret' then signal sqlstate '45000' set message_text = new.v; end if;
					set new.v = upper(new.v); insert into log (what) values (concat('i', new.id)); end;
				create trigger u after update on t for each row begin
					if new.v = 'secret' then signal sqlstate 'HY000' set message_text = new.v, mysql_errno = 5001; end if;
					insert into log (what) values (concat('u', new.id)); end`,
			Text:  "id,v\n4,b\n2,x\n3,b\n1,secret\n3,secret\n2,X\n2,x\n",
			Want:  "created 1; updated 3; unchanged 1; 5 CONSTRAINT_VIOLATION; 6 CONSTRAINT_VIOLATION",
			Query: "select what from log order by n", Rows: []string{"u4", "i2", "u3", "u2"},
		}, {
			Name:   "a generated column that cannot take the row",
			Schema: `create table t (id int primary key, n int, small tinyint as (n) stored)`,
			Text:   "id,n\n1,1\n2,300\n", Want: "created 1; 3 CONSTRAINT_VIOLATION", Rows: []string{"1|1|1"},
		}, {
			Name:   "unique values change hands in file order",
			Schema: `create table t (id int primary key, u int unique); insert into t values (1, 1), (2, 2), (3, 3), (4, 4)`,
			Text:   "id,u\n2,1\n1,9\n4,8\n3,4\n",
			Want:   "updated 3; 2 DUPLICATE_OBJECT u", Rows: []string{"1|9", "2|2", "3|4", "4|8"},
		}, {
			Name: "a refused row has the later ones looked up, under the index's collation",
			Schema: `create table p (id int primary key); insert into p values (1);
				create table t (k varchar(9) collate utf8mb4_general_ci primary key, u varchar(9) collate utf8mb4_general_ci unique, p int, foreign key (p) references p (id))`,
			Text: "k,u,p\nz,z,9\na,x,1\nA,y,1\nb,x,1\nc,Y,1\nd,X,9\nB,w,1\ne,X,1\n",
			Want: "created 3; updated 2; 2 UNKNOWN_REFERENCE p; 6 DUPLICATE_OBJECT u; 7 UNKNOWN_REFERENCE p",
			Rows: []string{"A|y|1", "B|w|1", "e|X|1"},
		}, {
			Name: "a chain deeper than InnoDB cascades is cleared",
			Schema: `create table t (id int primary key, up int, foreign key (up) references t (id) on delete cascade); insert into t values (0, null)` +
				strings.Repeat(`; insert into t select max(id) + 1, max(id) from t`, 20),
			Mode: etl.Replace, Text: "id,up\n1,\n", Want: "created 1; cleared 21", Rows: []string{"1|"},
		}}
		cases = append(cases, dbtest.Case{
			Name:   "keys that differ only past what the server sorts by default",
			Schema: `create table t (k varchar(700) collate utf8mb4_general_ci primary key, n int); insert into t values (concat(repeat('x', 690), 'a'), 0)`,
			Text:   strings.ReplaceAll("k,n\n_a,1\n_b,1\n_a,0\n", "_", strings.Repeat("x", 690)),
			Want:   "created 1; updated 2", Query: "select n from t order by k", Rows: []string{"0", "1"},
		}, dbtest.Case{
			Name:   "an invisible column",
			Schema: `create table t (id int primary key, n int, hidden int /*!80023 invisible */ /*M! invisible */)`,
			Text:   "id,n,hidden\n1,1,1\n2,2,2\n1,1,3\n", Want: "created 2; updated 1",
			Query: "select hidden from t order by id", Rows: []string{"3", "2"},
		}, dbtest.Case{
			Name: "a deletion that cascades back by way of another table",
			Schema: `create table t (id int primary key, c int); create table c (id int primary key, t int, foreign key (t) references t (id) on delete cascade);
				alter table t add foreign key (c) references c (id) on delete cascade;
				insert into t values (1, null); insert into c values (1, 1); insert into t values (2, 1), (3, null)`,
			Mode: etl.Delete, Text: "id\n1\n2\n3\n", Want: "deleted 2; 3 NOT_FOUND id", Query: "select count(*) from t", Rows: []string{"0"},
		})
		if s.isMariaDB() {
			for _, schema := range []string{
				"(id int primary key, v varchar(9) unique) with system versioning",
				"(id int primary key, v longtext unique)",
				"(id int primary key, v varchar(9) collate uca1400_ai_ci unique, w varchar(9) compressed)",
			} {
				cases = append(cases, dbtest.Case{
					Name:   schema,
					Schema: "create table t " + schema + "; insert into t (id, v) values (1, 'a'), (2, 'b'), (4, 'd')",
					Mode:   etl.Sync, Text: "id,v\n1,x\n2,y\n3,x\n5,a\n",
					Want: "created 1; updated 2; removed 1; 4 DUPLICATE_OBJECT v", Query: "select id, v from t order by id", Rows: []string{"1|x", "2|y", "5|a"},
				})
			}
		} else {
			cases = append(cases, dbtest.Case{
				Name:    "a key on lower()",
				Schema:  `create table t (mail varchar(20) collate utf8mb4_0900_bin, n int, unique ((lower(mail)))); insert into t values ('Ada', 1), ('x', 1)`,
				Columns: []etl.Column{{Name: "mail", Key: true}},
				Text:    "mail,n\nADA,2\nbob,1\nBOB,2\n",
				Want:    "created 1; updated 2", Rows: []string{"ADA|2", "BOB|2", "x|1"},
			})
		}
		dbtest.Cases(t, s.open, cases)
	})
}

// runMany sends so many rows that they go by LOAD DATA, where the server allows it.
func (c typeCase) runMany(t *testing.T, db dbtest.DB, sent, stored []string, read string) {
	const times = 20
	db.Exec(t, "delete from t")
	require.Equal(t, "created "+strconv.Itoa(times*len(sent)), db.Load(t, etl.Append, file(slices.Repeat(sent, times))))
	assert.Equal(t, slices.Repeat(stored, times), db.Rows(t, "select "+read+" from t order by id"))
}

func TestNewTables(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		key := etl.Column{Name: "k", Key: true}
		text := "k\na\nA\ná\n\"a \"\n\"a" + strings.Repeat(" ", 768) + "\"\n" + strings.Repeat("😀", 768) + "\n"
		require.Equal(t, "created 5; 6 INVALID_FIELD_VALUE k", db.Load(t, etl.Append, text, key), "keys compare exactly, and none is cut")
		require.Equal(t, "unchanged 5; 6 INVALID_FIELD_VALUE k", db.Load(t, etl.CreateOrUpdate, text, key))

		db.Exec(t, `drop table t; create table p (id smallint unsigned primary key, code char(2) character set latin1 unique); insert into p values (7, 'BE')`)
		columns := []etl.Column{{Name: "id", Type: etl.Integer, References: "p.id"}, {Name: "code", References: "p.code"}}
		require.Equal(t, "created 1; 3 UNKNOWN_REFERENCE id; 4 INVALID_FIELD_VALUE code",
			db.Load(t, etl.Append, "id,code\n7,BE\n8,BE\n7,ő\n", columns...), "a child takes its parent's type")

		db.Exec(t, "drop table t")
		columns = []etl.Column{{Name: "huge", Type: etl.Decimal, Precision: 80, Scale: 40}}
		for i := range 80 {
			columns = append(columns, etl.Column{Name: "c" + strconv.Itoa(i), MaxLength: 50 + 250*(i%2)})
		}
		huge := "0." + strings.Repeat("1", 40)
		require.Equal(t, "created 1", db.Load(t, etl.Append, "huge\n"+huge+"\n", columns...), "more than a row of varchars holds")
		require.Equal(t, []string{huge}, db.Rows(t, "select huge from t"))
	})
}
