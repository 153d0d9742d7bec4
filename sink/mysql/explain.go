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
func (*windowRows) Classify(err error) sqlsink.Fault {
	refused, ok := errors.AsType[rowError](err)
	switch {
	case !ok:
		return sqlsink.Fatal
	case refused.cause.Number == erDuplicate:
		return sqlsink.Duplicated
	}
	return sqlsink.RowFault
}

func (r *windowRows) Explain(ctx context.Context, w *sqlsink.Window, failure error) (sqlsink.Refusal, error) {
	cause := serverError(failure)
	if isSignal(cause) {
		return sqlsink.Violation("", sqlsink.TriggerRefused), nil
	}
	if refusal, err := r.judge.explain(ctx, w, cause.Number == erDuplicate || cause.Number == erNoParent); refusal.Code != "" || err != nil {
		return refusal, err
	}
	switch cause.Number {
	case erDuplicate:
		return r.explainDuplicate(cause.Message)
	case erNoParent:
		return r.explainReference(cause.Message), nil
	case erReferenced:
		return sqlsink.Violation("", sqlsink.StillReferenced), nil
	case erCheck, erCheckInMariaDB:
		return r.explainCheck(ctx, submatch(checkInMessage().FindStringSubmatch(cause.Message)))
	case erNoPartition:
		return sqlsink.Violation("", "no partition of the table takes the row"), nil
	case erRowSize:
		return sqlsink.Violation("", "the row is larger than InnoDB can store in this table"), nil
	}
	a := r.table.attribute(submatch(columnInMessage().FindStringSubmatch(cause.Message)))
	switch {
	case a == nil || a.generated:
		return sqlsink.Violation("", sqlsink.FunctionFailed), nil
	case cause.Number == erNull || cause.Number == erNoDefault:
		return sqlsink.Missing(a.name), nil
	case r.hasRunOut(a.name):
		return sqlsink.Refusal{}, r.errRunOut()
	}
	return sqlsink.Invalid(a.name, a.typeName), nil
}

// hasRunOut reports whether a column that the server has refused is one whose values it counts itself.
func (r *windowRows) hasRunOut(name string) bool {
	return r.table.attribute(name).counts && r.load.Positions([]string{name}) == nil
}

func (r *windowRows) errRunOut() error {
	return fmt.Errorf("the AUTO_INCREMENT column of %s has no number left", r.load.Schema.ID.SQL())
}

func (r *windowRows) explainDuplicate(message string) (sqlsink.Refusal, error) {
	for _, index := range r.table.indexes {
		// MariaDB does not say whose index it is, and a trigger may have written to another table.
		if strings.HasSuffix(message, " key '"+index.name+"'") || strings.HasSuffix(message, " key '"+r.load.Schema.ID.Name+"."+index.name+"'") {
			columns := index.key.Columns
			if len(columns) == 1 && r.hasRunOut(columns[0]) && !r.load.Schema.HasTriggers {
				return sqlsink.Refusal{}, r.errRunOut()
			}
			return sqlsink.Duplicate(columns), nil
		}
	}
	return sqlsink.Duplicate(nil), nil
}

// explainReference is for a value that the judge has not seen: a default, or one that a trigger may have set.
func (r *windowRows) explainReference(message string) sqlsink.Refusal {
	message = strings.ReplaceAll(message, "`", `"`)
	for _, key := range r.table.parents {
		if strings.Contains(message, sqlsink.Quote(r.load.Schema.ID.Name)+", CONSTRAINT ") && strings.Contains(message, "FOREIGN KEY ("+sqlsink.QuoteAll(key.ChildColumns)+")") {
			return sqlsink.NoParent(key.ChildColumns[0], sqlsink.Quote(key.parent.Name))
		}
	}
	return sqlsink.Violation("", "a foreign key refused the row")
}

// explainCheck knows MariaDB's JSON type, which is text with a CHECK of its own. That is named table.column.
func (r *windowRows) explainCheck(ctx context.Context, name string) (sqlsink.Refusal, error) {
	id := r.load.Schema.ID
	column, isColumns := strings.CutPrefix(name, id.Name+".")
	if a := r.table.attribute(column); !isColumns || a == nil || a.base != "longtext" {
		return sqlsink.Broken("", name), nil
	}
	const query = "SELECT 1 FROM information_schema.check_constraints WHERE constraint_schema = $1 AND constraint_name = $2 AND check_clause = $3"
	found, err := r.session.Query(ctx, query, id.Schema, column, "json_valid("+sqlsink.Quote(column)+")")
	if len(found) > 0 {
		return sqlsink.Invalid(column, "json"), err
	}
	return sqlsink.Broken("", name), err
}
