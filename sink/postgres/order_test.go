package postgres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
)

func TestFileOrderWhereTheServerWouldNotKeepIt(t *testing.T) {
	dbtest.Cases(t, open, []dbtest.Case{{
		Name:   "a parent that comes after its child, by a column that is not the key",
		Schema: `create table t (id bigint primary key, code text unique, up text references t (code))`,
		Text:   "id,code,up\n1,a,b\n2,b,\n3,c,b\n",
		Want:   "created 2; 2 UNKNOWN_REFERENCE up",
		Rows:   []string{"2|b|", "3|c|b"},
	}, {
		Name:   "a key that an heir has",
		Schema: `create table t (id bigint primary key, v text); create table heir () inherits (t); insert into heir values (2, 'old')`,
		Mode:   etl.Append,
		Text:   "id,v\n1,a\n2,b\n",
		Want:   "created 1; 3 DATA_ALREADY_EXISTS id",
		Rows:   []string{"1|a", "2|old"},
	}})
}

// A sequence counts the trigger's calls, since it is not rolled back.
func TestRowsThatATriggerChangesAreNotWrittenOverAndOver(t *testing.T) {
	const rows = 200
	db := open(t)
	db.Exec(t, `create table t (id bigint primary key, v text); create sequence calls;
		create function f() returns trigger language plpgsql as $$ begin perform nextval('calls'); new.v = lower(new.v); return new; end $$;
		create trigger f before insert or update on t for each row execute function f()`)
	text := dbtest.Lines("id,v", rows, func(i int) string { return fmt.Sprintf("1,V%d", i) })
	require.Equal(t, "created 1; updated 199", db.Load(t, etl.CreateOrUpdate, text))
	var calls int
	require.NoError(t, db.SQL.QueryRow("select last_value from calls").Scan(&calls))
	require.LessOrEqual(t, calls, 2*rows)
}
