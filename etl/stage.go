package etl

import (
	"errors"
	"time"
)

// A Transformer changes the text of a cell. It is called from several
// goroutines at once, unless it is a [Preparer], and for empty cells too.
//
// An error leaves the cell as it was, and is counted in [Result.TransformFailures].
// It rejects the row if the column is not text, since the type would read the cell by
// other rules, or has RejectOnFailure. An error with a method Harmless() bool that is true
// rejects nothing, and one that is [Fatal] fails the load.
type Transformer interface {
	Transform(c *Cell) error
}

// A Validator judges a cell that has been transformed and given its type. It is
// called from several goroutines at once, unless it is a [Preparer], and for
// empty cells too, but not for one that already has a fault.
//
// An error rejects the row, unless it is [Fatal] or a [Warning]. Its text becomes the reject's
// detail, and should say what was expected without repeating the value.
// A [reject.Violation] gives it an id too.
type Validator interface {
	Validate(c *Cell) error
}

// A Preparer is a [Transformer] or [Validator] that needs setting up; S is that
// interface. Prepare is called once for each goroutine, never by two at a time,
// and first before anything is read. What it returns is used by that goroutine
// alone. Its error is how a constructor's bad argument comes back from [Pipeline.Run].
type Preparer[S any] interface {
	Prepare(env Env) (S, error)
}

// Env is what a stage is told before it runs.
type Env struct {
	// Column is the column that the stage works on. Its Type is zero only in
	// [Pipeline.Check], where the table has not been looked at.
	Column Column
	// RunDate is the day that the load runs for.
	RunDate time.Time
	// Zone is the zone of times that have no offset.
	Zone *time.Location
}

// Prepare returns a stage ready for one goroutine. A stage that holds others calls it for each.
func Prepare[S any](stage S, env Env) (S, error) {
	if preparer, ok := any(stage).(Preparer[S]); ok {
		return preparer.Prepare(env)
	}
	return stage, nil
}

// Fatal marks an error of a stage as not the row's fault, such as a look-up
// service that is down: it fails the load. So does a panic.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// IsFatal reports whether an error is, or wraps, one that [Fatal] marked.
func IsFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Warning marks the error of a validator or a check as one that lets the row load. The row is counted in [Counters.Warned].
func Warning(err error) error {
	if err == nil {
		return nil
	}
	return warningError{err}
}

// IsWarning reports whether an error is, or wraps, one that [Warning] marked.
func IsWarning(err error) bool {
	_, warns := errors.AsType[warningError](err)
	return warns
}

type warningError struct{ error }

func (e warningError) Unwrap() error { return e.error }
