package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

var (
	// errSkipped stands for a write that a trigger ignored, and errOrphan for one that a deferred foreign key would refuse.
	errSkipped = &sqliteconn.Error{Code: lib.SQLITE_IGNORE}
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
	return code&0xff == lib.SQLITE_CONSTRAINT || code == lib.SQLITE_MISMATCH || code == lib.SQLITE_TOOBIG || code == lib.SQLITE_ERROR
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

// withoutValues drops the message of a trigger, which may be made from a row.
func withoutValues(err error) error {
	if codeOf(err) == lib.SQLITE_CONSTRAINT_TRIGGER {
		return errors.New("a trigger raised an error")
	}
	return err
}

// explain words SQLite's refusal of the ith row. SQLite looks at references last,
// and does not say which failed, so they are looked up first.
func (x *tx) explain(failure error, i int) (sqltable.Refusal, error) {
	e, _ := errors.AsType[*sqliteconn.Error](failure)
	if x.load.Mode != etl.Delete {
		for _, link := range x.schema.references {
			if orphan, err := x.isOrphan(link, i); orphan || err != nil {
				return sqltable.NoParent(link.ChildColumns[0], strings.TrimPrefix(link.Parent, "main.")), err
			}
		}
	}
	_, subject, _ := strings.Cut(e.Message, "constraint failed: ")
	switch e.Code {
	case lib.SQLITE_CONSTRAINT_PRIMARYKEY, lib.SQLITE_CONSTRAINT_UNIQUE:
		if columns, own := x.schema.uniqueColumns(subject); own {
			return sqltable.Duplicate(columns), nil
		}
	case lib.SQLITE_CONSTRAINT_NOTNULL:
		if column, own := strings.CutPrefix(subject, x.schema.name+"."); own {
			return sqltable.Missing(column), nil
		}
	case lib.SQLITE_CONSTRAINT_CHECK:
		return sqltable.Broken("", subject), nil
	case lib.SQLITE_CONSTRAINT_FOREIGNKEY:
		if x.batch.Outcome(i) == etl.Created {
			return sqltable.NoParent("", "the parent table"), nil
		}
		return sqltable.Violation("", sqltable.StillReferenced), nil
	case lib.SQLITE_CONSTRAINT_TRIGGER:
		// This is also how ON DELETE RESTRICT refuses.
		if strings.HasPrefix(e.Message, "FOREIGN KEY constraint") {
			return sqltable.Violation("", sqltable.StillReferenced), nil
		}
	case lib.SQLITE_IGNORE:
		return sqltable.Violation("", sqltable.TriggerSkipped), nil
	case lib.SQLITE_ERROR:
		return sqltable.Violation("", sqltable.FunctionFailed), nil
	default:
		return sqltable.Invalid("", "the table"), nil
	}
	return sqltable.Violation("", sqltable.TriggerRefused), nil
}

// uniqueColumns reads what SQLite says of a broken unique constraint, which may be that of a table that a trigger writes.
func (t *schema) uniqueColumns(subject string) (columns []string, own bool) {
	for _, ix := range append([]index{{columns: t.Key, blamed: t.Key}}, t.indexes...) {
		listed := sqltable.Join(ix.columns, ", ", func(_ int, name string) string { return t.name + "." + name })
		if subject == listed || subject == "index '"+strings.ReplaceAll(ix.name, "'", "''")+"'" {
			return ix.blamed, true
		}
	}
	return nil, false
}

// isOrphan reports whether the ith row has all the values of a reference, and no parent has them.
func (x *tx) isOrphan(link sqltable.Link, i int) (bool, error) {
	row := x.batch.Row(i)
	own := link.Parent == link.Child
	place := func(name string) int {
		return slices.IndexFunc(x.names, func(quoted string) bool { return strings.EqualFold(quoted, sqltable.Quote(name)) })
	}
	var match []string
	for k, name := range link.ChildColumns {
		child, parent := place(name), place(link.ParentColumns[k])
		if child < 0 || !row[x.Order[child]].IsSet() {
			return false, nil
		}
		own = own && parent >= 0 && row[x.Order[parent]] == row[x.Order[child]]
		match = append(match, fmt.Sprintf("%s = ?%d", sqltable.Quote(link.ParentColumns[k]), child+1))
	}
	if own { // a row may be its own parent
		return false, nil
	}
	find, err := x.session.Prepare("SELECT 1 FROM " + link.Parent + " WHERE " + strings.Join(match, " AND "))
	if err != nil {
		return false, err
	}
	defer find.Reset()
	find.Bind(1, x.rows(i, i+1))
	found, err := find.Step()
	return !found, err
}
