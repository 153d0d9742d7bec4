// Package window works out what a run of rows does to a table when they are applied
// one at a time, in file order. It reads and writes nothing: a sink looks the rows'
// keys up, and carries out the steps.
package window

import (
	"fmt"
	"iter"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/reject"
)

// A Window is some rows of a batch, with what the table held for them before any was applied.
type Window struct {
	Batch *etl.Batch
	// Rows has the rows' numbers in the batch, in file order. Nil means all of the batch.
	Rows []int
	// Stored has, for each row of the window, the stored row of its key with the load's
	// columns, or nil if there is none. If Stored itself is nil, no key is stored.
	Stored [][]etl.Value
	// Defaults has, for each of the load's columns, what [etl.Keep] gives in a new row.
	// It is Keep where only the table knows. Nil means [etl.Null] for every column.
	Defaults []etl.Value
	// Count is the number of rows in scope. It is needed only if the load has a row limit.
	Count int64
	// Key, if set, returns a text that is the same for rows of the window that the table takes for one key.
	// By default a row is known by its stored row's spelling of the key, or else by its own.
	Key func(n int) string
	// All asks for a step for every row, also those that change nothing. Their New is nil.
	All bool
}

// Len returns the number of rows.
func (w *Window) Len() int {
	if w.Rows == nil {
		return w.Batch.Len()
	}
	return len(w.Rows)
}

func (w *Window) row(n int) int {
	if w.Rows == nil {
		return n
	}
	return w.Rows[n]
}

func (w *Window) stored(n int) []etl.Value {
	if w.Stored == nil {
		return nil
	}
	return w.Stored[n]
}

// A Step is one change to the table. Its rows have the load's columns, must not be changed, and expire with the batch.
type Step struct {
	// Index is the row's position in the window, and Row its number in the batch.
	Index, Row int
	// Outcome is [etl.Created], [etl.Updated] or [etl.Deleted], unless the window has All.
	Outcome etl.Outcome
	// Old is the row as the earlier steps left it. It is nil if the step creates one.
	Old []etl.Value
	// New is the row as it is to be. It is nil if the step deletes one.
	// It has [etl.Keep] only for a default that only the table knows.
	New []etl.Value
	// Previous is the Index of the last step that changed a row of the same key, or -1.
	Previous int
	// Trial says that the row is past the row limit, and must not be stored. It is
	// offered because any other fault that it has counts first.
	Trial bool
	// Unmarks says that the row is skipped, and the update only takes the mark of a sync away.
	Unmarks bool
}

// A Planner works out windows, one after another, and reuses its memory. The zero value is ready to use.
type Planner struct {
	// Done is how many of the last window's rows have their outcome.
	Done int
	// Count is the number of rows in scope once the last window's steps are carried out.
	Count int64

	// changed has the position in versions of each key that a step has changed.
	changed  map[string]int
	versions []version
	keys     arena.Arena
	key      []byte
}

// A version is a row as a step left it.
type version struct {
	values []etl.Value // nil once the row is deleted
	index  int
}

// Steps gives the window's rows their outcomes, and yields those that change the table.
//
// The loop's body may refuse a step with [etl.Batch.Reject], and later rows then meet the
// table without it. If it breaks, that step's row is not done. Steps stops by itself at a
// row whose outcome depends on a default that only the table knows, which is never the
// first. The rows from [Planner.Done] on belong in a later window.
func (p *Planner) Steps(w Window) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		p.reset(&w)
		for p.Done < w.Len() && p.plan(&w, p.Done, yield) {
			p.Done++
		}
	}
}

func (p *Planner) reset(w *Window) {
	p.Done = 0
	p.Count = w.Count
	if p.changed == nil {
		p.changed = make(map[string]int)
	}
	clear(p.changed)
	clear(p.versions)
	p.versions = p.versions[:0]
}

// plan decides one row, and reports whether it is done.
func (p *Planner) plan(w *Window, n int, yield func(Step) bool) bool {
	batch := w.Batch
	load := batch.Load()
	step := Step{Index: n, Row: w.row(n), Old: w.stored(n), Previous: -1}
	key := p.keyOf(w, n)
	at, repeated := p.changed[key]
	if repeated {
		step.Old = p.versions[at].values
		step.Previous = p.versions[at].index
		if slices.Contains(step.Old, etl.Keep) {
			return false
		}
	}

	step.Outcome = batch.Resolve(step.Row, step.Old)
	switch step.Outcome {
	case etl.Created:
		step.New = WithDefaults(batch.Row(step.Row), w.Defaults)
		step.Trial = load.MaxRows > 0 && p.Count >= load.MaxRows
	case etl.Updated:
		step.New = load.Merge(step.Old, batch.Row(step.Row))
	case etl.Deleted:
	case etl.Skipped:
		if step.New = load.Unmarked(step.Old); step.New == nil {
			return !w.All || yield(step)
		}
		step.Outcome = etl.Updated
		step.Unmarks = true
	default:
		return !w.All || yield(step)
	}
	if !yield(step) {
		return false
	}

	switch {
	case batch.Outcome(step.Row) == etl.Rejected:
		return true
	case step.Trial:
		RejectFull(batch, step.Row)
		return true
	case step.Outcome == etl.Created:
		p.Count++
	case step.Outcome == etl.Deleted:
		p.Count--
	}
	if repeated {
		p.versions[at] = version{step.New, n}
	} else if len(load.Key) > 0 {
		p.changed[key] = len(p.versions)
		p.versions = append(p.versions, version{step.New, n})
	}
	return true
}

func (p *Planner) keyOf(w *Window, n int) string {
	columns := w.Batch.Load().Key
	if len(columns) == 0 {
		return ""
	}
	if w.Key != nil {
		return w.Key(n)
	}
	row := w.stored(n)
	if row == nil {
		row = w.Batch.Row(w.row(n))
	}
	if len(columns) == 1 {
		return string(row[columns[0]])
	}
	p.key = p.key[:0]
	for _, column := range columns {
		p.key = append(p.key, row[column]...)
		// No value has a NUL before a comma.
		p.key = append(p.key, 0, ',')
	}
	return p.keys.String(p.key)
}

// WithDefaults returns a new row with a default in place of each [etl.Keep]. It changes neither.
// Nil defaults are [etl.Null].
func WithDefaults(row, defaults []etl.Value) []etl.Value {
	if !slices.Contains(row, etl.Keep) {
		return row
	}
	filled := slices.Clone(row)
	for i, v := range row {
		if v != etl.Keep {
			continue
		}
		filled[i] = etl.Null
		if defaults != nil {
			filled[i] = defaults[i]
		}
	}
	return filled
}

// RejectFull rejects a row that would take the table past the load's row limit.
func RejectFull(b *etl.Batch, row int) {
	detail := fmt.Sprintf("the table has its %d rows (max_rows)", b.Load().MaxRows)
	b.Reject(row, reject.HardLimitExceeded, "", detail)
}
