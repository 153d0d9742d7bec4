package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

var errNoDatabase = fmt.Errorf("%w: the connection to MySQL names no database", etl.ErrInvalid)

// pattern compiles an expression when it is first used.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const (
	quotedName = "`(?:[^`]|``)+`|" + `"(?:[^"]|"")+"`
	namePart   = "(" + quotedName + "|[^`\".][^.]*)"
)

var (
	nameForm         = pattern(`^(?:` + namePart + `\.)?` + namePart + `$`)
	quotedNames      = pattern(quotedName)
	triggerGrantForm = pattern(`^(GRANT|REVOKE) (?:.*, )?(?:TRIGGER|ALL PRIVILEGES)(?:, .*)? ON (\*|` + quotedName + `)\.(\*|` + quotedName + `) (?:TO|FROM) `)
	commentForm      = pattern(`flatfeed (\w{26})( from a header)?(?:; unfinished (\w{26}))?`)
)

func unquote(name string) string {
	if name == "" || (name[0] != '`' && name[0] != '"') {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], name[:1]+name[:1], name[:1])
}

// namesIn lists the columns that an expression of the catalog's reads.
func namesIn(expression string) (names []string) {
	for _, quoted := range quotedNames().FindAllString(expression, -1) {
		if name := unquote(quoted); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (s *session) Resolve(_ context.Context, name string) (id sqlsink.TableID, err error) {
	parts := nameForm().FindStringSubmatch(name)
	if parts == nil {
		return id, fmt.Errorf("%w: the table %q must be named as table or database.table, with a part that has a dot in backticks", etl.ErrInvalid, name)
	}
	id = sqlsink.TableID{Schema: cmp.Or(unquote(parts[1]), s.conn.server.database), Name: unquote(parts[2])}
	if id.Schema == "" {
		return id, errNoDatabase
	}
	if s.conn.server.foldsNames {
		id = sqlsink.TableID{Schema: strings.ToLower(id.Schema), Name: strings.ToLower(id.Name)}
	}
	return id, sqlsink.CheckName(id.Name)
}

// An entry is a table's row in the catalog.
type entry struct {
	// engine is "" for a view.
	engine, comment string
	// created is in seconds since 1970.
	created string

	// The rest is in the comment of a table that flatfeed has made.
	token      string
	fromHeader bool
	// unfinished is the token of a change whose load has not been seen to end. It is the table's own if the change made it.
	unfinished string
}

func (e *entry) identity() string { return cmp.Or(e.token, e.created) }

func (e *entry) kind() string {
	if e.engine == "" {
		return "a view"
	}
	return "a table of the engine " + e.engine
}

// isTable is the condition on the catalog's columns, which start with a prefix, that picks one table.
func isTable(prefix string, id sqlsink.TableID) string {
	return prefix + "table_schema = " + literal(id.Schema) + " AND " + prefix + "table_name = " + literal(id.Name)
}

// readEntry returns nil if there is no such table.
func readEntry(ctx context.Context, conn *connection, id sqlsink.TableID) (*entry, error) {
	rows, err := conn.texts(ctx, `SELECT engine, table_comment, FLOOR(UNIX_TIMESTAMP(create_time))
		FROM information_schema.tables WHERE `+isTable("", id))
	if len(rows) == 0 {
		return nil, err
	}
	row := rows[0]
	e := &entry{engine: row[0], comment: row[1], created: row[2]}
	if parts := commentForm().FindStringSubmatch(e.comment); parts != nil {
		e.token = parts[1]
		e.fromHeader = parts[2] != ""
		e.unfinished = parts[3]
	}
	return e, err
}

// find returns a table's entry, or nil, once what another load has left unfinished is settled.
func (s *session) find(ctx context.Context, id sqlsink.TableID) (*entry, error) {
	if standIn := s.standIn(id); standIn != nil {
		return &standIn.entry, nil
	}
	found, err := readEntry(ctx, s.conn, id)
	isOurs := slices.ContainsFunc(s.changes, func(c *change) bool { return c.id == id })
	if found == nil || found.unfinished == "" || isOurs || s.isBorrowed() || slices.Contains(s.tidied, id) {
		return found, err
	}
	s.tidied = append(s.tidied, id)
	if err := s.tidy(ctx, id); err != nil {
		return nil, err
	}
	return readEntry(ctx, s.conn, id)
}

func (s *session) Describe(ctx context.Context, name string) (sqlsink.Table, error) {
	id, err := s.Resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	t, err := s.describe(ctx, id)
	if t == nil {
		return nil, err
	}
	return t, nil
}

// A table is one as a session found it.
type table struct {
	session    *session
	entry      *entry
	schema     sqlsink.Schema
	attributes []*attribute
	// indexes are the unique ones, also those that the schema leaves out.
	indexes []*index
	// parents are the table's own foreign keys.
	parents []*foreignKey
	// bypassesKeys says that a dry run must check them in the server's place.
	bypassesKeys bool
	// needsUTC says that a TIMESTAMP of the table is read or written.
	needsUTC bool
}

// An index is a unique one.
type index struct {
	name string
	key  sqlsink.Key
}

func (t *table) Schema() *sqlsink.Schema { return &t.schema }

func (t *table) attribute(name string) *attribute {
	i := slices.IndexFunc(t.attributes, func(a *attribute) bool { return strings.EqualFold(a.name, name) })
	if i < 0 {
		return nil
	}
	return t.attributes[i]
}

func (s *session) describe(ctx context.Context, id sqlsink.TableID) (*table, error) {
	found, err := s.find(ctx, id)
	if found == nil {
		return nil, err
	}
	t := &table{session: s, entry: found, schema: sqlsink.Schema{ID: id, RowLock: updateLock}}
	t.schema.Table.FromHeader = found.fromHeader
	for _, read := range [...]func(context.Context) error{t.readColumns, t.readIndexes, t.readParents, t.readTriggers} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// The catalog does not list temporary tables, and MariaDB's spells defaults in its own way. SHOW has neither
// fault, but in MySQL it keeps a lock under which a second connection could not alter the table.
// So each has its use, and these queries give their results in the order that SHOW does.
const (
	columnsQuery = `SELECT column_name, column_type, collation_name, is_nullable, column_key, column_default, extra, privileges, column_comment
		FROM information_schema.columns WHERE %s ORDER BY ordinal_position`
	indexesQuery = `SELECT table_name, non_unique, index_name, seq_in_index, column_name, 0, 0, 0, 0, 0, 0, 0, 0, 0, expression
		FROM information_schema.statistics WHERE %s ORDER BY index_name, seq_in_index`
)

// catalogQuery returns the statement that lists a table's columns or indexes.
func (s *server) catalogQuery(show, query string, id sqlsink.TableID, standIn *change) string {
	switch {
	case standIn != nil:
		return show + standIn.standIn
	case s.isMariaDB():
		return show + id.SQL()
	}
	return fmt.Sprintf(query, isTable("", id))
}

func readAttributes(ctx context.Context, conn *connection, id sqlsink.TableID, standIn *change) (attributes []*attribute, err error) {
	err = conn.query(ctx, conn.server.catalogQuery("SHOW FULL COLUMNS FROM ", columnsQuery, id, standIn), func(raw []sql.RawBytes) {
		row := toStrings(raw)
		a := &attribute{name: row[0], typeName: row[1], collation: row[2], required: row[3] == "NO", comment: row[8]}
		a.counts = strings.Contains(row[6], "auto_increment")
		a.hasDefault = raw[5] != nil || a.counts
		a.generated = strings.Contains(row[6], " GENERATED")
		attributes = append(attributes, a)
	})
	return attributes, err
}

func (t *table) readColumns(ctx context.Context) (err error) {
	s := t.session
	if t.attributes, err = readAttributes(ctx, s.conn, t.schema.ID, s.standIn(t.schema.ID)); err != nil {
		return err
	}
	for _, a := range t.attributes {
		if a.repertoire, err = readRepertoire(ctx, s.conn, a.charset()); err != nil {
			return err
		}
		a.describe()
		if !a.generated {
			t.schema.Table.Columns = append(t.schema.Table.Columns, a.column)
		}
	}
	return nil
}

func (t *table) readIndexes(ctx context.Context) error {
	s := t.session
	rows, err := s.conn.texts(ctx, s.conn.server.catalogQuery("SHOW INDEX FROM ", indexesQuery, t.schema.ID, s.standIn(t.schema.ID)))
	for _, row := range rows {
		const nonUnique, name, position, column, expression = 1, 2, 3, 4, 14
		if row[nonUnique] != "0" {
			continue
		}
		if row[position] == "1" {
			t.indexes = append(t.indexes, &index{name: row[name], key: sqlsink.Key{Primary: row[name] == "PRIMARY"}})
		}
		key := &t.indexes[len(t.indexes)-1].key
		term := sqlsink.Term{Column: row[column]}
		names := []string{term.Column}
		if term.Column == "" {
			term.Expression = strings.NewReplacer(`\'`, `'`, `\\`, `\`).Replace(row[expression])
			names = namesIn(term.Expression)
		}
		key.Terms = append(key.Terms, term)
		key.Columns = append(key.Columns, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(key.Columns, name) })...)
	}
	for _, index := range t.indexes {
		t.schema.AddKey(&index.key)
	}
	return err
}

func (t *table) readTriggers(ctx context.Context) error {
	id := t.schema.ID
	found, err := t.session.Query(ctx, "SELECT 1 FROM information_schema.triggers WHERE event_object_schema = $1 AND event_object_table = $2", id.Schema, id.Name)
	t.schema.HasTriggers = len(found) > 0
	if err != nil || t.schema.HasTriggers || t.session.conn.server.isMariaDB() || t.session.standIn(id) != nil {
		return err
	}
	// MySQL shows them only to a user who has the right to make one. For any other there may be some.
	grants, err := t.session.conn.texts(ctx, "SHOW GRANTS")
	t.schema.HasTriggers = !hasTriggerRight(grants, id)
	return err
}

// hasTriggerRight reads what SHOW GRANTS gives, which unlike the catalog includes the rights of the user's roles.
func hasTriggerRight(grants [][]string, id sqlsink.TableID) (has bool) {
	likeToGlob := strings.NewReplacer(`\_`, "_", `\%`, "%", "_", "?", "%", "*")
	for _, grant := range grants {
		parts := triggerGrantForm().FindStringSubmatch(grant[0])
		if parts == nil {
			continue
		}
		const verb, database, table = 1, 2, 3
		isInDatabase, _ := path.Match(likeToGlob.Replace(unquote(parts[database])), id.Schema) // a bad pattern matches nothing
		if (isInDatabase && parts[table] == "*") || parts[database]+"."+parts[table] == id.SQL() {
			has = parts[verb] == "GRANT"
		}
	}
	return has
}
