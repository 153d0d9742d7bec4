package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

var counterForm = pattern(`\n\) ENGINE=\w+ AUTO_INCREMENT=(\d+)`)

// makeStandIn makes a temporary table in place of a new one, or as a copy of one that gains columns.
func (s *session) makeStandIn(ctx context.Context, c *change, want *sqlsink.Change, definitions []string) error {
	copied := ""
	if !want.IsNew {
		stored, err := s.describe(ctx, c.id)
		if stored == nil {
			return err
		}
		definitions = append(definitions, uniqueConstraints(&stored.schema.Table)...)
		added := sqlsink.Join(want.Columns, ", ", func(_ int, c sqlsink.NewColumn) string { return "NULL AS " + sqlsink.Quote(c.Name) })
		copied = " SELECT *, " + added + " FROM " + s.bind(c.id.SQL(), nil)
		c.pending = append(c.pending, stored.parents...)
	}
	c.standIn = "flatfeed_dry_" + strconv.Itoa(len(s.temporaries))
	err := s.createTemporary(ctx, c.standIn, "("+strings.Join(definitions, ", ")+")"+s.conn.server.tableOptions()+copied)
	if err == nil {
		s.changes = append(s.changes, c)
	}
	return err
}

// standIn returns the change whose temporary table is in place of a table, or nil.
func (s *session) standIn(id sqlsink.TableID) *change {
	for _, c := range slices.Backward(s.changes) {
		if c.id == id && c.standIn != "" && !c.isUndone {
			return c
		}
	}
	return nil
}

// readCounter returns a table's AUTO_INCREMENT. The catalog may have an old one.
func readCounter(ctx context.Context, conn *connection, id sqlsink.TableID) (string, error) {
	rows, err := conn.texts(ctx, "SHOW CREATE TABLE "+id.SQL())
	if err != nil {
		return "", err
	}
	if found := counterForm().FindStringSubmatch(rows[0][1]); found != nil {
		return found[1], nil
	}
	return "1", nil
}

// rememberCounter is called before a dry run writes to a table, since no rollback moves its AUTO_INCREMENT back.
func (s *session) rememberCounter(ctx context.Context, id sqlsink.TableID) (err error) {
	if s.counters[id] != "" || s.isBorrowed() || s.standIn(id) != nil {
		return nil
	}
	if s.counters == nil {
		s.counters = make(map[sqlsink.TableID]string)
	}
	s.counters[id], err = readCounter(ctx, s.conn, id)
	return err
}

// resetCounter moves an AUTO_INCREMENT back. The server keeps it above the rows that others have added since.
func (s *session) resetCounter(ctx context.Context, id sqlsink.TableID, counter string) error {
	current, err := readCounter(ctx, s.conn, id)
	if err != nil || current == counter {
		return err
	}
	identity, _ := s.dialect.identify(ctx, s, id) // there may be no ledger
	err = alter(ctx, s.conn, "ALTER TABLE "+id.SQL()+" AUTO_INCREMENT = "+counter, "1")
	if err != nil || identity != jobstore.Same {
		return err
	}
	// The table may now have another time of creation, and the ledger must still know it.
	return s.dialect.mark(ctx, s, id)
}
