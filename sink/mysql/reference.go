package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A foreignKey is one that the server has, or that it cannot have yet and that loads must therefore check.
type foreignKey struct {
	*sqlsink.Link
	parent    sqlsink.TableID
	isPending bool
}

func (k *foreignKey) refusal() sqlsink.Refusal {
	return sqlsink.NoParent(k.ChildColumns[0], sqlsink.Quote(k.parent.Name))
}

func (t *table) isSelfReferring() bool {
	return slices.ContainsFunc(t.parents, func(key *foreignKey) bool { return key.Own })
}

// Removing lets a parent go along with its children, which InnoDB refuses since it checks row by row.
// By then remove has locked the rows, and found that none which stays refers to them.
func (t *table) Removing(ctx context.Context, remove func() error) error {
	// The removal of an atomic job comes after its other loads.
	t.session.needsUTC = t.session.needsUTC || t.needsUTC
	err := remove()
	if !t.isSelfReferring() || !hasNumber(err, erReferenced, erCascadeDepth, erEngine) {
		return err
	}
	return t.session.conn.withoutKeyChecks(ctx, remove)
}

// readForeignKeys returns those that meet a condition on the catalog's key_column_usage.
func readForeignKeys(ctx context.Context, conn *connection, condition string) (keys []*foreignKey, err error) {
	rows, err := conn.texts(ctx, `SELECT table_schema, table_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name, ordinal_position
		FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL AND `+condition+`
		ORDER BY CAST(table_schema AS BINARY), CAST(table_name AS BINARY), constraint_name, ordinal_position`)
	for _, row := range rows {
		child := sqlsink.TableID{Schema: row[0], Name: row[1]}
		parent := sqlsink.TableID{Schema: row[3], Name: row[4]}
		if row[6] == "1" {
			keys = append(keys, newForeignKey(child, parent))
		}
		key := keys[len(keys)-1]
		key.ChildColumns = append(key.ChildColumns, row[2])
		key.ParentColumns = append(key.ParentColumns, row[5])
	}
	return keys, err
}

// newForeignKey returns one with no columns yet. InnoDB always has an index on the child's.
func newForeignKey(child, parent sqlsink.TableID) *foreignKey {
	return &foreignKey{parent: parent, Link: &sqlsink.Link{Child: child.SQL(), Parent: parent.SQL(), Own: child == parent, Indexed: true}}
}

func (t *table) readParents(ctx context.Context) (err error) {
	id := t.schema.ID
	if t.parents, err = readForeignKeys(ctx, t.session.conn, isTable("", id)); err != nil {
		return err
	}
	// The server checks no foreign key of a stand-in, and none against one.
	isBypassed := func(key *foreignKey) bool { return t.session.standIn(key.parent) != nil }
	t.bypassesKeys = t.session.standIn(id) != nil || slices.ContainsFunc(t.parents, isBypassed)
	for _, key := range t.parents {
		key.isPending = t.bypassesKeys
	}
	if t.entry.unfinished != "" {
		t.parents = append(t.parents, pendingKeys(id, t.entry, t.attributes)...)
	}
	table := &t.schema.Table
	position := func(key *foreignKey) int { return table.Index(key.ChildColumns[0]) }
	slices.SortStableFunc(t.parents, func(a, b *foreignKey) int { return position(a) - position(b) })
	for _, key := range t.parents {
		if len(key.ChildColumns) == 1 && position(key) >= 0 {
			table.Columns[position(key)].References = key.parent.Name + "." + key.ParentColumns[0]
		}
	}
	return nil
}

// readReferrers is apart from describe, since MariaDB opens every table of the server to answer it.
func (t *table) readReferrers(ctx context.Context) error {
	s := t.session
	id := t.schema.ID
	keys, err := readForeignKeys(ctx, s.conn, isTable("referenced_", id))
	if err != nil {
		return err
	}
	// The catalog may ignore the case of names.
	keys = slices.DeleteFunc(keys, func(key *foreignKey) bool { return key.parent != id && !s.conn.server.foldsNames })
	for _, key := range append(keys, s.pendingReferrers(id)...) {
		if key.Own && s.standIn(id) != nil {
			continue // MySQL cannot join a temporary table with itself
		}
		link := *key.Link
		if s.isBorrowed() {
			link.Parent = "(" + s.current("SELECT * FROM "+link.Parent) + ")" // a query's lock does not reach its subqueries
		}
		t.schema.Referrers = append(t.schema.Referrers, &link)
	}
	all, err := countReferrers(ctx, s.conn, id)
	switch {
	case hasNumber(err, erNeedsRight):
		t.schema.Unclearable = "this user needs the right PROCESS to find out whether tables that it cannot see refer to them"
	case err != nil:
		return err
	case all > len(keys):
		t.schema.Unclearable = "a table that this user cannot see has a foreign key to them"
	}
	return nil
}

// countReferrers goes by InnoDB's own list, since the catalog leaves out the foreign keys of tables that the user has no right to.
func countReferrers(ctx context.Context, conn *connection, id sqlsink.TableID) (int, error) {
	query := "SELECT COUNT(*) FROM information_schema.innodb_foreign WHERE ref_name = " + literal(id.Schema+"/"+id.Name)
	if conn.server.isMariaDB() {
		asFile := func(name string) string { return "CAST(CONVERT(" + literal(name) + " USING filename) AS BINARY)" }
		query = "SELECT COUNT(*) FROM information_schema.innodb_sys_foreign WHERE ref_name = CONCAT(" + asFile(id.Schema) + ", '/', " + asFile(id.Name) + ")"
	} else if !conn.server.foldsNames {
		query += " COLLATE utf8mb4_bin"
	}
	count, err := conn.text(ctx, query)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

func oneColumnKey(child sqlsink.TableID, column string, parent sqlsink.TableID, parentColumn string) *foreignKey {
	key := newForeignKey(child, parent)
	key.ChildColumns = []string{column}
	key.ParentColumns = []string{parentColumn}
	key.isPending = true
	return key
}

func (k *foreignKey) definition() string {
	return "FOREIGN KEY (" + sqlsink.QuoteAll(k.ChildColumns) + ") REFERENCES " + k.Parent + " (" + sqlsink.QuoteAll(k.ParentColumns) + ")"
}

// pendingReferrers returns the foreign keys to a table that this session's changes have yet to add.
func (s *session) pendingReferrers(id sqlsink.TableID) (keys []*foreignKey) {
	for _, c := range s.changes {
		for _, key := range c.pending {
			if key.parent == id && !c.isUndone {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// checkPendingKeys fails if a parent has gone, or changed its value, since a load checked the rows that refer to it.
func (s *session) checkPendingKeys(ctx context.Context) error {
	for _, c := range s.changes {
		if c.isUndone || c.standIn != "" {
			continue
		}
		for _, key := range c.pending {
			value := "c." + sqlsink.Quote(key.ChildColumns[0])
			parent := "SELECT 1 FROM " + key.Parent + " AS p WHERE p." + sqlsink.Quote(key.ParentColumns[0]) + " = " + value
			orphan, err := s.conn.text(ctx, "SELECT 1 FROM "+key.Child+" AS c WHERE "+value+" IS NOT NULL AND NOT EXISTS ("+parent+") LIMIT 1")
			if err != nil {
				return err
			}
			if orphan != "" {
				return fmt.Errorf("rows of %s refer to rows of %s that were then removed or changed: remove those references from the file", key.Child, key.Parent)
			}
		}
	}
	return nil
}

// pendingKeys returns the foreign keys that the comments of an unfinished change's columns ask for.
func pendingKeys(id sqlsink.TableID, e *entry, attributes []*attribute) (keys []*foreignKey) {
	for _, a := range attributes {
		parent, refers := strings.CutPrefix(a.comment, "flatfeed "+e.unfinished+" references ")
		if names := quotedNames().FindAllString(parent, -1); refers && len(names) == 3 {
			keys = append(keys, oneColumnKey(id, a.name, sqlsink.TableID{Schema: unquote(names[0]), Name: unquote(names[1])}, unquote(names[2])))
		}
	}
	return keys
}
