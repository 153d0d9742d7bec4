package sqlsink

import (
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// AnyRow stands in for the row at fault where the database does not tell.
const AnyRow = -1

// A Run is rows that one statement writes, and must change exactly.
type Run struct {
	// Outcome is [etl.Created], [etl.Updated] or [etl.Deleted]. With [etl.Unchanged] nothing is written:
	// the statement makes sure that the one row's key still leads to Expected, or to no row if that is nil.
	Outcome etl.Outcome
	// Rows has the cells. New rows all have a [cell.Keep] in the same columns.
	Rows [][]cell.Cell
	// Index is that of the only row in the window, or [AnyRow].
	Index    int
	Expected []etl.Value
	// Trial says that the one row is past the row limit. It is written to see its other faults, and then undone.
	Trial bool
}

// A Verdict is what a [Judge] knows of a step before it is written. The zero value is nothing.
type Verdict struct {
	// Refusal is set if the table would refuse the step.
	Refusal Refusal
	// Certain says that the table cannot refuse it, so that a later step of the same key may take its place.
	Certain bool
	// Alone says that no other step may share its statement, or change places with it.
	Alone bool
	// After are the rows, by index, whose steps must be written before it.
	After []int
	// Later says that it cannot be judged until the earlier steps are written, and Last that no later one can until it is.
	Later, Last bool
}

// A Judge is a [WindowRows] that has asked the database about constraints, so that it need not refuse rows one by one.
type Judge interface {
	// Judge is called for each step of a window in turn. First says that nothing is written before it.
	Judge(w *Window, step *window.Step, first bool) Verdict
}

// A write is one row's part of a run.
type write struct {
	outcome  etl.Outcome
	index    int
	cells    []cell.Cell
	expected []etl.Value
	// round numbers the sets of writes that may be done in any order, creations first.
	round          int
	certain, trial bool
}

// A planner turns a window into the runs that apply it.
type planner struct {
	load   *Load
	traits *Traits
	judge  Judge
	// defaults has what a Keep gives in a new row.
	defaults []etl.Value
	// surprised says that a row has turned out not to be as it was written.
	surprised bool

	outcomes window.Planner
	step     window.Step
	writes   []write
	// writeOf has, by row, the position in writes of the one that carries its step out.
	writeOf []int
	round   int
	runs    []Run
	rows    [][]cell.Cell
	order   []uint64
	sorted  []write
}

// plan gives a window's rows their outcomes, and returns how many. It stops early at a row that cannot be judged until the others are written.
func (p *planner) plan(w *Window) (runs []Run, done int) {
	if w.hinted {
		return p.planByHints(w), len(w.Rows)
	}
	p.writes = p.writes[:0]
	p.writeOf = slices.Grow(p.writeOf[:0], len(w.Rows))[:len(w.Rows)]
	p.round = 0
	rows := window.Window{Batch: w.Batch, Rows: w.Numbers, Stored: w.Stored, Defaults: p.defaults, Count: p.load.Count, All: true}
	if !p.load.ExactKey {
		rows.Key = func(n int) string { return strconv.Itoa(w.Leaders[n]) }
	}
	ended := false
	for step := range p.outcomes.Steps(rows) {
		if ended || (step.Previous >= 0 && p.mustLookAgain()) {
			break
		}
		if refusal, refused := w.refusals[step.Index]; refused {
			p.load.Reject(w.Batch, step.Row, refusal)
			continue
		}
		if p.mustVerify(&step) {
			p.writes = append(p.writes, write{outcome: etl.Unchanged, index: step.Index, cells: w.Rows[step.Index], expected: step.Old})
		}
		if step.Outcome != etl.Created && step.Outcome != etl.Updated && step.Outcome != etl.Deleted {
			continue
		}
		verdict := p.verdict(w, step)
		if verdict.Later {
			break
		}
		ended = verdict.Last
		if verdict.Refusal.Code != "" {
			p.load.Reject(w.Batch, step.Row, verdict.Refusal)
		} else {
			p.add(w, &step, verdict)
		}
	}
	return p.gather(), p.outcomes.Done
}

// planByHints is for a window that its hints settle. It needs no row's values, which by now are slow to fetch.
func (p *planner) planByHints(w *Window) []Run {
	p.runs = p.runs[:0]
	p.rows = slices.Grow(p.rows[:0], len(w.Rows))
	for _, kind := range [...]struct {
		hint    Hint
		match   etl.Match
		outcome etl.Outcome
	}{{Changed, etl.Different, etl.Updated}, {New, etl.Absent, etl.Created}} {
		start := len(p.rows)
		for n, hint := range w.hints {
			if hint == kind.hint && w.Batch.Decide(w.Numbers[n], kind.match) == kind.outcome {
				p.rows = append(p.rows, w.Rows[n])
			}
		}
		if len(p.rows) > start {
			p.runs = append(p.runs, Run{Outcome: kind.outcome, Rows: p.rows[start:], Index: AnyRow})
		}
	}
	return p.runs
}

// mustLookAgain reports whether a row that the window has written may now be other than it was written, or no longer be found by its key.
// Until a trigger is seen to change rows they are taken to be as written, which [planner.mustVerify] makes sure of.
func (p *planner) mustLookAgain() bool {
	return p.load.Key.Predicate != "" || (p.load.HasSideEffects && p.surprised && p.load.Fetched > p.load.Keys)
}

// mustVerify reports whether what was looked up for a row may not have outlasted the earlier writes.
// The database itself tells of a row that it cannot create or delete.
func (p *planner) mustVerify(step *window.Step) bool {
	selfEvident := step.Outcome == etl.Created || (step.Outcome == etl.Deleted && !p.load.Spec.MustResolve)
	return p.load.HasSideEffects && p.load.Keys > 0 && len(p.writes) > 0 && !selfEvident && !p.traits.Unreadable
}

func (p *planner) verdict(w *Window, step window.Step) Verdict {
	if step.Unmarks {
		// A judge knows only the file's values, and so would not know what the row takes in another unique index.
		return Verdict{Last: len(p.load.Schema.Keys) > 1}
	}
	if p.judge == nil {
		return Verdict{}
	}
	p.step = step
	return p.judge.Judge(w, &p.step, len(p.writes) == 0)
}

// add adds a step's write, or else has the last write of its key do for both.
func (p *planner) add(w *Window, step *window.Step, verdict Verdict) {
	next := write{outcome: step.Outcome, index: step.Index, cells: w.Rows[step.Index], certain: verdict.Certain, trial: step.Trial}
	if step.Unmarks {
		next.cells = cell.Split(nil, p.load.Unmarking(w.StoredKeys[step.Index], step.New), len(p.load.Columns))
	}
	if step.Outcome == etl.Created && p.load.HasKeep() {
		p.fillDefaults(next.cells, step.New)
	}
	if step.Trial {
		if !verdict.Certain {
			p.writes = append(p.writes, next)
		}
		return
	}
	isInRound := func(index int) bool { return index >= 0 && p.writes[p.writeOf[index]].round == p.round }
	if slices.ContainsFunc(verdict.After, isInRound) {
		p.round++
	}
	if isInRound(step.Previous) && p.merge(&p.writes[p.writeOf[step.Previous]], &next) {
		p.writeOf[step.Index] = p.writeOf[step.Previous]
		return
	}
	if verdict.Alone || isInRound(step.Previous) {
		p.round++
	}
	next.round = p.round
	p.writeOf[step.Index] = len(p.writes)
	p.writes = append(p.writes, next)
	if verdict.Alone {
		p.round++
	}
}

// fillDefaults puts NULL in place of each Keep whose default is that, so that more rows can share a statement.
func (p *planner) fillDefaults(cells []cell.Cell, row []etl.Value) {
	for i, at := range p.load.Order {
		if row[at] == etl.Null {
			cells[i] = cell.Null
		}
	}
}

// merge has a write do a later update of its row too, where nothing can tell. It reports whether it did.
func (p *planner) merge(last, next *write) bool {
	if next.outcome != etl.Updated || !last.certain || !next.certain || p.traits.SelfReferring {
		return false
	}
	for i, c := range next.cells {
		if c.IsKeep() || !p.load.Columns[i].Updated() {
			next.cells[i] = last.cells[i]
		}
	}
	last.cells = next.cells
	return true
}

// gather groups the writes into runs. Where the order of rows can be seen, only neighbours are written together.
func (p *planner) gather() []Run {
	isTrial := func(w write) bool { return w.trial }
	if !p.load.HasSideEffects && !p.traits.SelfReferring && !slices.ContainsFunc(p.writes, isTrial) {
		p.sortWrites()
	}
	p.runs = p.runs[:0]
	p.rows = slices.Grow(p.rows[:0], len(p.writes))
	for i := range p.writes {
		next := &p.writes[i]
		p.rows = append(p.rows, next.cells)
		if i == 0 || !p.together(&p.writes[i-1], next) {
			p.runs = append(p.runs, Run{Outcome: next.outcome, Rows: p.rows[i:], Index: next.index, Expected: next.expected, Trial: next.trial})
			continue
		}
		run := &p.runs[len(p.runs)-1]
		run.Rows = run.Rows[:len(run.Rows)+1]
		run.Index = AnyRow
	}
	return p.runs
}

// sortWrites orders the writes by round, and then by outcome. It sorts their positions, since they are slow to move.
func (p *planner) sortWrites() {
	p.order = p.order[:0]
	for i := range p.writes {
		rank := uint64(p.writes[i].round)<<4 | uint64(p.writes[i].outcome)
		p.order = append(p.order, rank<<32|uint64(i))
	}
	slices.Sort(p.order)
	p.sorted = p.sorted[:0]
	for _, place := range p.order {
		p.sorted = append(p.sorted, p.writes[uint32(place)])
	}
	copy(p.writes, p.sorted)
}

// together reports whether one statement can do two writes.
func (p *planner) together(a, b *write) bool {
	if a.outcome != b.outcome || a.round != b.round || a.trial || b.trial || a.outcome == etl.Unchanged || p.traits.Singly[a.outcome] {
		return false
	}
	sameDefaults := func(a, b cell.Cell) bool { return a.IsKeep() == b.IsKeep() }
	return a.outcome != etl.Created || !p.load.HasKeep() || slices.EqualFunc(a.cells, b.cells, sameDefaults)
}
