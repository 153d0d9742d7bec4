package etl

import (
	"slices"

	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/internal/text/borrow"
)

// Text that a caller is given never changes, unless it has asked only to peek. So the memory of a batch is filled again, which saves a
// tenth of a load's time, only if no caller was given any of it. The plan rules out what is known
// in advance, [Cell.Text] and [Batch.Row] note the rest as it happens, and rejects and their keys are copied.

// mayRecycle reports whether the text of a load's rows goes only to code that borrows it, or through a [Cell] or a [Batch].
func (p *Pipeline) mayRecycle(pl *plan) bool {
	keeps := func(f Formula) bool { return f != nil && !borrow.Marked(f) }
	columnKeeps := func(c plannedColumn) bool { return c.Compute != nil || c.Narrow != nil || keeps(c.Formula) }
	checkKeeps := func(c Check) bool { return c.Func != nil || keeps(c.Rule) }
	switch {
	case !borrow.Marked(pl.encoder), pl.rejectFile != nil:
		return false
	case p.Skip != nil, keeps(p.SkipIf):
		return false
	}
	return !slices.ContainsFunc(pl.columns, columnKeeps) && !slices.ContainsFunc(p.Checks, checkKeeps)
}

// recycle frees the text of a batch that has been written, unless someone may have kept some of it.
func (b *Batch) recycle(reader Reader) {
	if !b.plan.recycles || b.kept.Swap(false) {
		b.arena.Keep()
		return
	}
	b.arena.Rewind()
	if recycler, ok := reader.(Recycler); ok {
		recycler.Recycle(b.chunk)
	}
}

// noteKept is for text that goes to a caller.
func (b *Batch) noteKept() {
	if !b.kept.Load() {
		b.kept.Store(true)
	}
}

// A copier makes the text of rejects outlast its batch.
type copier struct {
	needed bool
	arena  arena.Arena
}

func (c *copier) text(text string) string {
	if !c.needed {
		return text
	}
	return c.arena.String(append(c.arena.Buffer(), text...))
}

// cells replaces each cell with its copy.
func (c *copier) cells(cells []string) []string {
	for i, cell := range cells {
		cells[i] = c.text(cell)
	}
	return cells
}
