package etl

import (
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/internal/encode"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/reject"
)

// A computation makes a column's values from the rest of their rows, a tile at a time.
type computation struct {
	rowFunc
	// inputs keeps its memory from one tile to the next.
	inputs inputs
}

// bindRowFuncs readies the computed columns, Skip and the checks for the worker's goroutine.
func (w *worker) bindRowFuncs(p *Pipeline) error {
	pl := w.plan
	if pl.rejectFile != nil && pl.rejectFile.misfit != nil {
		return nil // no row will come this far
	}
	funcs, err := p.bind(Binder{columns: pl.columns, headers: pl.newMatcher()})
	if err != nil {
		return err
	}
	for i, f := range funcs.computed {
		column := &w.columns[i]
		switch {
		case column.Rest:
			f.call = restFunc(pl)
		case column.Compute != nil && column.readAs().Type == DateTime && p.Zone != time.UTC:
			f.call = keepInstants(f.call)
		}
		if f.call != nil {
			column.computation = &computation{rowFunc: f}
		}
	}
	w.rules = p.newRowRules(pl, funcs)
	return nil
}

// compute gives a computed column its values for the tile's rows.
func (w *worker) compute(c *workerColumn) {
	work := c.computation
	w.needAll(work.columns)
	if c.own != noColumn {
		w.need(c.own)
	}
	w.call = call{typed: true, inRowFunc: true, inputs: work.inputs}
	values := w.valuesOf(c)
	for _, row := range w.rows {
		if w.err != nil {
			return
		}
		w.cell.row = row
		*values.at(row) = w.computeCell(c)
	}
	work.inputs = w.inputs
	w.inRowFunc = false
	if w.err == nil {
		readTexts(w, c, values)
	}
}

func (w *worker) needAll(columns []int) {
	for _, column := range columns {
		w.need(column)
	}
}

func (w *worker) computeCell(c *workerColumn) Value {
	w.sawFault = false
	v, err := c.computation.call(Row{w})
	if w.plan.guardsKept {
		if err == nil {
			v = w.guardKept(c, v)
		}
		w.inputs.reset()
	}
	switch {
	case err != nil && w.failsLoad(err), w.sawFault:
		return faulty
	case err != nil:
		return w.invalid(w.cell.row, c.index, reject.Convert, violationOf(err))
	case v == EmptyText:
		return Null
	case v == Keep || (c.convert != nil && v.IsSet()) || plain.IsText(string(v)): // a type refuses what is no text
		return v
	}
	return w.invalid(w.cell.row, c.index, reject.Loading, whyNotText(string(v)))
}

// keepInstants is for a Go function that may return the value of another [DateTime]
// column. That is in UTC, and must not be read again as a local time.
func keepInstants(compute func(Row) (Value, error)) func(Row) (Value, error) {
	return func(row Row) (Value, error) {
		v, err := compute(row)
		w := row.worker
		for i, other := range w.batch.valuesOf(w.cell.row) {
			// A local time that is only spelled the same is not that value.
			isSame := other == v && unsafe.StringData(string(other)) == unsafe.StringData(string(v)) //nolint:gosec // the addresses are only compared
			if isSame && v.IsSet() && w.columns[i].readAs().Type == DateTime {
				return row.Value(append(append(row.Buffer(), v...), 'Z')), err
			}
		}
		return v, err
	}
}

// restFunc returns the function that gathers the filled cells which nothing takes into a JSON object.
func restFunc(pl *plan) func(Row) (Value, error) {
	keys := restKeys(pl)
	return func(row Row) (Value, error) {
		w := row.worker
		sent := &w.batch.sent
		object := row.Buffer()
		for i, field := range pl.restFields {
			text := sent.row(w.cell.row)[field]
			if text == "" || slices.Contains(pl.nullValues, text) {
				continue
			}
			if !sent.sound && !plain.IsText(text) {
				return Null, whyNotText(text)
			}
			object = append(object, ',')
			object = encode.AppendJSONString(object, keys[i])
			object = append(object, ':')
			object = encode.AppendJSONString(object, text)
		}
		if len(object) == 0 {
			return Null, nil
		}
		object[0] = '{'
		return row.Value(append(object, '}')), nil
	}
}

// restKeys returns the headers of the rest, with a name for a blank one and a number for a repeated one.
func restKeys(pl *plan) []string {
	keys := make([]string, len(pl.restFields))
	taken := make(map[string]bool, len(keys))
	for i, field := range pl.restFields {
		header := pl.load.Header.Names[field]
		if header == "" || !plain.IsText(header) {
			header = colname.Position(field)
		}
		keys[i] = header
		for n := 2; taken[keys[i]]; n++ {
			keys[i] = header + "_" + strconv.Itoa(n)
		}
		taken[keys[i]] = true
	}
	return keys
}
