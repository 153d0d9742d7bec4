package etl

import (
	"fmt"

	"github.com/flatfeed/flatfeed/reject"
)

// A Mode says what a row does to the table. There is no default.
type Mode string

// The modes.
const (
	CreateOnly     Mode = "CREATE_ONLY"      // creates rows, and rejects a key that is there
	UpdateOnly     Mode = "UPDATE_ONLY"      // updates rows, and rejects a key that is not there
	CreateOrUpdate Mode = "CREATE_OR_UPDATE" // creates or updates
	Delete         Mode = "DELETE"           // deletes by key, and rejects a key that is not there
	Append         Mode = "APPEND"           // as CreateOnly, but the table needs no key
	Replace        Mode = "REPLACE"          // clears the table, then appends
	ReplaceFile    Mode = "REPLACE_FILE"     // clears the rows that came from this file, then appends
	Sync           Mode = "SYNC"             // as CreateOrUpdate, and then removes the rows whose keys the file lacks
	ByRow          Mode = "BY_ROW"           // each row has its own mode: see [Operations]
)

// Modes lists every mode.
func Modes() []Mode {
	return []Mode{CreateOnly, UpdateOnly, CreateOrUpdate, Delete, Append, Replace, ReplaceFile, Sync, ByRow}
}

// Keyed reports whether the mode needs a table with a key.
func (m Mode) Keyed() bool {
	return m == CreateOnly || m == Delete || m.Updates()
}

// Clears reports whether the mode removes stored rows before it writes.
func (m Mode) Clears() bool { return m == Replace || m == ReplaceFile }

// Updates reports whether the mode changes stored rows, and so has to tell [Same] from [Different].
func (m Mode) Updates() bool { return m.operation().Updates() }

// operation returns all that a row may do in the mode.
func (m Mode) operation() Operation {
	switch m {
	case CreateOnly, Append, Replace, ReplaceFile:
		return OpCreate
	case UpdateOnly:
		return OpUpdate
	case CreateOrUpdate, Sync:
		return OpCreate | OpUpdate
	case Delete:
		return OpDelete
	case ByRow:
		return OpCreate | OpUpdate | OpDelete
	}
	return 0
}

// An Operation is the set of things that a row may do to the table.
type Operation uint8

// The parts of an operation.
const (
	OpCreate Operation = 1 << iota
	OpUpdate
	OpDelete
)

// Creates reports whether a row whose key is absent is created.
func (o Operation) Creates() bool { return o&OpCreate != 0 }

// Updates reports whether a row whose key is there is compared, and updated if it differs.
func (o Operation) Updates() bool { return o&OpUpdate != 0 }

// Deletes reports whether a row whose key is there is deleted.
func (o Operation) Deletes() bool { return o&OpDelete != 0 }

// writes reports whether a row has values to store.
func (o Operation) writes() bool { return o&(OpCreate|OpUpdate) != 0 }

// A Match is what a table holds under a row's key.
type Match uint8

// The matches.
const (
	Absent    Match = iota // no row has the key, or there is no key
	Same                   // a row has the key, and writing would not change it
	Different              // a row has the key, and other values
)

// An Outcome is what became of a row. The zero value is none yet.
type Outcome uint8

// The outcomes.
const (
	Created Outcome = iota + 1
	Updated
	Deleted
	Unchanged
	Rejected
	Skipped

	// invalid is the outcome of a row that is rejected before the sink sees it.
	invalid
	// dropped is the outcome of a row that is skipped before the sink sees it.
	dropped
)

// String returns the outcome in lower case.
func (o Outcome) String() string {
	if o < Created || o > Skipped {
		return fmt.Sprintf("Outcome(%d)", uint8(o))
	}
	return [...]string{"created", "updated", "deleted", "unchanged", "rejected", "skipped"}[o-1]
}

// applied reports whether the table is now as the row asks.
func (o Outcome) applied() bool { return o >= Created && o <= Unchanged }

// Outcome returns what becomes of a row in a mode other than [ByRow], given what the table holds under its key.
func (m Mode) Outcome(match Match) Outcome { return m.operation().Outcome(match) }

// Outcome returns what becomes of a row, given what the table holds under its key.
func (o Operation) Outcome(match Match) Outcome {
	switch {
	case match == Absent && o.Creates():
		return Created
	case match == Absent:
		return Rejected
	case o.Deletes():
		return Deleted
	case !o.Updates():
		return Rejected
	case match == Same:
		return Unchanged
	}
	return Updated
}

// refusal returns the one reason for which the operation rejects a row.
func (o Operation) refusal() (reject.Code, *reject.Violation) {
	switch o {
	case OpUpdate:
		return reject.UnknownData, &nothingToUpdate
	case OpDelete:
		return reject.NotFound, &nothingToDelete
	default:
		return reject.DataAlreadyExists, &keyExists
	}
}
