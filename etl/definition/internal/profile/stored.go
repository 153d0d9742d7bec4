package profile

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// A storageWatch is a validator that only notes whether a column has stored numbers, and whether it has texts with a point.
type storageWatch struct{ number, text atomic.Bool }

func (w *storageWatch) Validate(cell *etl.Cell) error {
	if cell.IsNumber() {
		w.number.Store(true)
	} else if strings.Contains(cell.Text(), ".") {
		w.text.Store(true)
	}
	return nil
}

// storedAsNumbers reads a source again to find which of some columns have a point only in cells that its
// format stores as numbers. There 1.234 is a fraction, and in a cell of text it may as well be thousands.
func storedAsNumbers(ctx context.Context, pipeline etl.Pipeline, names []string) (map[string]bool, error) {
	watches := make([]storageWatch, len(names))
	for i, name := range names {
		pipeline.Columns = append(pipeline.Columns, etl.Column{Name: name, Validate: &watches[i]})
	}
	pipeline.KeepUnlisted = true
	pipeline.Rejects = nil
	pipeline.Sink = sink.Func(func(context.Context, *etl.Batch) error { return nil })
	if _, err := pipeline.Run(ctx); err != nil {
		return nil, err
	}
	stored := make(map[string]bool)
	for i, name := range names {
		stored[name] = watches[i].number.Load() && !watches[i].text.Load()
	}
	return stored, nil
}
