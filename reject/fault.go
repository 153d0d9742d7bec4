package reject

// A Violation is what is wrong with a cell, in a form that a service can word or
// translate by itself. Types, steps and rules return one as their error. It never
// repeats the cell, so one Violation serves every row.
type Violation struct {
	// Rule is a stable id, such as max_length. An error of any other type has the id custom.
	Rule string `json:"rule"`
	// Args are the rule's own settings, such as the length. They must not be changed.
	Args map[string]string `json:"args,omitempty"`
	// Message says what was expected, to the person who made the file.
	Message string `json:"message"`
	// Hint tells an operator which setting would let the cell load. It is left out of JSON.
	Hint string `json:"-"`
}

// Error returns the message and the hint.
func (v *Violation) Error() string {
	if v.Hint == "" {
		return v.Message
	}
	return v.Message + "; " + v.Hint
}

// A Fault is one thing wrong with a row.
type Fault struct {
	// Column is the header at fault, as the file spells it. It is empty if no column is.
	Column string `json:"column"`
	// Position is that header's place in the row, from 1. It is 0 if no cell is at fault.
	Position int  `json:"position,omitempty"`
	Code     Code `json:"reason"`
	Violation
}
