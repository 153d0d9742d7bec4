package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// ownKey names the key of a table that a load made. Such a key has no default,
// although SQLite would number the rows.
const ownKey = "CONSTRAINT flatfeed_key PRIMARY KEY"

// A schema is what a load needs to know of a table that exists. It never changes.
type schema struct {
	etl.Table
	name       string
	affinities []affinity // by column
	indexes    []index
	// references lead from the table, and referrers to it.
	references, referrers []sqltable.Link
	// triggers says that writing a row may do anything else as well.
	triggers bool
	// setsOff says that it may fire a trigger, if only of a table that a change cascades to, and rollsBack that one of the file's may end the transaction.
	setsOff, rollsBack bool
	// mistypes says that SQLite may refuse a generated value for its type.
	mistypes bool
	// deferred says that some foreign key in the file is checked only at the commit.
	deferred bool
	// resolves says that a constraint may replace or ignore a row in place of refusing it.
	resolves bool
}

// An index is a unique one.
type index struct {
	name string
	// columns has "" for an expression.
	columns, collations []string
	// blamed are the columns that a reject names.
	blamed  []string
	partial bool
}

func (t *schema) sql() string { return "main." + sqltable.Quote(t.name) }

// schema returns nil if there is no such table. It must be called inside a transaction.
func (s *session) schema(ctx context.Context, name string) (*schema, error) {
	version, err := sqltable.Text(ctx, s, "SELECT schema_version FROM pragma_schema_version")
	if err != nil {
		return nil, err
	}
	if version != s.version {
		clear(s.schemas)
		s.version = version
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
	found, err := s.rows(ctx, 8, `SELECT t.name, t.sql, l.type, l.strict,
			EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = t.name COLLATE NOCASE),
			EXISTS (SELECT 1 FROM sqlite_schema WHERE sql LIKE '%INITIALLY%DEFERRED%'),
			EXISTS (SELECT 1 FROM sqlite_schema WHERE name = '`+sqltable.HeaderTables+`'),
			l.strict AND EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) WHERE hidden > 0)
		FROM sqlite_schema t, pragma_table_list(t.name) l WHERE t.name = $1 COLLATE NOCASE AND t.type IN ('table', 'view')`, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	row := found[0]
	sql := row[1]
	kind := row[2]
	if kind != "table" {
		return nil, fmt.Errorf("sqlite: %s is a %s, and rows load only into an ordinary table", sqltable.Quote(name), strings.Replace(kind, "virtual", "virtual table", 1))
	}
	t := &schema{name: row[0], triggers: row[4] == "1", deferred: row[5] == "1", mistypes: row[7] == "1", resolves: strings.Contains(strings.ToUpper(sql), "CONFLICT")}
	if row[6] == "1" {
		mark, err := sqltable.HeaderMark(ctx, s.books(""), t.name)
		if err != nil {
			return nil, err
		}
		t.FromHeader = mark != "" && strings.Contains(sql, mark)
	}
	if err := s.readColumns(ctx, t, row[3] == "1", strings.Contains(sql, ownKey)); err != nil {
		return nil, err
	}
	if err := s.readIndexes(ctx, t); err != nil {
		return nil, err
	}
	if err := s.readLinks(ctx, t); err != nil || (!t.triggers && len(t.referrers) == 0) {
		return t, err
	}
	triggers, err := s.rows(ctx, 1, "SELECT sql FROM sqlite_schema WHERE type = 'trigger'")
	t.setsOff = len(triggers) > 0
	t.rollsBack = slices.ContainsFunc(column(triggers, 0), func(sql string) bool { return aborting(sql) != sql })
	return t, err
}

func (s *session) readColumns(ctx context.Context, t *schema, strict, ownKey bool) error {
	// A key with no index of its own is the rowid, which numbers itself.
	rows, err := s.rows(ctx, 5, `SELECT name, type, "notnull", upper(coalesce(dflt_value, 'NULL')) <> 'NULL',
			pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE origin = 'pk')
		FROM pragma_table_xinfo($1) WHERE hidden = 0 ORDER BY cid`, t.name)
	for _, row := range rows {
		isRowID := row[4] == "1"
		c := etl.TableColumn{Column: etl.Column{Name: row[0], Required: row[2] == "1"}, HasDefault: row[3] == "1" || (isRowID && !ownKey)}
		t.affinities = append(t.affinities, describeType(&c, row[1], strict))
		t.Columns = append(t.Columns, c)
		if isRowID {
			t.Key = []string{c.Name}
		}
	}
	return err
}

func (s *session) readIndexes(ctx context.Context, t *schema) error {
	rows, err := s.rows(ctx, 6, `SELECT l.name, l.origin, l.partial, x.name, x.coll, (SELECT sql FROM sqlite_schema WHERE name = l.name)
		FROM pragma_index_list($1) l, pragma_index_xinfo(l.name) x WHERE l."unique" AND x.key ORDER BY l.seq DESC, x.seqno`, t.name)
	for _, group := range groups(rows, 1) {
		ix := index{name: group[0][0], partial: group[0][2] == "1", columns: column(group, 3), collations: column(group, 4)}
		ix.blamed = slices.DeleteFunc(slices.Clone(ix.columns), func(name string) bool { return name == "" })
		if _, terms, _ := strings.Cut(group[0][5], "("); len(ix.blamed) == 0 {
			ix.blamed = t.firstNamed(terms)
		}
		t.indexes = append(t.indexes, ix)
		if !ix.partial {
			sqltable.AddUnique(&t.Table, ix.columns, group[0][1] == "pk")
		}
	}
	return err
}

// firstNamed returns the first column that an expression has as a word, if any.
func (t *schema) firstNamed(expression string) []string {
	for word := range strings.FieldsFuncSeq(expression, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit) }) {
		if i := slices.IndexFunc(t.Columns, func(c etl.TableColumn) bool { return strings.EqualFold(c.Name, word) }); i >= 0 {
			return []string{t.Columns[i].Name}
		}
	}
	return nil
}

func (s *session) readLinks(ctx context.Context, t *schema) error {
	// SQLite numbers a table's foreign keys from the last, and one that names no column is to the parent's key.
	rows, err := s.rows(ctx, 5, `SELECT c.name, f.id, coalesce(p.name, f."table"), f."from",
			coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1))
		FROM sqlite_schema c JOIN pragma_foreign_key_list(c.name) f
		LEFT JOIN sqlite_schema p ON p.type = 'table' AND p.name = f."table" COLLATE NOCASE
		WHERE c.type = 'table' AND $1 IN (c.name, p.name) ORDER BY c.name, f.id DESC, f.seq`, t.name)
	for _, group := range groups(rows, 2) {
		child := group[0][0]
		parent := group[0][2]
		link := sqltable.Link{
			Child: "main." + sqltable.Quote(child), ChildColumns: column(group, 3),
			Parent: "main." + sqltable.Quote(parent), ParentColumns: column(group, 4),
		}
		if parent == t.name {
			t.referrers = append(t.referrers, link)
		}
		if child == t.name {
			t.references = append(t.references, link)
			if i := t.Index(link.ChildColumns[0]); i >= 0 && len(group) == 1 {
				t.Columns[i].References = parent + "." + link.ParentColumns[0]
			}
		}
	}
	slices.SortStableFunc(t.references, func(a, b sqltable.Link) int { return t.Index(a.ChildColumns[0]) - t.Index(b.ChildColumns[0]) })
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

// keyIndex returns the index by which rows are found, or nil if that is the rowid.
func (t *schema) keyIndex(key []string) *index {
	for i := range t.indexes {
		if ix := &t.indexes[i]; !ix.partial && sqltable.SameSet(ix.columns, key) {
			return ix
		}
	}
	return nil
}
