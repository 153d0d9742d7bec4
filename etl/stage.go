package etl

import (
	"context"
	"errors"
	"time"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A Transformer changes the text of a cell. It is called from several
// goroutines at once, unless it is a [Preparer], and for empty cells too.
//
// An error leaves the cell as it was, is counted in [Result.TransformFailures],
// and fails nothing, unless it is [Fatal].
type Transformer interface {
	Transform(c *Cell) error
}

// A Validator judges a cell that has been transformed and given its type. It is
// called from several goroutines at once, unless it is a [Preparer], and for
// empty cells too, but not for one that already has a fault.
//
// An error rejects the row, unless it is [Fatal]. Its text becomes the reject's
// detail, and should say what was expected without repeating the value.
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

// A Cell is one value on its way through a stage. The pointer expires when the
// stage returns. Strings taken from it stay valid, but each holds on to some
// 64 KiB of the file: use [strings.Clone] on those kept for long.
type Cell struct {
	text   string
	arena  arena.Arena
	row    int
	column *workerColumn
	worker *worker
}

// Text returns the cell's text. In a validator that is its plain form. It is "" for an empty cell.
func (c *Cell) Text() string { return c.text }

// Value returns, in a validator, the typed value. It is [Null] for an empty cell.
func (c *Cell) Value() Value { return Value(c.text) }

// SetText replaces the cell's text. Only a transformer's change has an effect.
func (c *Cell) SetText(text string) { c.text = text }

// Buffer returns an empty slice in which to build new text without allocating,
// for [Cell.SetBytes]. It must not be used after that, or after another call of Buffer.
func (c *Cell) Buffer() []byte { return c.arena.Buffer() }

// SetBytes is [Cell.SetText] for bytes, usually those appended to [Cell.Buffer].
func (c *Cell) SetBytes(text []byte) { c.text = c.arena.String(text) }

// Apply runs one step of several on the cell. If the step fails, the cell is
// left as it was and the failure is counted. Only a [Fatal] error is returned.
func (c *Cell) Apply(step Transformer) error {
	before := c.text
	if err := step.Transform(c); err != nil {
		return c.failed(before, err)
	}
	return nil
}

func (c *Cell) failed(before string, err error) error {
	if IsFatal(err) {
		return err
	}
	c.text = before
	c.worker.batch.failures[c.column.index]++
	return nil
}

// Line returns the line of the file on which the cell's row starts.
func (c *Cell) Line() int64 { return c.worker.batch.sent.lines[c.row] }

// Context returns the load's context.
func (c *Cell) Context() context.Context { return c.worker.ctx }

// Row returns the cell's row. A transformer sees it as it was sent, and a
// validator sees it transformed and typed, so the order of columns never matters.
func (c *Cell) Row() Row { return Row{c} }

// A Row gives a stage the other cells of its row. It expires with its [Cell].
type Row struct{ cell *Cell }

// Get returns the cell of a column, and [Null] if there is no such column.
func (r Row) Get(name string) Value {
	v, _ := r.Lookup(name)
	return v
}

// Lookup returns the cell of a column, and whether there is one. The name is a
// loaded column's, or else any header of the file; a header that is not loaded
// is always seen as it was sent. A cell that is empty, absent or at fault is [Null].
func (r Row) Lookup(name string) (Value, bool) { return r.cell.worker.lookup(r.cell.row, name) }
