package sqlsink

import (
	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A Refusal is why a table does not take a row. It is worded from the schema
// alone: a database's own message may quote a cell. The zero value is none.
type Refusal struct {
	Code           reject.Code
	Column, Detail string
}

// Reject gives a refusal to a row.
func (l *Load) Reject(b *etl.Batch, row int, r Refusal) {
	b.Reject(row, r.Code, r.Column, r.Detail)
	// A trigger may have turned the row's key into that of a stored row, which the file then does not lack.
	if l.absent != nil && l.HasSideEffects && r.Code == reject.DuplicateObject && indexOf(l.Columns[:l.Keys], r.Column) >= 0 {
		l.absent.unsure = true
	}
}

// NoParent refuses a row whose reference leads nowhere.
func NoParent(column, parent string) Refusal {
	return Refusal{reject.UnknownReference, column, "no row of " + parent + " has this value"}
}

// Duplicate refuses a row that breaks a unique constraint. Columns are those that it is made from.
func Duplicate(columns []string) Refusal {
	switch len(columns) {
	case 0:
		return Refusal{reject.DuplicateObject, "", "another row has the same values, which must be unique"}
	case 1:
		return Refusal{reject.DuplicateObject, columns[0], "another row has this value, which must be unique"}
	}
	return Refusal{reject.DuplicateObject, columns[0], "another row has the same " + QuoteAll(columns) + ", which must be unique together"}
}

// Missing refuses a row that leaves a NOT NULL column empty.
func Missing(column string) Refusal {
	return Refusal{reject.MissingFieldValue, column, "a value is required"}
}

// Invalid refuses a value that the database cannot read as a type, or would have to round or cut.
func Invalid(column, typeName string) Refusal {
	return Refusal{reject.InvalidFieldValue, column, "expected a value that " + typeName + " holds exactly"}
}

// Broken refuses a row for a named constraint. Column is the only one that it looks at, or "".
func Broken(column, constraint string) Refusal {
	return Violation(column, "the row breaks the constraint "+constraint)
}

// Violation refuses a row for any other reason.
func Violation(column, detail string) Refusal {
	return Refusal{reject.ConstraintViolation, column, detail}
}

// The details of a [Violation] that every database has.
const (
	StillReferenced = "other rows still refer to this one"
	FunctionFailed  = "an expression in a constraint, an index or a trigger cannot take the row's values"
	TriggerRefused  = "a trigger refused the row"
	TriggerSkipped  = "a trigger or a policy kept the row from being written"
)
