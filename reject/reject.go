// Package reject describes the rows that a load refuses, and hands them back:
// as files that can be corrected and loaded again ([Dir], [Files]), or in memory ([Collector]).
package reject

import (
	"fmt"
	"slices"
	"strings"
)

// A Code says why a row was refused.
type Code string

// The reasons for which a row is refused.
const (
	MalformedRow        Code = "MALFORMED_ROW"        // wrong field count, broken quoting or a broken JSON line
	NotData             Code = "NOT_DATA"             // a total, a note or a second header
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

// MarshalText returns the stage's name.
func (s Stage) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a stage's name.
func (s *Stage) UnmarshalText(name []byte) error {
	i := slices.Index(stageNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("there is no stage %q", name)
	}
	*s = Stage(i)
	return nil
}

// A Reject is one refused row. As JSON it is fit for the person who sent the
// file: it has the row's cells and faults, and no hints for operators.
type Reject struct {
	// Line is where the row starts in its file. In a JSON array it is the position, from 1.
	Line int64 `json:"line"`
	// Column is the header at fault, as the file spells it. It is empty if no column is.
	Column string `json:"column"`
	Code   Code   `json:"reason"`
	Stage  Stage  `json:"stage"`
	// Detail has every fault of the row in words, with the hints.
	Detail string `json:"-"`
	// Faults has the same one by one. The first is the one that the row is rejected for.
	Faults []Fault `json:"faults"`

	// Value is the cell at fault, as it was sent.
	Value string `json:"value"`
	// Cells is the row as it was sent, one cell a header. A malformed row has
	// only one, with its whole text.
	Cells []string `json:"cells"`
	// Numbers marks the Cells that the file stored as numbers. It is empty if none was.
	Numbers []bool `json:"-"`
	// Object is the row's own text, where it came as a JSON object.
	Object string `json:"-"`
	// Note ends the detail in a reject file. It has what loading the row again must know of it.
	Note string `json:"-"`
}

// Clone returns a copy that may be kept, and holds on to no other part of the file.
func (r Reject) Clone() Reject {
	r.Faults = slices.Clone(r.Faults)
	r.Numbers = slices.Clone(r.Numbers)
	r.Value = strings.Clone(r.Value)
	r.Object = strings.Clone(r.Object)
	r.Cells = slices.Clone(r.Cells)
	for i, cell := range r.Cells {
		r.Cells[i] = strings.Clone(cell)
	}
	return r
}

// String describes the reject in one line, without its cells.
func (r Reject) String() string { return fmt.Sprintf("line %d: %s: %s", r.Line, r.Code, r.Detail) }

// A Count is the number of rows refused for one reason in one column.
type Count struct {
	Column string `json:"column"`
	Code   Code   `json:"reason"`
	Rows   int64  `json:"count"`
}
