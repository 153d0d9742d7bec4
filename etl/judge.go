package etl

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/plain"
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
		c.maxLength = column.MaxLength
		c.tooLong = "expected at most " + strconv.Itoa(column.MaxLength) + " characters (max_length)"
	}
	if column.Key || (column.Required && !column.HasDefault && !pl.load.Mode.Updates()) {
		c.absent = faulty
	}
	if column.KeepIfEmpty {
		c.empty = c.absent
	} else if column.Key || column.Required {
		c.empty = faulty
	}
}

// fill takes a column of the tile from its text as sent to its typed values. Each
// pass is a loop of its own, since a call in a loop makes it reload all that it uses.
func (w *worker) fill(c *workerColumn, from, to int) error {
	b := w.batch
	width := len(w.columns)
	w.cell.column = c
	values := strided[Value]{b.values[from*width+c.index:], width}
	if c.field == noField || len(w.noted) > 0 || len(w.nullValues) > 0 || !b.sent.sound {
		for row := from; row < to; row++ {
			values.cells[(row-from)*width] = Value(w.text(c, row, from))
		}
		return judge(w, c, values, values, from, to)
	}
	return judge(w, c, values, strided[string]{b.sent.cells[from*b.sent.width+c.field:], b.sent.width}, from, to)
}

// A strided is one column of a tile, from its first row.
type strided[S ~string] struct {
	cells  []S
	stride int
}

func judge[S ~string](w *worker, c *workerColumn, values strided[Value], texts strided[S], from, to int) (err error) {
	if c.transform == nil {
		screen(w, c, values, texts, from, to)
	} else {
		err = transform(w, c, values, texts, from, to)
	}
	if err == nil && (c.convert != nil || c.narrow != nil) {
		w.convert(c, values, from, to)
	}
	return err
}

// transform is screen for a column that has a transformer.
func transform[S ~string](w *worker, c *workerColumn, values strided[Value], texts strided[S], from, to int) error {
	cell := &w.cell
	for i := range to - from {
		v := Value(texts.cells[i*texts.stride])
		if !isMark(v) {
			cell.text = string(v)
			cell.row = from + i
			if err := c.transform.Transform(cell); err != nil {
				if err := cell.failed(string(texts.cells[i*texts.stride]), err); err != nil {
					return err
				}
			}
			if v = Value(cell.text); isMark(v) {
				v = w.fault(cell.row, c.index, reject.Loading, reject.InvalidFieldValue, detailNUL)
			}
		}
		if !v.IsSet() || len(v) > c.maxLength {
			v = w.screened(c, from+i, v)
		}
		values.cells[i*values.stride] = v
	}
	return nil
}

// isMark reports whether a cell is Keep or faulty, and goes no further.
func isMark(v Value) bool { return v != "" && v[0] == 0 }

// screen holds cells to being there and to their length.
func screen[S ~string](w *worker, c *workerColumn, values strided[Value], texts strided[S], from, to int) {
	for i, longest := 0, c.maxLength; i < to-from; i++ {
		v := Value(texts.cells[i*texts.stride])
		if !v.IsSet() || len(v) > longest {
			v = w.screened(c, from+i, v)
		}
		values.cells[i*values.stride] = v
	}
}

func (w *worker) screened(c *workerColumn, row int, v Value) Value {
	switch {
	case v == faulty:
		return v
	case v == Null:
		v = c.empty
	case v == Keep:
		v = c.absent
	case utf8.RuneCountInString(string(v)) > c.maxLength:
		return w.fault(row, c.index, reject.CheckSchema, reject.InvalidFieldValue, c.tooLong)
	}
	if v == faulty {
		w.fault(row, c.index, reject.CheckSchema, reject.MissingFieldValue, detailRequired)
	}
	return v
}

func (w *worker) convert(c *workerColumn, values strided[Value], from, to int) {
	for i := range to - from {
		value := &values.cells[i*values.stride]
		v := *value
		if !v.IsSet() {
			continue
		}
		var err error
		if c.convert != nil {
			var text string
			text, err = c.convert(string(v), &w.cell.arena)
			v = Value(text)
		}
		if c.narrow != nil && err == nil {
			w.cell.row = from + i // for the place of a panic
			v, err = c.narrow(v)
		}
		if err != nil {
			v = w.fault(from+i, c.index, reject.Convert, reject.InvalidFieldValue, err.Error())
		}
		*value = v
	}
}

// text returns what a cell starts as, where that may not be simply its field.
// It is Keep or faulty for a cell that goes no further.
func (w *worker) text(c *workerColumn, row, from int) string {
	sent := &w.batch.sent
	switch {
	case c.isLine:
		return w.cell.arena.String(strconv.AppendInt(w.cell.arena.Buffer(), sent.lines[row], 10))
	case c.field == noField:
		return c.constant
	case len(w.noted) > 0 && w.noted[(row-from)*len(w.columns)+c.index] != "":
		return string(w.noted[(row-from)*len(w.columns)+c.index])
	}
	text := sent.cells[row*sent.width+c.field]
	switch {
	case slices.Contains(w.nullValues, text):
		return ""
	case sent.sound || plain.IsText(text):
		return text
	case utf8.ValidString(text):
		return string(w.fault(row, c.index, reject.Loading, reject.InvalidFieldValue, detailNUL))
	}
	return string(w.fault(row, c.index, reject.Loading, reject.InvalidFieldValue, detailBytes))
}

// validate leaves the values as they are, so that no validator depends on another's verdict.
func (w *worker) validate(c *workerColumn, from, to int) error {
	cell := &w.cell
	width := len(w.columns)
	values := w.batch.values
	cell.column = c
	for row := from; row < to; row++ {
		v := values[row*width+c.index]
		if isMark(v) {
			if v == faulty {
				continue
			}
			v = Null
		}
		cell.text = string(v)
		cell.row = row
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
