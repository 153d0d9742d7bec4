package etl

import (
	"errors"
	"fmt"
)

var (
	// ErrInvalid is the error of a pipeline that is set up wrongly, whatever its input.
	ErrInvalid = errors.New("invalid pipeline")
	// ErrHeader is the error of a file whose header does not fit the table.
	ErrHeader = errors.New("the header does not fit")
	// ErrContradiction is the error of a pipeline that declares what its existing table is not.
	ErrContradiction = errors.New("the existing table differs from its declaration")
	// ErrTooManyRejects is the error of a load that failed for its rejects. They have been stored.
	ErrTooManyRejects = errors.New("too many rejects")
	// ErrEmpty is the error of a file with no rows that would have cleared stored ones.
	ErrEmpty = errors.New("the file has no rows")
	// ErrCommitUnknown is the one error after which rows may have been committed:
	// the link to the database broke during the commit. A job's ledger settles it on the next run.
	ErrCommitUnknown = errors.New("it is not known whether the load was committed")
)

// A Phase is a third of a load's work. The execution record calls it a stage.
type Phase string

// The phases, in order.
const (
	Retrieve   Phase = "retrieve"   // finding the file and reading its bytes
	Validation Phase = "validation" // its format, its header and its rows
	Write      Phase = "write"      // the table, and the reject files
)

// An Error is a failed load, with the phase in which it failed. A [Source] returns
// one to say that its fault is not of [Validation], as a file that cannot be read is not.
type Error struct {
	Phase Phase
	Err   error
}

// Error returns the text of Err.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// during gives an error a phase, unless it has one.
func during(phase Phase, err error) error {
	if _, has := errors.AsType[*Error](err); has || err == nil {
		return err
	}
	return &Error{phase, err}
}

func panicError(recovered any) error {
	if err, ok := recovered.(error); ok {
		return fmt.Errorf("panic: %w", err)
	}
	return fmt.Errorf("panic: %v", recovered)
}
