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
)

// Modes lists every mode.
func Modes() []Mode {
	return []Mode{CreateOnly, UpdateOnly, CreateOrUpdate, Delete, Append, Replace, ReplaceFile}
}

// Keyed reports whether the mode needs a table with a key.
func (m Mode) Keyed() bool {
	return m == CreateOnly || m == UpdateOnly || m == CreateOrUpdate || m == Delete
}

// Clears reports whether the mode removes stored rows before it writes.
func (m Mode) Clears() bool { return m == Replace || m == ReplaceFile }

// Updates reports whether the mode changes stored rows, and so has to tell [Same] from [Different].
func (m Mode) Updates() bool { return m == UpdateOnly || m == CreateOrUpdate }

func (m Mode) creates() bool { return m != UpdateOnly && m != Delete }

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
)

// String returns the outcome in lower case.
func (o Outcome) String() string {
	if o < Created || o > Rejected {
		return fmt.Sprintf("Outcome(%d)", uint8(o))
	}
	return [...]string{"created", "updated", "deleted", "unchanged", "rejected"}[o-1]
}

// Outcome is the rule of the mode: what becomes of a row, given what the table holds under its key.
func (m Mode) Outcome(match Match) Outcome {
	switch {
	case match == Absent && m.creates():
		return Created
	case match == Absent:
		return Rejected
	case m == Delete:
		return Deleted
	case !m.Updates():
		return Rejected
	case match == Same:
		return Unchanged
	}
	return Updated
}

// refusal is the one reason for which the mode rejects a row.
func (m Mode) refusal() (code reject.Code, detail string) {
	switch m {
	case UpdateOnly:
		return reject.UnknownData, "no row has this key, and UPDATE_ONLY creates none"
	case Delete:
		return reject.NotFound, "no row has this key"
	default:
		return reject.DataAlreadyExists, "a row with this key is already in the table, or earlier in the file"
	}
}
