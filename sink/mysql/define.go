package mysql

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// InnoDB's limits, in bytes but for those of decimals. A character counts as four.
const (
	maxIndex     = 3072
	maxRow       = 60_000 // 65,535, less what is not text
	maxInPage    = 7000   // 8,126, less what is not text
	maxInline    = 255    // a longer column may leave its page
	pointerSize  = 41
	maxPrecision = 65
	maxScale     = 30
)

// A change is a table that a load has made or grown.
//
// The server cannot roll that back. So the table's comment marks the change as unfinished, in the very
// statement that makes it, and [settle] finishes or undoes it later. A dry run changes no table at all:
// it makes a temporary one, which stands in for the real one in every statement.
type change struct {
	id sqlsink.TableID
	// standIn is the name of that temporary table, or "".
	standIn string
	entry   entry
	// pending are the foreign keys that wait for the end of the transaction.
	// To add one, the server must lock a parent that the transaction may hold.
	pending  []*foreignKey
	isUndone bool
}

func (s *server) tableOptions() string {
	return " ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = " + s.exactCollation()
}

// Define implements [sqlsink.Definer].
func (s *session) Define(ctx context.Context, want *sqlsink.Change) error {
	if want.Table.FromHeader {
		if err := s.prepareStore(ctx); err != nil {
			return err
		}
	}
	c := &change{id: want.ID}
	if err := s.markUnfinished(ctx, c, want); err != nil {
		return err
	}
	definitions, err := s.definitions(ctx, c, want)
	if err != nil {
		return err
	}
	if s.dry {
		return s.makeStandIn(ctx, c, want, definitions)
	}
	comment := " COMMENT = " + literal(c.entry.comment)
	statement := "ALTER TABLE " + c.id.SQL() + " ADD " + strings.Join(definitions, ", ADD ") + "," + comment
	if want.IsNew {
		statement = "CREATE TABLE " + c.id.SQL() + " (" + strings.Join(definitions, ", ") + ")" + s.conn.server.tableOptions() + comment
	} else if !s.isFresh && slices.Contains(s.used, c.id) {
		return fmt.Errorf("MySQL cannot alter a table that the transaction has already used: load this file in a job that is not atomic, or first run ALTER TABLE `%s` ADD `%s` longtext", c.id.Name, want.Columns[0].Name)
	}
	return s.aside(ctx, func(conn *connection) error {
		s.changes = append(s.changes, c)
		return withSchemaLock(ctx, conn, c.id, func() error { return define(ctx, conn, statement) })
	})
}

// define runs a statement that makes or alters a table. InnoDB refuses one of some 200 text columns, since a row
// might not fit its page. That check is then turned off, if the user may, and only such a row is refused.
func define(ctx context.Context, conn *connection, statement string) error {
	err := conn.exec(ctx, statement)
	if !hasNumber(err, erRowSize) {
		return err
	}
	if conn.exec(ctx, "SET @flatfeed_strict = @@innodb_strict_mode, innodb_strict_mode = 0") == nil {
		err = conn.exec(ctx, statement)
		err = errors.Join(err, conn.exec(context.WithoutCancel(ctx), "SET innodb_strict_mode = @flatfeed_strict"))
	}
	if hasNumber(err, erRowSize) {
		return fmt.Errorf("InnoDB has no room in a row for so many columns: %w", serverError(err))
	}
	return err
}

// prepareStore makes the flatfeed_* tables, where a table remembers its headers.
func (s *session) prepareStore(ctx context.Context) error {
	return jobstore.Store{DB: s, Dialect: &s.dialect.syntax.Store}.Create(ctx)
}

// markUnfinished gives a change the entry that its table is to have.
func (s *session) markUnfinished(ctx context.Context, c *change, want *sqlsink.Change) error {
	token := rand.Text()[:26]
	c.entry = entry{engine: "InnoDB", token: token, fromHeader: want.Table.FromHeader, comment: "flatfeed " + token}
	if !want.IsNew {
		found, err := s.find(ctx, c.id)
		if found == nil {
			return cmp.Or(err, fmt.Errorf("%s has been dropped", c.id.SQL()))
		}
		c.entry = *found
	}
	c.entry.unfinished = cmp.Or(c.entry.unfinished, token)
	c.entry.comment = c.entry.commentWith("; unfinished " + c.entry.unfinished)
	return nil
}

// commentWith returns the table's comment with our part of it written anew, and a state after that.
func (e *entry) commentWith(state string) string {
	ours := "flatfeed " + e.token
	if e.fromHeader {
		ours += " from a header"
	}
	return commentForm().ReplaceAllLiteralString(e.comment, ours+state)
}

// definitions spells a change's columns, indexes and foreign keys.
func (s *session) definitions(ctx context.Context, c *change, want *sqlsink.Change) ([]string, error) {
	var columns, constraints []string
	if want.IsNew {
		constraints = uniqueConstraints(want.Table)
	}
	for _, column := range want.Columns {
		name := sqlsink.Quote(column.Name)
		typeName, err := s.typeName(ctx, want, column)
		if err != nil {
			return nil, err
		}
		definition := name + " " + typeName + want.Constraints(column)
		if column.NeedsIndex {
			constraints = append(constraints, "INDEX ("+name+")")
		}
		comment := "flatfeed " + c.entry.unfinished
		if column.ParentColumn != "" {
			key := oneColumnKey(c.id, column.Name, column.Parent, column.ParentColumn)
			if want.IsNew && !s.dry && (s.isFresh || key.Own) {
				constraints = append(constraints, key.definition())
			} else {
				c.pending = append(c.pending, key)
				definition += " COMMENT " + literal(comment+" references "+key.Parent+"."+sqlsink.Quote(column.ParentColumn))
			}
		} else if !want.IsNew {
			definition += " COMMENT " + literal(comment)
		}
		columns = append(columns, definition)
	}
	return append(columns, constraints...), nil
}

func uniqueConstraints(table *etl.Table) (constraints []string) {
	if len(table.Key) > 0 {
		constraints = append(constraints, "PRIMARY KEY ("+sqlsink.QuoteAll(table.Key)+")")
	}
	for _, names := range table.Unique {
		constraints = append(constraints, "UNIQUE ("+sqlsink.QuoteAll(names)+")")
	}
	return constraints
}

// typeName spells the type of a new column. One that refers to another must have that one's integer type or collation.
func (s *session) typeName(ctx context.Context, want *sqlsink.Change, c sqlsink.NewColumn) (string, error) {
	own := ownType(want.Table, c)
	if c.ParentColumn == "" || c.Parent == want.ID || (c.Type != etl.String && c.Type != etl.Integer) {
		return own, nil
	}
	parent, err := s.describe(ctx, c.Parent)
	if parent == nil {
		return own, err
	}
	a := parent.attribute(c.ParentColumn)
	switch {
	case a.column.Type != c.Type && !slices.Contains(a.column.Holds, c.Type):
		return "", fmt.Errorf("%w: the column %q is of the type %s, and refers to one that is %s", etl.ErrContradiction, c.Name, c.Type, a.typeName)
	case a.collation == "":
		return a.typeName, nil
	case a.kind == textKind && c.Type == etl.String:
		return own + " COLLATE " + a.collation, nil
	}
	return a.typeName + " COLLATE " + a.collation, nil
}

func ownType(table *etl.Table, c sqlsink.NewColumn) string {
	switch c.Type {
	case etl.Integer:
		return "bigint"
	case etl.Decimal:
		if c.Precision <= maxPrecision && c.Scale <= maxScale {
			return fmt.Sprintf("decimal(%d,%d)", c.Precision, c.Scale)
		}
	case etl.Float:
		return "double"
	case etl.DateTime:
		return "datetime(6)"
	case etl.Boolean, etl.Date:
		return string(c.Type)
	default:
	}
	if c.IsIndexed {
		return "varchar(" + strconv.Itoa(cmp.Or(c.MaxLength, indexedLength(table, c.Name))) + ")"
	}
	if c.MaxLength > 0 && fitsInRow(table) {
		return "varchar(" + strconv.Itoa(c.MaxLength) + ")"
	}
	return "longtext"
}

// indexedLength is the most characters that a text column with no stated length can have, as its share of each index that it is in.
func indexedLength(table *etl.Table, name string) int {
	length := maxIndex / 4
	for _, names := range append([][]string{table.Key}, table.Unique...) {
		room := maxIndex
		sharing := 0
		for _, other := range names {
			switch c := table.Columns[table.Index(other)]; {
			case c.Type != etl.String:
				room -= 32
			case c.MaxLength > 0:
				room -= 4 * c.MaxLength
			default:
				sharing++
			}
		}
		if slices.Contains(names, name) {
			length = min(length, max(room/4/max(sharing, 1), 1))
		}
	}
	return length
}

// fitsInRow reports whether every column that states a length can be a varchar.
func fitsInRow(table *etl.Table) bool {
	row := 3 * maxIndex
	inPage := 0
	for _, c := range table.Columns {
		size := 4 * c.MaxLength
		row += size
		if size == 0 || size > maxInline {
			size = pointerSize
		}
		inPage += size
	}
	return row <= maxRow && inPage <= maxInPage
}

// createTemporary makes a table that lasts until the outermost transaction ends. That does not commit.
func (s *session) createTemporary(ctx context.Context, name, definitions string) error {
	if !slices.Contains(s.temporaries, name) {
		s.temporaries = append(s.temporaries, name)
	} else if err := s.conn.exec(ctx, "DROP TEMPORARY TABLE IF EXISTS "+name); err != nil {
		return err
	}
	return define(ctx, s.conn, "CREATE TEMPORARY TABLE "+name+" "+definitions)
}
