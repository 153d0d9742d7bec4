package job

import (
	"errors"
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

var (
	// ErrInactive is the error of a job that has been deactivated.
	ErrInactive = errors.New("the job is deactivated: activate it to run it")
	// ErrAlreadyRun is the error of a scheduled time or a deadline that has been dealt with.
	ErrAlreadyRun = errors.New("this scheduled time has had its run")
	// ErrBusy is the error of a run with [Options.NoWait] while another is under way.
	ErrBusy = etl.ErrBusy
	// ErrMissing is the error of a required file that is not there.
	ErrMissing = errors.New("a required file is missing")
	// ErrChanged is the error of a file that changed while it was read.
	ErrChanged = source.ErrChanged
	// ErrNotFound is the error of an execution, a reject file or a table that the job does not have.
	ErrNotFound = errors.New("not found")
	// ErrKeyReused is the error of an idempotency key that came before with other rows.
	ErrKeyReused = errors.New("the idempotency key was used for other rows")
)

// A CheckError is a mistake in a job, or in the options of a run. It is an [etl.ErrInvalid].
type CheckError struct {
	// File is a position in the job's Files and Load one in that file's Loads, from 0. Each is -1 if none is at fault.
	File, Load int
	// Table is the key in the job's Tables, if a declaration is at fault. File and Load are then -1.
	Table string
	// Column names the column of that table or load, if one is at fault.
	Column string
	// Field is the setting as a definition spells it, such as "mode" or "rejects.keep". It may be empty.
	Field string
	Err   error
}

// Error says where the mistake is, and what it is.
func (e *CheckError) Error() string {
	var place []string
	if e.File >= 0 {
		place = append(place, fmt.Sprintf("file %d", e.File+1))
	}
	if e.Load >= 0 {
		place = append(place, fmt.Sprintf("load %d", e.Load+1))
	}
	if e.Table != "" {
		place = append(place, fmt.Sprintf("table %q", e.Table))
	}
	if e.Column != "" {
		place = append(place, fmt.Sprintf("column %q", e.Column))
	}
	if e.Field != "" {
		place = append(place, e.Field)
	}
	if len(place) == 0 {
		return e.Err.Error()
	}
	return strings.Join(place, ", ") + ": " + e.Err.Error()
}

// Unwrap returns Err and [etl.ErrInvalid].
func (e *CheckError) Unwrap() []error { return []error{e.Err, etl.ErrInvalid} }

// A reworded error has a text of its own for its cause.
type reworded struct {
	text string
	err  error
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.err }

// during gives an error a phase, unless it has one.
func during(phase etl.Phase, err error) error {
	if _, has := errors.AsType[*etl.Error](err); has || err == nil {
		return err
	}
	return &etl.Error{Phase: phase, Err: err}
}
