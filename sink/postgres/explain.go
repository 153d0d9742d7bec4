package postgres

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// The server's codes that are told apart.
const (
	outOfRange          = "22003"
	sequenceExhausted   = "2200H"
	untranslatable      = "22P05"
	restrictViolation   = "23001"
	notNullViolation    = "23502"
	foreignKeyViolation = "23503"
	uniqueViolation     = "23505"
	checkViolation      = "23514"
	deadlockDetected    = "40P01"
	missingRight        = "42501"
	syntaxError         = "42601"
	valueTooLarge       = "54000"
	lockNotAvailable    = "55P03"
	internalError       = "XX000"
)

func inClass(e *pgconn.PgError, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(e.Code, class) })
}

func isRaised(e *pgconn.PgError) bool {
	return e.Routine == "exec_stmt_raise" || inClass(e, "P0", "38")
}

// classified strips from an error of the server all that may quote a cell, and marks one whose cause may pass.
func classified(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		if _, isNetwork := errors.AsType[*net.OpError](err); isNetwork {
			return sqlsink.Temporary(err)
		}
		return err
	}
	bare := *e
	bare.Detail = ""
	bare.Hint = ""
	bare.Where = ""
	bare.InternalQuery = ""
	switch {
	case isRaised(e):
		bare.Message = "a trigger or a function raised an error, which the server's log has"
	case inClass(e, "22") && e.Code != sequenceExhausted, e.Code == syntaxError && e.Position == 0:
		bare.Message = "a value was refused, as the server's log tells"
	case inClass(e, "08", "25006", "25P03", "40", "53", "57", "58", lockNotAvailable):
		return sqlsink.Temporary(&bare)
	}
	return &bare
}

// classify tells an error that a row's values have caused from one of the connection, the rights or the machine.
func classify(err error) sqlsink.Fault {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.SeverityUnlocalized != "ERROR" {
		return sqlsink.Fatal
	}
	_, unread := errors.AsType[valueError](err)
	switch {
	case e.Code == deadlockDetected:
		return sqlsink.Deadlock
	case e.Code == uniqueViolation:
		return sqlsink.Duplicated
	case e.Code == missingRight, e.Code == sequenceExhausted:
		return sqlsink.Fatal
	case inClass(e, "20", "21", "22", "23", "27", "44", "P0", valueTooLarge):
		return sqlsink.RowFault
	case e.Code == internalError && unread: // this is how some extensions refuse text
		return sqlsink.RowFault
	case inClass(e, "08", "25", "40", "53", "55", "57", "58", "XX"):
		return sqlsink.Fatal
	case isRaised(e), unread && (!inClass(e, "42") || e.Position == 0):
		return sqlsink.RowFault
	}
	return sqlsink.Fatal
}

// Classify implements [sqlsink.WindowRows].
func (w *writer) Classify(err error) sqlsink.Fault {
	if !w.saved {
		return sqlsink.Fatal
	}
	return classify(err)
}

// Explain implements [sqlsink.WindowRows].
func (w *writer) Explain(ctx context.Context, window *sqlsink.Window, failure error) (sqlsink.Refusal, error) {
	if unread, ok := errors.AsType[valueError](failure); ok {
		return sqlsink.Invalid(unread.column.Name, codecOf(unread.column).Full), nil
	}
	e, _ := errors.AsType[*pgconn.PgError](failure)
	if refusal, missing := w.MissingParent(); missing && (e.Code == uniqueViolation || e.Code == checkViolation) {
		return refusal, nil
	}
	own := slices.Contains(w.table.Family, e.TableName)
	at := slices.IndexFunc(w.table.Indexes, func(ix index) bool { return ix.Name == e.ConstraintName })
	switch {
	case e.Code == uniqueViolation && own && at >= 0:
		return w.explainDuplicate(ctx, window, &w.table.Indexes[at])
	case e.Code == notNullViolation && own:
		return sqlsink.Missing(e.ColumnName), nil
	case (e.Code == foreignKeyViolation || e.Code == restrictViolation) && !isRaised(e):
		return w.explainReference(window, e, own), nil
	case isRaised(e), !own && e.TableName != "":
		return sqlsink.Violation("", sqlsink.TriggerRefused), nil
	case e.Code == untranslatable:
		return sqlsink.Invalid("", "the database's encoding"), nil
	case e.Code == valueTooLarge:
		return sqlsink.Invalid("", "the table"), nil
	case e.Code == outOfRange && window.Stored[0] == nil:
		return sqlsink.Violation("", sqlsink.FunctionFailed), w.checkSequences(ctx, nil)
	case e.Code < "23":
		return sqlsink.Violation("", sqlsink.FunctionFailed), nil
	case e.ConstraintName == "":
		return sqlsink.Violation("", "the table has no place for the row, as when no partition takes it"), nil
	}
	return sqlsink.Broken("", e.ConstraintName), nil
}

func (w *writer) explainDuplicate(ctx context.Context, window *sqlsink.Window, ix *index) (sqlsink.Refusal, error) {
	// In a scope, a row that a policy hides is another scope's.
	hidden := w.table.Secured && len(w.load.Spec.Scope) > 0
	if isKey(ix, w.load) && !window.Batch.Operation(window.Numbers[0]).Updates() && !hidden {
		return sqlsink.Refusal{Code: reject.DataAlreadyExists, Column: w.load.Columns[0].Name, Detail: "a row with this key is already in the table"}, nil
	}
	columns := ix.key().Columns
	return sqlsink.Duplicate(columns), w.checkSequences(ctx, columns)
}

// explainReference tells a row that has no parent from one that others still refer to.
func (w *writer) explainReference(window *sqlsink.Window, e *pgconn.PgError, own bool) sqlsink.Refusal {
	at := slices.IndexFunc(w.table.Links, func(l link) bool { return l.Name == e.ConstraintName })
	if at >= 0 && own && window.Batch.Outcome(window.Numbers[0]) != etl.Deleted {
		if l := &w.table.Links[at]; !l.In || (l.Out && !changes(window, l.ParentColumns)) {
			return sqlsink.NoParent(l.ChildColumns[0], l.ParentName)
		}
	}
	return sqlsink.Violation("", sqlsink.StillReferenced)
}

// changes reports whether the window's one row gives a stored row other values in some columns.
func changes(window *sqlsink.Window, columns []string) bool {
	stored := window.Stored[0]
	sent := window.Batch.Row(window.Numbers[0])
	differs := func(i int) bool {
		at := window.Load.Order[i]
		return sent[at] != etl.Keep && stored[at] != sent[at]
	}
	return stored != nil && slices.ContainsFunc(window.Load.Positions(columns), differs)
}
