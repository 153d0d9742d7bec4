package postgres

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// maxName is the length in bytes past which PostgreSQL cuts a name.
const maxName = 63

// A name is a table's, as the user gave it. Each part is as written, and then as it may also be spelled.
type name struct{ schema, table [2]string }

var nameForm = sync.OnceValue(func() *regexp.Regexp {
	const part = `("(?:[^"]|"")+"|[^".][^.]*)`
	return regexp.MustCompile(`^(?:` + part + `\.)?` + part + `$`)
})

func parseName(text string) (n name, err error) {
	parts := nameForm().FindStringSubmatch(text)
	if parts == nil {
		return n, fmt.Errorf(`%w: the table %q must be named as table or schema.table, with a part that has a dot in double quotes`, etl.ErrInvalid, text)
	}
	spell := func(part string) [2]string {
		if !strings.HasPrefix(part, `"`) {
			return [2]string{part, strings.ToLower(part)}
		}
		part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		return [2]string{part, part}
	}
	n = name{spell(parts[1]), spell(parts[2])}
	if err := checkLength(n.table[0]); err != nil {
		return n, err
	}
	return n, sqlsink.CheckName(n.table[0])
}

func checkLength(name string) error {
	if len(name) > maxName {
		return fmt.Errorf("%w: the name %q is longer than the %d bytes that PostgreSQL keeps", etl.ErrInvalid, name, maxName)
	}
	return nil
}

// A place is where a table is, or would be made.
type place struct {
	id sqlsink.TableID
	// oid is "" if there is no table. Stamp changes with the table, its columns, constraints, indexes and triggers.
	oid, stamp string
}

// placeSQL reads the catalogs themselves, since to_regclass may go by what it saw before a lock was waited for.
const placeSQL = ` FROM (SELECT) one LEFT JOIN (SELECT c.oid, c.xmin, c.relhassubclass, c.relname::text, n.nspname::text
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relname = ANY (ARRAY[$3::text, $4::text]::name[])
			AND n.nspname = ANY (CASE WHEN $1::text = '' THEN current_schemas(true) ELSE ARRAY[$1::text, $2::text]::name[] END)
		ORDER BY c.relname <> $3::text, n.nspname <> $1::text, array_position(current_schemas(true), n.nspname) LIMIT 1) t ON true,
	LATERAL (SELECT coalesce(t.nspname, (SELECT nspname::text FROM pg_namespace WHERE nspname = $1::text::name),
		nullif($2::text, ''), current_schema()::text, '') AS schema, coalesce(t.relname, $3::text) AS name) p`

func (n name) args() [][]byte {
	return [][]byte{[]byte(n.schema[0]), []byte(n.schema[1]), []byte(n.table[0]), []byte(n.table[1])}
}

// locate finds the table. One with partitions is never taken to be as it was.
func (n name) locate(at *place) call {
	return call{reused: true, args: n.args(), sql: `SELECT p.schema, p.name, t.oid::text, concat_ws(' ', t.oid, t.xmin, current_user,
			CASE WHEN t.relhassubclass THEN clock_timestamp() END,
			ARRAY(SELECT concat(a.xmin, ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = a.atttypid)) FROM pg_attribute a WHERE attrelid = t.oid AND attnum > 0),
			ARRAY(SELECT xmin FROM pg_constraint WHERE conrelid = t.oid), ARRAY(SELECT xmin FROM pg_index WHERE indrelid = t.oid),
			ARRAY(SELECT xmin FROM pg_trigger WHERE tgrelid = t.oid))` + placeSQL,
		row: func(v [][]byte) {
			*at = place{sqlsink.TableID{Schema: string(v[0]), Name: string(v[1])}, string(v[2]), string(v[3])}
		}}
}
