// Package cellerr marks the errors of code that had cells in hand, so that a job can keep those out of its record.
package cellerr

import (
	"errors"
	"strings"
)

// An Error is a stage's or a sink's, and may repeat a cell.
type Error struct {
	Err error
	// Cell is the one that was being worked on, if any, and Cells all that were at hand.
	Cell  string
	Cells []string
	// Unknown says that the cells are no longer at hand, as at a commit, which may complain of any row.
	Unknown bool
}

// Error returns the text of Err.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// WithoutCells returns an error's text for a log: what the code that had cells in hand said is left out.
func WithoutCells(err error) string {
	marked, ok := errors.AsType[*Error](err)
	if !ok || marked.Error() == "" {
		return err.Error()
	}
	return strings.Replace(err.Error(), marked.Error(), "(an error that may repeat a cell)", 1)
}
