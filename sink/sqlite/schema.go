package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

// ownKey names the key of a table that a load made. Such a key has no default,
// although SQLite would number the rows.
const ownKey = "CONSTRAINT flatfeed_key PRIMARY KEY"

// A schema is what a load needs to know of a table that exists. It never changes.
type schema struct {
	common     sqlsink.Schema
	affinities []affinity // by column
	// indexes are the unique ones. One with no name is the rowid.
	indexes []index
	// references are the foreign keys that lead from the table.
	references []*sqlsink.Link
	// firesTriggers says that a write may fire a trigger, if only of a table that it cascades to.
	firesTriggers bool
	// triggersRollBack says that one of the file's triggers may end the transaction.
	triggersRollBack bool
	// checksGeneratedTypes says that SQLite may refuse a generated value for its type.
	checksGeneratedTypes bool
	// hasExpressions says that the table has a CHECK, a generated column or an index that is not plain, any of which may refuse a row.
	hasExpressions bool
	// defersKeys says that some foreign key in the file is checked only at the commit.
	defersKeys bool
	// resolvesConflicts says that a constraint may replace or ignore a row in place of refusing it.
	resolvesConflicts bool
}

type index struct {
	sqlsink.Key
	name string
}

func inMain(name string) sqlsink.TableID { return sqlsink.TableID{Schema: "main", Name: name} }

// A memo is what a session has learned of the file while its schema had one version.
type memo struct {
	version    string
	schemas    map[string]*schema
	identities map[string]jobstore.Identity
	// passed has the checks that have passed while the file's data had one version.
	passed      map[string]bool
	dataVersion string
}

// refresh forgets all if the file's schema has changed.
func (s *session) refresh(ctx context.Context) error {
	version, err := jobstore.Text(ctx, s, "PRAGMA schema_version")
	if version != s.version || err != nil {
		s.memo = memo{version: version, schemas: make(map[string]*schema), identities: make(map[string]jobstore.Identity)}
	}
	return err
}

// schema returns nil if there is no such table. It must be called inside a transaction.
func (s *session) schema(ctx context.Context, name string) (*schema, error) {
	if err := s.refresh(ctx); err != nil {
		return nil, err
	}
	if t, known := s.schemas[name]; known {
		return t, nil
	}
	t, err := s.readSchema(ctx, name)
	if err == nil {
		s.schemas[name] = t
	}
	return t, err
}

func (s *session) readSchema(ctx context.Context, name string) (*schema, error) {
	found, err := s.Query(ctx, `SELECT t.name, t.sql, l.type, l.strict,
			EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = t.name COLLATE NOCASE),
			EXISTS (SELECT 1 FROM sqlite_schema WHERE sql LIKE '%INITIALLY%DEFERRED%'),
			EXISTS (SELECT 1 FROM sqlite_schema WHERE name = '`+jobstore.HeaderTables+`'),
			l.strict AND EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) WHERE hidden > 0),
			EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) WHERE hidden > 0)
				OR EXISTS (SELECT 1 FROM pragma_index_list(t.name) i, pragma_index_xinfo(i.name) x WHERE i.partial OR x.cid = -2)
		FROM sqlite_schema t, pragma_table_list(t.name) l WHERE t.name = $1 COLLATE NOCASE AND t.type IN ('table', 'view') AND l.schema = 'main'`, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	row := found[0]
	sql := row[1]
	if kind := row[2]; kind != "table" {
		return nil, fmt.Errorf("sqlite: %s is a %s, and rows load only into an ordinary table", sqlsink.Quote(name), strings.Replace(kind, "virtual", "virtual table", 1))
	}
	t := &schema{defersKeys: row[5] == "1", checksGeneratedTypes: row[7] == "1", hasExpressions: row[8] == "1", resolvesConflicts: resolvesConflicts(sql)}
	t.hasExpressions = t.hasExpressions || slices.ContainsFunc(sqliteconn.Tokens(sql), func(token sqliteconn.Token) bool { return token.Is("CHECK") })
	t.common = sqlsink.Schema{ID: inMain(row[0]), HasTriggers: row[4] == "1", Independent: true}
	if row[6] == "1" {
		mark, err := s.store().HeaderMark(ctx, row[0])
		if err != nil {
			return nil, err
		}
		t.common.Table.FromHeader = mark != "" && strings.Contains(sql, mark)
	}
	if err := s.readColumns(ctx, t, row[3] == "1", strings.Contains(sql, ownKey)); err != nil {
		return nil, err
	}
	if err := s.readIndexes(ctx, t); err != nil {
		return nil, err
	}
	if err := s.readLinks(ctx, t); err != nil || (!t.common.HasTriggers && len(t.common.Referrers) == 0) {
		return t, err
	}
	triggers, err := s.Query(ctx, "SELECT sql FROM sqlite_schema WHERE type = 'trigger'")
	t.firesTriggers = len(triggers) > 0
	t.triggersRollBack = slices.ContainsFunc(column(triggers, 0), func(sql string) bool { return aborting(sql) != sql })
	return t, err
}

// resolvesConflicts reports whether a table's text has an ON CONFLICT that does anything but abort.
func resolvesConflicts(sql string) bool {
	tokens := sqliteconn.Tokens(sql)
	for i := 2; i < len(tokens); i++ {
		if tokens[i-2].Is("ON") && tokens[i-1].Is("CONFLICT") && !tokens[i].Is("ABORT") {
			return true
		}
	}
	return false
}

func (s *session) readColumns(ctx context.Context, t *schema, strict, ownKey bool) error {
	// A key with no index of its own is the rowid, which numbers itself.
	rows, err := s.Query(ctx, `SELECT name, type, "notnull", upper(coalesce(dflt_value, 'NULL')) <> 'NULL',
			pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE origin = 'pk')
		FROM pragma_table_xinfo($1) WHERE hidden = 0 ORDER BY cid`, t.common.ID.Name)
	for _, row := range rows {
		isRowID := row[4] == "1"
		c := etl.TableColumn{Column: etl.Column{Name: row[0], Required: row[2] == "1"}, HasDefault: row[3] == "1" || (isRowID && !ownKey)}
		t.affinities = append(t.affinities, describeType(&c, row[1], strict))
		t.common.Table.Columns = append(t.common.Table.Columns, c)
		if isRowID {
			t.indexes = append(t.indexes, index{Key: sqlsink.Key{Primary: true, Columns: []string{c.Name}, Terms: []sqlsink.Term{{Column: c.Name}}}})
		}
	}
	return err
}

func (s *session) readIndexes(ctx context.Context, t *schema) error {
	rows, err := s.Query(ctx, `SELECT l.name, l.origin, x.name, x.coll, (SELECT sql FROM sqlite_schema WHERE name = l.name)
		FROM pragma_index_list($1) l, pragma_index_xinfo(l.name) x WHERE l."unique" AND x.key ORDER BY l.seq DESC, x.seqno`, t.common.ID.Name)
	for _, group := range groups(rows, 1) {
		expressions, predicate := parseIndex(group[0][4])
		ix := index{name: group[0][0], Key: sqlsink.Key{Primary: group[0][1] == "pk", Predicate: predicate}}
		for k, row := range group {
			term := sqlsink.Term{Column: row[2], Collate: " COLLATE " + sqlsink.Quote(row[3]), Loose: !strings.EqualFold(row[3], "BINARY")}
			read := []string{term.Column}
			if term.Column == "" && k < len(expressions) {
				term.Expression = expressions[k]
				read = t.columnsIn(term.Expression)
			}
			ix.Terms = append(ix.Terms, term)
			for _, name := range read {
				if !slices.Contains(ix.Columns, name) {
					ix.Columns = append(ix.Columns, name)
				}
			}
		}
		t.indexes = append(t.indexes, ix)
	}
	for i := range t.indexes {
		t.common.AddKey(&t.indexes[i].Key)
	}
	return err
}

// parseIndex returns the terms of a CREATE INDEX, without their order, and its condition.
func parseIndex(sql string) (terms []string, predicate string) {
	tokens := sqliteconn.Tokens(sql)
	depth := 0
	first := 0
	for i, token := range tokens {
		switch {
		case token.Is("("):
			depth++
			if depth == 1 {
				first = i + 1
			}
		case depth == 1 && (token.Is(",") || token.Is(")")):
			last := i - 1
			if tokens[last].Is("ASC") || tokens[last].Is("DESC") {
				last--
			}
			terms = append(terms, sql[tokens[first].Start:tokens[last].End])
			first = i + 1
		case depth == 0 && token.Is("WHERE"):
			return terms, unqualified(sql, tokens[i+1:])
		}
		if token.Is(")") {
			depth--
		}
	}
	return terms, ""
}

// unqualified returns the text of a condition without the table's name before its columns.
func unqualified(sql string, tokens []sqliteconn.Token) string {
	var text strings.Builder
	done := tokens[0].Start
	for i := 1; i < len(tokens); i++ {
		name := tokens[i-1]
		if first := name.Text[0]; tokens[i].Is(".") && (first >= 'A' || first == '"') && i+1 < len(tokens) && !strings.ContainsAny(tokens[i+1].Text[:1], "0123456789") {
			text.WriteString(sql[done:name.Start])
			done = tokens[i].End
		}
	}
	return text.String() + sql[done:tokens[len(tokens)-1].End]
}

// columnsIn returns the columns that an expression reads.
func (t *schema) columnsIn(expression string) (names []string) {
	tokens := sqliteconn.Tokens(expression)
	for i, token := range tokens {
		isCalled := i+1 < len(tokens) && tokens[i+1].Is("(")
		for _, c := range t.common.Table.Columns {
			if strings.EqualFold(c.Name, token.Name()) && !isCalled {
				names = append(names, c.Name)
			}
		}
	}
	return names
}

func (s *session) readLinks(ctx context.Context, t *schema) error {
	table := &t.common.Table
	name := t.common.ID.Name
	// SQLite numbers a table's foreign keys from the last, and one that names no column is to the parent's key.
	rows, err := s.Query(ctx, `SELECT c.name, f.id, coalesce(p.name, f."table"), f."from",
			coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1)),
			EXISTS (SELECT 1 FROM pragma_table_info(c.name) WHERE pk = 1 AND name = f."from"
				UNION ALL SELECT 1 FROM pragma_index_list(c.name) l, pragma_index_info(l.name) x WHERE x.seqno = 0 AND x.name = f."from"),
			f.on_update NOT IN ('NO ACTION', 'RESTRICT') OR f.on_delete NOT IN ('NO ACTION', 'RESTRICT')
		FROM sqlite_schema c JOIN pragma_foreign_key_list(c.name) f
		LEFT JOIN sqlite_schema p ON p.type = 'table' AND p.name = f."table" COLLATE NOCASE
		WHERE c.type = 'table' AND $1 IN (c.name, p.name) ORDER BY c.name, f.id DESC, f.seq`, name)
	for _, group := range groups(rows, 2) {
		child := group[0][0]
		parent := group[0][2]
		link := &sqlsink.Link{
			Child: inMain(child).SQL(), ChildColumns: column(group, 3), Parent: inMain(parent).SQL(), ParentColumns: column(group, 4),
			Own: child == parent, Indexed: slices.Contains(column(group, 5), "1"), Cascades: group[0][6] == "1",
		}
		if parent == name {
			t.common.Referrers = append(t.common.Referrers, link)
		}
		if child == name {
			t.references = append(t.references, link)
			if i := table.Index(link.ChildColumns[0]); i >= 0 && len(group) == 1 {
				table.Columns[i].References = parent + "." + link.ParentColumns[0]
			}
		}
	}
	slices.SortStableFunc(t.references, func(a, b *sqlsink.Link) int { return table.Index(a.ChildColumns[0]) - table.Index(b.ChildColumns[0]) })
	return err
}

// groups cuts rows wherever one of their first columns changes.
func groups(rows [][]string, columns int) (all [][][]string) {
	for i, row := range rows {
		if i == 0 || !slices.Equal(row[:columns], rows[i-1][:columns]) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], row)
	}
	return all
}

func column(rows [][]string, i int) (values []string) {
	for _, row := range rows {
		values = append(values, row[i])
	}
	return values
}
