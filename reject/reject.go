// Package reject describes the rows that a load refuses, and hands them back:
// as files that can be corrected and loaded again ([Dir], [Files]), or in memory ([Collector]).
package reject

import "fmt"

// A Code says why a row was refused.
type Code string

// The reasons for which a row is refused.
const (
	MalformedRow        Code = "MALFORMED_ROW"        // wrong field count, broken quoting or a broken JSON line
	MissingFieldValue   Code = "MISSING_FIELD_VALUE"  // a required or key value is empty
	InvalidFieldValue   Code = "INVALID_FIELD_VALUE"  // invalid bytes, too long, of the wrong type, or against a rule
	UnknownReference    Code = "UNKNOWN_REFERENCE"    // no such parent row
	DataAlreadyExists   Code = "DATA_ALREADY_EXISTS"  // the key is there, and the mode only creates
	UnknownData         Code = "UNKNOWN_DATA"         // the key is not there, and the mode only updates
	NotFound            Code = "NOT_FOUND"            // the key to delete is not there
	DuplicateObject     Code = "DUPLICATE_OBJECT"     // breaks a unique constraint other than the key
	HardLimitExceeded   Code = "HARD_LIMIT_EXCEEDED"  // would take the table past its row limit
	ConstraintViolation Code = "CONSTRAINT_VIOLATION" // the database refuses the row for another reason
)

// A Stage is the check at which a row was refused. Stages are ordered: a row
// with several faults is rejected for the one of the earliest stage.
type Stage uint8

// The stages, in order.
const (
	Loading     Stage = iota // the row's form and its bytes
	CheckSchema              // required values and lengths
	Convert                  // types
	FilterRow                // rules
	Lookup                   // references
	Write                    // the mode and the table's constraints
)

var stageNames = [...]string{"loading", "checkschema", "convert", "filterrow", "lookup", "write"}

// String returns the stage as the names of reject files spell it.
func (s Stage) String() string {
	if int(s) >= len(stageNames) {
		return fmt.Sprintf("Stage(%d)", uint8(s))
	}
	return stageNames[s]
}

// A Reject is one refused row.
type Reject struct {
	Line   int64  // where the row starts in its file; in a JSON array, its position from 1
	Column string // the header at fault, as the file spells it; empty if no column is
	Code   Code
	Stage  Stage
	Detail string // every fault of the row, in words

	// Value is the cell at fault, as it was sent.
	Value string
	// Cells is the row as it was sent, one cell a header. A malformed row has
	// only one, with its whole text.
	Cells []string
	// Object is the row's own text, where it came as a JSON object.
	Object string
}

// String describes the reject in one line, without its cells.
func (r Reject) String() string { return fmt.Sprintf("line %d: %s: %s", r.Line, r.Code, r.Detail) }

// A Count is the number of rows refused for one reason in one column.
type Count struct {
	Column string
	Code   Code
	Rows   int64
}
