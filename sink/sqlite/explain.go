package sqlite

import (
	"errors"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

// codeSkipped is none of SQLite's own.
const codeSkipped = -1

var (
	// errSkipped stands for a write that a trigger ignored, and errOrphan for one that a deferred foreign key would refuse.
	errSkipped = &sqliteconn.Error{Code: codeSkipped}
	errOrphan  = &sqliteconn.Error{Code: lib.SQLITE_CONSTRAINT_FOREIGNKEY}
)

func codeOf(err error) int32 {
	if e, ok := errors.AsType[*sqliteconn.Error](err); ok {
		return e.Code
	}
	return lib.SQLITE_OK
}

// isRowFault tells the error of a row from that of the file or the machine. A
// statement that has been prepared gives the generic one where a function in a
// CHECK, an index or a trigger cannot take a value.
func isRowFault(err error) bool {
	code := codeOf(err)
	return code&0xff == lib.SQLITE_CONSTRAINT || code == lib.SQLITE_MISMATCH || code == lib.SQLITE_TOOBIG || code == lib.SQLITE_ERROR || code == codeSkipped
}

// countsRows reports whether, after this error, an INSERT OR FAIL has stored just
// the rows that it counts: those before the faulty one, or none if a function failed.
func countsRows(err error) bool {
	switch codeOf(err) {
	case lib.SQLITE_ERROR, lib.SQLITE_CONSTRAINT_PRIMARYKEY, lib.SQLITE_CONSTRAINT_UNIQUE, lib.SQLITE_CONSTRAINT_CHECK, lib.SQLITE_CONSTRAINT_NOTNULL:
		return true
	}
	return false
}

// classified drops the message of a trigger, which may be made from a row, and marks an error whose cause may pass.
func classified(err error) error {
	code := codeOf(err)
	if code == lib.SQLITE_CONSTRAINT_TRIGGER {
		return errors.New("a trigger raised an error")
	}
	switch code & 0xff {
	case lib.SQLITE_BUSY, lib.SQLITE_LOCKED, lib.SQLITE_NOMEM, lib.SQLITE_IOERR, lib.SQLITE_FULL, lib.SQLITE_CANTOPEN:
		return sqlsink.Temporary(err)
	}
	return err
}

// explain words SQLite's refusal of the ith row. SQLite looks at references last,
// and does not say which failed, so they are looked up first.
func (w *writer) explain(failure error, i int) (sqlsink.Refusal, error) {
	if refusal, err := w.findOrphan(i); refusal.Code != "" || err != nil {
		return refusal, err
	}
	e, _ := errors.AsType[*sqliteconn.Error](failure)
	// SQLite names the constraint only in its message.
	_, subject, _ := strings.Cut(e.Message, "constraint failed: ")
	switch e.Code {
	case lib.SQLITE_CONSTRAINT_PRIMARYKEY, lib.SQLITE_CONSTRAINT_UNIQUE:
		if columns, own := w.table.uniqueColumns(subject); own {
			return sqlsink.Duplicate(columns), nil
		}
	case lib.SQLITE_CONSTRAINT_NOTNULL:
		if column, own := strings.CutPrefix(subject, w.table.common.ID.Name+"."); own {
			return sqlsink.Missing(column), nil
		}
	case lib.SQLITE_CONSTRAINT_CHECK:
		return sqlsink.Broken("", subject), nil
	case lib.SQLITE_CONSTRAINT_FOREIGNKEY:
		if w.batch.Outcome(i) == etl.Created {
			return sqlsink.NoParent("", "the parent table"), nil
		}
		return sqlsink.Violation("", sqlsink.StillReferenced), nil
	case lib.SQLITE_CONSTRAINT_TRIGGER:
		// This is also how ON DELETE RESTRICT refuses.
		if strings.HasPrefix(e.Message, "FOREIGN KEY constraint") {
			return sqlsink.Violation("", sqlsink.StillReferenced), nil
		}
	case codeSkipped:
		return sqlsink.Violation("", sqlsink.TriggerSkipped), nil
	case lib.SQLITE_ERROR:
		return sqlsink.Violation("", sqlsink.FunctionFailed), nil
	default:
		return sqlsink.Invalid("", "the table"), nil
	}
	return sqlsink.Violation("", sqlsink.TriggerRefused), nil
}

// uniqueColumns reads what SQLite says of a broken unique constraint, which may be that of a table that a trigger writes.
func (t *schema) uniqueColumns(subject string) (columns []string, own bool) {
	for _, ix := range t.indexes {
		listed := sqlsink.Join(ix.Terms, ", ", func(_ int, term sqlsink.Term) string { return t.common.ID.Name + "." + term.Column })
		if subject == listed || subject == "index '"+strings.ReplaceAll(ix.name, "'", "''")+"'" {
			return ix.Columns, true
		}
	}
	return nil, false
}
