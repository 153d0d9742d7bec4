package etl

import (
	"context"
	"errors"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A Cell is one value on its way through a stage. The pointer expires when the
// stage returns. Strings taken from it, other than by [Cell.Peek], stay valid, but each
// holds on to some 64 KiB of the file: use [strings.Clone] on those kept for long.
type Cell struct {
	cellState
	arena  arena.Arena
	worker *worker
	// kept says that a stage has been given text of the batch that it may keep.
	kept bool
}

// A cellState is the part of a [Cell] that differs from one cell to the next.
type cellState struct {
	text   string
	row    int
	column *workerColumn
	// firstLength is that of the text before the first step.
	firstLength int
	// failure is the error of the first step that failed, if that rejects the row.
	failure error
}

// Text returns the cell's text. In a validator that is its plain form. It is "" for an empty cell.
func (c *Cell) Text() string {
	c.kept = true
	return c.text
}

// Peek is [Cell.Text] for a stage that keeps no part of the text once it returns, other than by SetText: not as
// a map's key, and not in an error. A load to a file is about a tenth faster if all of its stages use it.
func (c *Cell) Peek() string { return c.text }

// Value returns, in a validator, the typed value. It is [Null] for an empty cell.
func (c *Cell) Value() Value { return Value(c.Text()) }

// IsNumber reports whether the file stored the cell as a number, as a workbook or JSON can, and
// no step has made anything but a plain number of it. Such a cell has no local spelling: its point is a decimal point.
func (c *Cell) IsNumber() bool {
	sent := &c.worker.batch.sent
	field := c.column.field
	if field == noField || !sent.isNumber(c.row, field) {
		return false
	}
	if sent.row(c.row)[field] == c.text {
		return true
	}
	_, err := plain.Float(c.text, &c.arena)
	return err == nil
}

// IsTime reports whether the file stored the cell as a date, with or without a time, as a workbook
// or Parquet can, and no step has changed it. Such a cell has its month before its day.
func (c *Cell) IsTime() bool {
	sent := &c.worker.batch.sent
	field := c.column.field
	if field == noField || !sent.isTime(c.row, field) {
		return false
	}
	return sent.row(c.row)[field] == c.text && plain.CheckTime(c.text) == nil
}

// SetText replaces the cell's text. Only a transformer's change has an effect.
func (c *Cell) SetText(text string) { c.text = text }

// Buffer returns an empty slice in which to build new text without allocating,
// for [Cell.SetBytes]. It must not be used after that, or after another call of Buffer.
func (c *Cell) Buffer() []byte { return c.arena.Buffer() }

// SetBytes is [Cell.SetText] for bytes, usually those appended to [Cell.Buffer].
func (c *Cell) SetBytes(text []byte) { c.text = c.arena.String(text) }

// Steps may make a cell this many times as long as it was, and this many bytes more.
const (
	growthFactor = 16
	growthBytes  = 4 << 10
)

// CheckGrowth is for a step that can multiply the text, to call before it builds so many bytes. It fails
// past 16 times the cell's first length plus 4 KiB. A step that returns that error rejects the row.
func (c *Cell) CheckGrowth(length int64) error {
	if length > growthFactor*int64(c.firstLength)+growthBytes {
		return &grownTooLong
	}
	return nil
}

// Apply runs one step of several on the cell. If the step fails, the cell is left as it was,
// and the failure counts as that of a [Transformer] does. Only a [Fatal] error is returned.
func (c *Cell) Apply(step Transformer) error {
	before := c.text
	if err := step.Transform(c); err != nil {
		return c.failed(before, err)
	}
	return nil
}

// A harmlessError is the error of a step whose input the column's type can be trusted to read.
type harmlessError interface {
	error
	Harmless() bool
}

func (c *Cell) failed(before string, err error) error {
	if IsFatal(err) {
		return err
	}
	c.text = before
	c.worker.failedSteps = append(c.worker.failedSteps, place{c.row, c.column.index})
	if c.failure != nil || (!c.column.rejectsFailure && !errors.Is(err, &grownTooLong)) {
		return nil
	}
	if harmless, ok := errors.AsType[harmlessError](err); !ok || !harmless.Harmless() {
		c.failure = err
	}
	return nil
}

// Line returns the line of the file on which the cell's row starts.
func (c *Cell) Line() int64 { return c.worker.batch.sent.lines[c.row] }

// Context returns the load's context.
func (c *Cell) Context() context.Context { return c.worker.ctx }

// Row returns the cell's row. A transformer sees it as it was sent, and a
// validator sees it transformed and typed, so the order of columns never matters.
func (c *Cell) Row() Row {
	if c.column.headerless {
		c.worker.fail(errComputesInTransform)
	}
	c.kept = true
	return Row{c.worker}
}

var errComputesInTransform = errors.New("the file has no header for it, so what its Transform makes of the row would never be stored: use Compute")
