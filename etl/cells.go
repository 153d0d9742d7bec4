package etl

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/reject"
)

// A workerColumn is one worker's means of making a column's values.
type workerColumn struct {
	*plannedColumn
	stages
	index int
	// faultsUnder is the column that its faults are reported under: itself, or the computed one whose header it reads.
	faultsUnder    int
	rejectsFailure bool
	isLine         bool
	maxLength      int
	tooLong        *reject.Violation
	convert        converter
	narrow         func(Value) (Value, error)
	// empty is what an empty cell becomes, and absent what one that the row leaves
	// out does. Either is faulty if the column needs a value.
	empty, absent Value

	// computation is set if the values come from the rest of the row.
	computation *computation
	progress    progress
}

func newWorkerColumn(pl *plan, index int, prepared stages) workerColumn {
	column := pl.columns[index].readAs()
	c := workerColumn{
		plannedColumn:  &pl.columns[index],
		stages:         prepared,
		index:          index,
		faultsUnder:    index,
		rejectsFailure: column.RejectOnFailure || (column.Type != String && column.Type != ""),
		isLine:         column.Name == string(RowIndex),
		maxLength:      math.MaxInt,
		convert:        column.Type.converter(column.Precision, column.Scale, pl.load.Zone),
		narrow:         column.Narrow,
		empty:          column.IfEmpty,
		absent:         Keep,
	}
	if column.MaxLength > 0 {
		c.maxLength = column.MaxLength
		c.tooLong = tooLong(column.MaxLength)
	}
	if c.empty == Null && (column.Key || column.Required) {
		c.empty = faulty
	}
	neededInEveryRow := column.Required && !column.HasDefault && !pl.load.Operations.Updates()
	if column.Key || neededInEveryRow || c.scope != Null || (column.IfEmpty != Null && !pl.load.Operations.Updates()) {
		c.absent = c.empty
	}
	if column.KeepIfEmpty {
		c.empty = c.absent
	}
	return c
}

// A progress is how far a column of the tile has come.
type progress uint8

const (
	made progress = iota
	waiting
	underWay
)

// need gives a column its values for the tile's rows, unless it has them. A function
// that reads the column has it called from within, so it leaves the worker as it found it.
func (w *worker) need(column int) {
	c := &w.columns[column]
	if c.progress == underWay {
		w.fail(badColumn(c.Name, "expr", errCircle))
	}
	if c.progress != waiting || w.err != nil {
		return
	}
	caller := w.call
	callersCell := w.cell.cellState
	w.call = call{}
	w.cell.cellState = cellState{column: c}
	c.progress = underWay
	if c.computation == nil {
		w.fill(c)
	} else {
		w.compute(c)
	}
	c.progress = made
	w.call = caller
	w.cell.cellState = callersCell
}

// A strided is one column of a batch, whose rows lie end to end.
type strided[S ~string] struct {
	cells  []S
	stride int
}

func (s strided[S]) at(row int) *S { return &s.cells[row*s.stride] }

// valuesOf returns the batch's values of one column.
func (w *worker) valuesOf(c *workerColumn) strided[Value] {
	return strided[Value]{w.batch.values[c.index:], len(w.columns)}
}

// fill takes a column of the tile from its text as sent to its typed values.
func (w *worker) fill(c *workerColumn) {
	sent := &w.batch.sent
	values := w.valuesOf(c)
	if c.field != noField && len(w.noted) == 0 && len(w.plan.nullValues) == 0 && sent.sound {
		readTexts(w, c, strided[string]{sent.cells[c.field:], sent.width})
		return
	}
	for _, row := range w.rows {
		*values.at(row) = w.text(c, row)
	}
	readTexts(w, c, values)
}

// readTexts gives a column its values. Each pass is a loop of its own, since a
// call in a loop makes it reload all that it uses.
func readTexts[S ~string](w *worker, c *workerColumn, texts strided[S]) {
	values := w.valuesOf(c)
	if c.transform == nil {
		copyTexts(w, c, values, texts)
	} else {
		transformTexts(w, c, values, texts)
	}
	if c.convert != nil || c.narrow != nil {
		w.convert(c, values)
	}
}

func copyTexts[S ~string](w *worker, c *workerColumn, values strided[Value], texts strided[S]) {
	longest := c.maxLength
	for _, row := range w.rows {
		v := Value(*texts.at(row))
		if !v.IsSet() || len(v) > longest {
			v = w.checkPresenceAndLength(c, row, v)
		}
		*values.at(row) = v
	}
}

func transformTexts[S ~string](w *worker, c *workerColumn, values strided[Value], texts strided[S]) {
	cell := &w.cell
	for _, row := range w.rows {
		v := Value(*texts.at(row))
		if v.isMark() {
			*values.at(row) = w.checkPresenceAndLength(c, row, v)
			continue
		}
		cell.text = string(v)
		cell.firstLength = len(v)
		cell.row = row
		if err := c.transform.Transform(cell); err != nil {
			if fatal := cell.failed(string(v), err); fatal != nil {
				w.fail(fatal)
				return
			}
		}
		v = Value(cell.text)
		if cell.failure != nil || !v.IsSet() || len(v) > c.maxLength {
			v = w.checkTransformed(c, row, v)
		}
		*values.at(row) = v
	}
}

// checkTransformed is for a cell whose step has failed, or has left it empty, long, or with a NUL at its start.
func (w *worker) checkTransformed(c *workerColumn, row int, v Value) Value {
	failure := w.cell.failure
	w.cell.failure = nil
	switch {
	case failure != nil:
		return w.invalid(row, c.faultsUnder, reject.Convert, violationOf(failure))
	case v.isMark():
		return w.invalid(row, c.faultsUnder, reject.Loading, &hasNUL)
	}
	return w.checkPresenceAndLength(c, row, v)
}

func (w *worker) checkPresenceAndLength(c *workerColumn, row int, v Value) Value {
	switch {
	case v == faulty:
		return v
	case v == Null:
		v = c.empty
	case v == Keep:
		v = c.absent
	case utf8.RuneCountInString(string(v)) > c.maxLength:
		return w.invalid(row, c.faultsUnder, reject.CheckSchema, c.tooLong)
	}
	if v == faulty {
		missing := fault{row: row, column: c.faultsUnder, stage: reject.CheckSchema, code: reject.MissingFieldValue, why: &required}
		w.batch.faults = append(w.batch.faults, missing)
	}
	return v
}

func (w *worker) convert(c *workerColumn, values strided[Value]) {
	for _, row := range w.rows {
		value := values.at(row)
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
			w.cell.row = row // for the place of a panic
			v, err = c.narrow(v)
		}
		if err != nil {
			v = w.invalid(row, c.faultsUnder, reject.Convert, violationOfType(err))
		}
		*value = v
	}
}

// holdToScope rejects the rows that have another value than the scope's. They get
// that value all the same, so that a sync takes their keys to be present.
func (w *worker) holdToScope(c *workerColumn) {
	values := w.valuesOf(c)
	for _, row := range w.rows {
		value := values.at(row)
		if *value != c.scope && *value != faulty {
			w.invalid(row, c.index, reject.FilterRow, &outsideScope)
		}
		*value = c.scope
	}
}

// text returns what a cell starts as, where that may not be simply its field.
// It is Keep or faulty for a cell that goes no further.
func (w *worker) text(c *workerColumn, row int) Value {
	sent := &w.batch.sent
	noted := (row-w.from)*len(w.columns) + c.index
	switch {
	case c.isLine:
		line := sent.lines[row]
		if origins := w.batch.origins; len(origins) > 0 && w.plan.hasSourceName {
			line = cmp.Or(origins[row].line, line)
		}
		digits := strconv.AppendInt(w.cell.arena.Buffer(), line, 10)
		return Value(w.cell.arena.String(digits))
	case c.field == noField:
		return Value(c.Value)
	case len(w.noted) > 0 && w.noted[noted] != Null:
		return w.noted[noted]
	}
	text := sent.cells[row*sent.width+c.field]
	switch {
	case slices.Contains(w.plan.nullValues, text):
		return Null
	case sent.sound || plain.IsText(text):
		return Value(text)
	}
	return w.invalid(row, c.faultsUnder, reject.Loading, whyNotText(text))
}

// validate leaves the values as they are, so that no validator depends on another's verdict.
func (w *worker) validate(c *workerColumn) {
	cell := &w.cell
	values := w.valuesOf(c)
	cell.column = c
	for _, row := range w.rows {
		v := *values.at(row)
		if v.isMark() {
			if v == faulty {
				continue
			}
			v = Null
		}
		cell.text = string(v)
		cell.row = row
		if err := c.validate.Validate(cell); err != nil {
			if w.failsLoad(err) {
				return
			}
			for _, part := range partsOf(err) {
				w.breaksRule(c.index, violationOf(part), IsWarning(part))
			}
		}
	}
}

// validateFound holds what a look-up has found for a row to its column's rules, and refuses the
// row if it breaks one. It is for a worker that the writing goroutine has to itself.
func (w *worker) validateFound(b *Batch, row int32, column int) (err error) {
	defer w.catchPanic(&err)
	w.batch = b
	w.typed = true
	w.rows = append(w.rows[:0], int(row))
	c := &w.columns[column]
	if c.validate == nil || !w.counts(int(row), column) {
		return nil
	}
	faults := len(b.faults)
	w.validate(c)
	if len(b.faults) > faults {
		b.refuseRow(row, refusal{reject.InvalidFieldValue, c.Name, b.faults[faults].why})
		b.faults = b.faults[:faults]
	}
	return w.err
}
