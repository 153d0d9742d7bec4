package etl

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/reject"
)

const (
	detailBytes    = "has bytes that are not text in the file's encoding; if that is not UTF-8, name it with encoding, such as windows-1252"
	detailNUL      = "has a NUL character; if the file is UTF-16 without a byte-order mark, say so with encoding"
	detailRequired = "a value is required"
)

// A workerColumn is one worker's means of making a column's values.
type workerColumn struct {
	stages
	name         string
	index, field int
	constant     string
	isLine       bool
	maxLength    int
	tooLong      string
	convert      converter
	narrow       func(Value) (Value, error)
	// empty is what an empty cell becomes, and absent what one that the row leaves
	// out does. Either is faulty if the column needs a value.
	empty, absent Value
}

func (c *workerColumn) init(pl *plan, index int, prepared stages) {
	column := &pl.load.Columns[index]
	*c = workerColumn{
		stages: prepared, name: column.Name, index: index, field: pl.fields[index], constant: column.Value,
		isLine: column.Name == string(RowIndex), maxLength: math.MaxInt, narrow: column.Narrow,
		convert: column.Type.converter(column.Precision, column.Scale, pl.load.Zone), empty: Null, absent: Keep,
	}
	if column.MaxLength > 0 {
		c.maxLength, c.tooLong = column.MaxLength, "expected at most "+strconv.Itoa(column.MaxLength)+" characters (max_length)"
	}
	if column.Key || column.Required && !column.HasDefault && !pl.load.Mode.Updates() {
		c.absent = faulty
	}
	if column.KeepIfEmpty {
		c.empty = c.absent
	} else if column.Key || column.Required {
		c.empty = faulty
	}
}

// fill takes a column of the tile from its text as sent to its typed values.
func (w *worker) fill(c *workerColumn, from, to int) error {
	b, cell, width := w.batch, &w.cell, len(w.columns)
	cell.column = c
	sent, sentWidth, values := b.sent.cells, b.sent.width, b.values
	unusual := c.field == noField || len(w.noted) > 0 || len(w.nullValues) > 0 || !b.sent.sound
	for row := from; row < to; row++ {
		value := &values[row*width+c.index]
		var text string
		if !unusual {
			text = sent[row*sentWidth+c.field]
		} else if text = w.text(c, row, from); text != "" && text[0] == 0 {
			*value = w.unset(c, row, Value(text))
			continue
		}
		if c.transform != nil {
			cell.text, cell.row = text, row
			if err := c.transform.Transform(cell); err != nil {
				if err := cell.failed(text, err); err != nil {
					return err
				}
			}
			text = cell.text
		}
		switch {
		case text == "":
			*value = w.required(c, row, c.empty)
		case text[0] == 0:
			*value = w.fault(row, c.index, reject.Loading, reject.InvalidFieldValue, detailNUL)
		case len(text) > c.maxLength && utf8.RuneCountInString(text) > c.maxLength:
			*value = w.fault(row, c.index, reject.CheckSchema, reject.InvalidFieldValue, c.tooLong)
		case c.convert == nil && c.narrow == nil:
			*value = Value(text)
		default:
			cell.row = row
			*value = w.typed(c, row, text)
		}
	}
	return nil
}

// text returns what a cell starts as, where that may not be simply its field.
// It is Keep or faulty for a cell that goes no further.
func (w *worker) text(c *workerColumn, row, from int) string {
	sent := &w.batch.sent
	switch {
	case c.isLine:
		return w.arena.String(strconv.AppendInt(w.arena.Buffer(), sent.lines[row], 10))
	case c.field == noField:
		return c.constant
	case len(w.noted) > 0 && w.noted[(row-from)*len(w.columns)+c.index] != "":
		return string(w.noted[(row-from)*len(w.columns)+c.index])
	}
	text := sent.cells[row*sent.width+c.field]
	switch {
	case slices.Contains(w.nullValues, text):
		return ""
	case sent.sound || isSound(text):
		return text
	case utf8.ValidString(text):
		return string(w.fault(row, c.index, reject.Loading, reject.InvalidFieldValue, detailNUL))
	}
	return string(w.fault(row, c.index, reject.Loading, reject.InvalidFieldValue, detailBytes))
}

// unset returns the value of a cell that is absent, or already at fault.
func (w *worker) unset(c *workerColumn, row int, mark Value) Value {
	if mark == Keep {
		return w.required(c, row, c.absent)
	}
	return faulty
}

func (w *worker) required(c *workerColumn, row int, v Value) Value {
	if v == faulty {
		w.fault(row, c.index, reject.CheckSchema, reject.MissingFieldValue, detailRequired)
	}
	return v
}

func (w *worker) typed(c *workerColumn, row int, text string) Value {
	var err error
	if c.convert != nil {
		text, err = c.convert(text, &w.arena)
	}
	v := Value(text)
	if c.narrow != nil && err == nil {
		v, err = c.narrow(v)
	}
	if err != nil {
		return w.fault(row, c.index, reject.Convert, reject.InvalidFieldValue, err.Error())
	}
	return v
}

// validate leaves the values as they are, so that no validator depends on another's verdict.
func (w *worker) validate(c *workerColumn, from, to int) error {
	cell, width, values := &w.cell, len(w.columns), w.batch.values
	cell.column = c
	for row := from; row < to; row++ {
		v := values[row*width+c.index]
		if v != "" && v[0] == 0 {
			if v == faulty {
				continue
			}
			v = Null
		}
		cell.text, cell.row = string(v), row
		if err := c.validate.Validate(cell); err != nil {
			if IsFatal(err) {
				return err
			}
			// A look-up that was cut short says nothing of the row.
			if w.ctx.Err() != nil {
				return fmt.Errorf("%w: %w", w.ctx.Err(), err)
			}
			w.fault(row, c.index, reject.FilterRow, reject.InvalidFieldValue, err.Error())
		}
	}
	return nil
}
