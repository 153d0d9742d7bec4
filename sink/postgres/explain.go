package postgres

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// The server's codes that are told apart.
const (
	notNullViolation    = "23502"
	foreignKeyViolation = "23503"
	uniqueViolation     = "23505"
	checkViolation      = "23514"
	deadlockDetected    = "40P01"
	valueTooLarge       = "54000"
	untranslatable      = "22P05"
	internalError       = "XX000"
)

func isDeadlock(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == deadlockDetected
}

// isRowFault tells an error that a row's values have caused from one of the connection, the rights or the machine.
func isRowFault(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.SeverityUnlocalized != "ERROR" || len(e.Code) < 2 {
		return errors.Is(err, errMissed)
	}
	_, unread := errors.AsType[valueError](err)
	switch class := e.Code[:2]; {
	case e.Code == "42501", e.Code == "2200H": // a missing right, and a sequence that has run out
		return false
	case slices.Contains([]string{"20", "21", "22", "23", "27", "44", "P0"}, class), e.Code == valueTooLarge:
		return true
	case e.Code == internalError: // this is how some extensions refuse text
		return unread
	case slices.Contains([]string{"08", "25", "40", "53", "55", "57", "58", "XX"}, class):
		return false
	}
	return unread || isRaised(e)
}

func (x *tx) indexOf(e *pgconn.PgError) *index {
	i := slices.IndexFunc(x.schema.Indexes, func(ix index) bool { return ix.Name == e.ConstraintName })
	if i < 0 || !slices.Contains(x.schema.Family, e.TableName) {
		return nil
	}
	return &x.schema.Indexes[i]
}

// mayPass reports whether a row that has failed so often may have done so only
// because another writer changed the table after it was looked up.
func (x *tx) mayPass(failure error, tries int) bool {
	const most = 4
	e, ok := errors.AsType[*pgconn.PgError](failure)
	if ok && e.Code == uniqueViolation {
		// That writer's row may break any of the indexes first.
		return x.Keys > 0 && x.window.facts[0].stored == nil && tries < 2
	}
	return (!ok || e.Code == deadlockDetected) && tries < most
}

// explain words the server's refusal of the window's one row.
func (x *tx) explain(failure error, b *etl.Batch, row int) sqltable.Refusal {
	if unread, ok := errors.AsType[valueError](failure); ok {
		return sqltable.Invalid(unread.column.Name, unread.column.Full)
	}
	e, ok := errors.AsType[*pgconn.PgError](failure)
	if !ok {
		return sqltable.Violation("", sqltable.TriggerSkipped)
	}
	t := x.schema
	own := slices.Contains(x.schema.Family, e.TableName)
	// The server looks at references last.
	for k, r := range x.references {
		cells := x.window.rows[0]
		isOwnParent := r.parents != nil && string(join(nil, cells, r.parents)) == string(join(nil, cells, r.children))
		if x.window.facts[0].orphan&(1<<k) != 0 && (e.Code == uniqueViolation || e.Code == checkViolation) && !isOwnParent {
			return sqltable.NoParent(r.ChildColumns[0], r.ParentName)
		}
	}
	switch ix := x.indexOf(e); {
	case e.Code == uniqueViolation && ix != nil && x.isKey(ix) && !x.load.Mode.Updates():
		return sqltable.Refusal{Code: reject.DataAlreadyExists, Column: x.columns[0].Name, Detail: "a row with this key is already in the table"}
	case e.Code == uniqueViolation && ix != nil:
		return sqltable.Duplicate(ix.Columns[:min(len(ix.Columns), len(ix.Terms))])
	case e.Code == notNullViolation && own:
		return sqltable.Missing(e.ColumnName)
	case e.Code == foreignKeyViolation && !isRaised(e):
		i := slices.IndexFunc(t.Links, func(l link) bool { return l.Name == e.ConstraintName })
		if i >= 0 && own && b.Outcome(row) != etl.Deleted && (!t.Links[i].In || (t.Links[i].Out && x.keepsParent(&t.Links[i]))) {
			return sqltable.NoParent(t.Links[i].ChildColumns[0], t.Links[i].ParentName)
		}
		return sqltable.Violation("", sqltable.StillReferenced)
	case isRaised(e), !own && e.TableName != "":
		return sqltable.Violation("", sqltable.TriggerRefused)
	case e.Code == untranslatable:
		return sqltable.Invalid("", "the database's encoding")
	case e.Code == valueTooLarge:
		return sqltable.Invalid("", "the table")
	case e.Code < "23":
		return sqltable.Violation("", sqltable.FunctionFailed)
	case e.ConstraintName == "":
		return sqltable.Violation("", "the table has no place for the row, as when no partition takes it")
	}
	return sqltable.Broken("", e.ConstraintName)
}

// keepsParent reports whether the window's one row leaves alone the values by which others refer to it.
func (x *tx) keepsParent(l *link) bool {
	stored := x.window.facts[0].stored
	places := x.places(l.ParentColumns)
	return stored == nil || string(join(nil, stored, places)) == string(join(nil, x.window.rows[0], places))
}
