package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// The servers name a column, an index or a constraint only in an error's message, which the session has in English.
var (
	columnInMessage = pattern("^(?:Column|Field) '(.*)' (?:cannot be null|doesn't have a default value)$|for column (?:'(.*)'|`.*`\\.`(.*)`) at row \\d+$")
	checkInMessage  = pattern("^Check constraint '(.*)' is violated|^CONSTRAINT `(.*)` failed for ")
)

// submatch returns the one group of a match that is filled, or "".
func submatch(groups []string) string { return strings.Join(groups[min(1, len(groups)):], "") }

// Classify never gives [sqlsink.Deadlock], since InnoDB ends the whole transaction.
func (*writer) Classify(err error) sqlsink.Fault {
	refused, ok := errors.AsType[rowError](err)
	switch {
	case !ok:
		return sqlsink.Fatal
	case refused.cause.Number == erDuplicate:
		return sqlsink.Duplicated
	}
	return sqlsink.RowFault
}

func (w *writer) Explain(ctx context.Context, window *sqlsink.Window, failure error) (sqlsink.Refusal, error) {
	cause := serverError(failure)
	if isSignal(cause) {
		return sqlsink.Violation("", sqlsink.TriggerRefused), nil
	}
	if hasNumber(failure, erDuplicate, erNoParent, erCheck, erCheckInMariaDB) {
		if err := w.activate(ctx, window); err != nil {
			return sqlsink.Refusal{}, err
		}
		if refusal, missing := w.MissingParent(); missing {
			return refusal, nil
		}
	}
	switch cause.Number {
	case erDuplicate:
		return w.explainDuplicate(cause.Message)
	case erNoParent:
		return w.explainReference(cause.Message), nil
	case erReferenced:
		return sqlsink.Violation("", sqlsink.StillReferenced), nil
	case erCheck, erCheckInMariaDB:
		return w.explainCheck(ctx, submatch(checkInMessage().FindStringSubmatch(cause.Message)))
	case erNoPartition:
		return sqlsink.Violation("", "no partition of the table takes the row"), nil
	case erRowSize:
		return sqlsink.Violation("", "the row is larger than InnoDB can store in this table"), nil
	}
	a := w.table.attribute(submatch(columnInMessage().FindStringSubmatch(cause.Message)))
	switch {
	case a == nil || a.generated:
		return sqlsink.Violation("", sqlsink.FunctionFailed), nil
	case cause.Number == erNull || cause.Number == erNoDefault:
		return sqlsink.Missing(a.name), nil
	case w.hasRunOut(a.name):
		return sqlsink.Refusal{}, w.errRunOut()
	}
	return sqlsink.Invalid(a.name, a.typeName), nil
}

// hasRunOut reports whether a column that the server has refused is one whose values it counts itself.
func (w *writer) hasRunOut(name string) bool {
	return w.table.attribute(name).counts && w.load.Positions([]string{name}) == nil
}

func (w *writer) errRunOut() error {
	return fmt.Errorf("the AUTO_INCREMENT column of %s has no number left", w.load.Schema.ID.SQL())
}

func (w *writer) explainDuplicate(message string) (sqlsink.Refusal, error) {
	for _, index := range w.table.indexes {
		// MariaDB does not say whose index it is, and a trigger may have written to another table.
		if strings.HasSuffix(message, " key '"+index.name+"'") || strings.HasSuffix(message, " key '"+w.load.Schema.ID.Name+"."+index.name+"'") {
			columns := index.key.Columns
			if len(columns) == 1 && w.hasRunOut(columns[0]) && !w.load.Schema.HasTriggers {
				return sqlsink.Refusal{}, w.errRunOut()
			}
			return sqlsink.Duplicate(columns), nil
		}
	}
	return sqlsink.Duplicate(nil), nil
}

// explainReference is for a value that the judge has not seen: a default, or one that a trigger may have set.
func (w *writer) explainReference(message string) sqlsink.Refusal {
	message = strings.ReplaceAll(message, "`", `"`)
	for _, key := range w.table.parents {
		if strings.Contains(message, sqlsink.Quote(w.load.Schema.ID.Name)+", CONSTRAINT ") && strings.Contains(message, "FOREIGN KEY ("+sqlsink.QuoteAll(key.ChildColumns)+")") {
			return key.refusal()
		}
	}
	return sqlsink.Violation("", "a foreign key refused the row")
}

// explainCheck knows MariaDB's JSON type, which is text with a CHECK of its own. That is named table.column.
func (w *writer) explainCheck(ctx context.Context, name string) (sqlsink.Refusal, error) {
	id := w.load.Schema.ID
	column, isColumns := strings.CutPrefix(name, id.Name+".")
	if a := w.table.attribute(column); !isColumns || a == nil || a.base != "longtext" {
		return sqlsink.Broken("", name), nil
	}
	const query = "SELECT 1 FROM information_schema.check_constraints WHERE constraint_schema = $1 AND constraint_name = $2 AND check_clause = $3"
	found, err := w.session.Query(ctx, query, id.Schema, column, "json_valid("+sqlsink.Quote(column)+")")
	if len(found) > 0 {
		return sqlsink.Invalid(column, "json"), err
	}
	return sqlsink.Broken("", name), err
}
