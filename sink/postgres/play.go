package postgres

import (
	"bytes"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// A step is one thing to be done to the table.
type step struct {
	// outcome is Unchanged for a step that only makes sure that the row's key still leads to expected.
	outcome  etl.Outcome
	row      int // in the window
	cells    []cell
	expected []cell
	// round numbers the runs of steps that may be done in any order, creations first.
	round int
	// trial says that the row is past the limit, and is tried only for its other faults.
	trial bool
}

// A version is a row as the window's earlier rows have left it.
type version struct {
	// cells is nil once the row is deleted. A Keep in it is a default, whose value is not known.
	cells []cell
	step  int
	// sure says that the server cannot refuse the version, so that a later one can take its place.
	sure bool
	// alone says that it must have a round to itself.
	alone bool
	// values has what it holds in each unique index, where claimed says that this is not what was stored.
	values  []string
	claimed []bool
}

// A play applies a window's rows, one at a time, to what is known of the table.
type play struct {
	*tx
	batch    *etl.Batch
	steps    []step
	versions map[string]*version
	// owners has who last took or gave up each value of each unique index.
	owners []map[string]*version
	round  int
	room   int64
	key    []byte
}

// play gives the rows their outcomes. It may stop early, at a row that cannot be judged until the others are written.
func (x *tx) play(b *etl.Batch) (p *play, rows int) {
	w := &x.window
	w.versions = slices.Grow(w.versions[:0], len(w.rows))[:len(w.rows)]
	p = &play{tx: x, batch: b, steps: w.steps[:0], room: x.room, versions: make(map[string]*version, len(w.rows))}
	for range x.uniques {
		p.owners = append(p.owners, make(map[string]*version, len(w.rows)))
	}
	for rows < len(w.rows) && p.row(rows) {
		rows++
	}
	w.steps = p.steps
	return p, rows
}

func (p *play) row(i int) bool {
	w := &p.window
	cells := w.rows[i]
	stored := w.facts[i].stored
	number := w.numbers[i]
	if at := w.facts[i].inexact; at > 0 {
		sqltable.Invalid(p.columns[at-1].Name, p.columns[at-1].Full).Reject(p.batch, number)
		return true
	}
	// A stored row is known by its own spelling of the key.
	p.key = join(p.key[:0], cells, p.tx.key)
	if stored != nil {
		p.key = join(p.key[:0], stored, p.tx.key)
	}
	last := p.versions[string(p.key)]
	if last != nil {
		// Until a trigger is seen to change rows, one is taken to be as it was written. That is made sure of below.
		if stored = last.cells; (p.reactive && p.surprised && p.load.Mode.Updates()) || slices.ContainsFunc(stored, cell.isKeep) {
			return false
		}
	}
	outcome := p.batch.Decide(number, p.compare(stored, cells, p.batch.Row(number)))
	// What was looked up may not have outlasted a trigger. The server itself tells of a row that it cannot create or delete.
	if p.reactive && len(p.steps) > 0 && p.Keys > 0 && outcome != etl.Created && outcome != etl.Deleted && p.schema.Readable {
		p.steps = append(p.steps, step{outcome: etl.Unchanged, row: i, cells: cells, expected: stored})
	}
	if outcome == etl.Unchanged || outcome == etl.Rejected {
		return true
	}
	next := &p.window.versions[i]
	*next = version{sure: p.foreseen}
	if outcome != etl.Deleted {
		refusal, known := p.judge(i, next, last, stored)
		if !known {
			return false
		}
		if refusal.Code != "" {
			refusal.Reject(p.batch, number)
			return true
		}
	}
	if outcome == etl.Created && p.room == 0 {
		sqltable.Full(p.load.MaxRows).Reject(p.batch, number)
		if !next.sure {
			p.steps = append(p.steps, step{outcome: outcome, row: i, cells: next.cells, trial: true})
		}
		return true
	}
	p.record(step{outcome: outcome, row: i, cells: cells}, next, last)
	return true
}

func (p *play) compare(stored, cells []cell, values []etl.Value) etl.Match {
	if stored == nil {
		return etl.Absent
	}
	for _, at := range p.compared() {
		old := stored[at]
		c := &p.columns[at]
		if bytes.Equal(old, cells[at]) || cells[at].isKeep() {
			continue
		}
		if !c.isRespelled() || !old.isSet() || !sqltable.SameValue(c.declared, strings.TrimRight(string(old.value()), " "), values[p.Order[at]]) {
			return etl.Different
		}
	}
	return etl.Same
}

// judge makes the row's next version, and holds it to the constraints that were
// screened. It reports false if their verdict is out of date.
func (p *play) judge(i int, next, last *version, stored []cell) (_ sqltable.Refusal, known bool) {
	sent := p.window.rows[i]
	f := &p.window.facts[i]
	next.cells = p.merge(sent, stored)
	// A screen saw NULL in place of a Keep, so it says nothing of such a row.
	screened := func(places []int) bool {
		ok := !slices.ContainsFunc(places, func(at int) bool { return sent[at].isKeep() && wireOrder.Uint32(next.cells[at]) != nullLength })
		next.sure = next.sure && ok
		return ok
	}
	unchanged := func(places []int) bool {
		return stored != nil && !slices.ContainsFunc(places, func(at int) bool { return at >= len(stored) || !bytes.Equal(stored[at], next.cells[at]) })
	}
	for k, r := range p.references {
		switch {
		case unchanged(r.children), !screened(r.children):
		case f.orphan&(1<<k) == 0 || p.reactive:
		case r.parents == nil || !p.hasParent(r, next.cells):
			return sqltable.NoParent(r.ChildColumns[0], r.ParentName), true
		}
		// The server checks a set's references only at its end, when later rows are there too.
		next.alone = next.alone || (r.parents != nil && ((p.reactive && f.orphan&(1<<k) != 0) || !screened(r.children)))
	}
	for k, c := range p.checks {
		if screened(c.columns) && f.broken == k+1 {
			return sqltable.Broken("", c.Name), true
		}
	}
	next.sure = next.sure && f.broken == 0
	if stored != nil {
		for at, c := range p.columns {
			if c.Always && at >= p.Keys && !unchanged([]int{at}) {
				return sqltable.Violation(c.Name, "the column is always generated, and an update cannot change it"), true
			}
		}
	}
	if len(p.uniques) > 0 {
		next.values = make([]string, len(p.uniques))
		next.claimed = make([]bool, len(p.uniques))
	}
	for k, u := range p.uniques {
		switch {
		case unchanged(u.columns):
			if last != nil {
				next.values[k] = last.values[k]
				next.claimed[k] = last.claimed[k]
			}
		case !screened(u.columns):
			// The server judges it, alone in its round, and what it then holds is learned afresh.
			if len(p.steps) > 0 {
				return sqltable.Refusal{}, false
			}
			p.window.rows = p.window.rows[:i+1]
		case p.isTaken(k, p.window.claims[i*len(p.uniques)+k], last):
			return sqltable.Duplicate(u.Columns), true
		default:
			next.values[k] = p.window.claims[i*len(p.uniques)+k].value
			next.claimed[k] = true
		}
	}
	return sqltable.Refusal{}, true
}

// merge returns the row with each Keep filled in, but for those that stand for a default.
func (p *play) merge(sent, stored []cell) []cell {
	if !p.keeps.Load() || !slices.ContainsFunc(sent, cell.isKeep) {
		return sent
	}
	merged := slices.Clone(sent)
	for at, c := range sent {
		if c.isKeep() && at < len(stored) {
			merged[at] = stored[at]
		} else if c.isKeep() && !p.columns[at].Defaulted {
			merged[at] = nullCell
		}
	}
	return merged
}

// hasParent reports whether a row refers to itself, or to one that the window has created.
func (p *play) hasParent(r reference, cells []cell) bool {
	parent := join(nil, cells, r.children)
	return bytes.Equal(parent, p.key) || p.versions[string(parent)] != nil
}

// isTaken reports whether another row has a value now. If one has given it up, it starts the round that must come after that.
func (p *play) isTaken(k int, c claim, last *version) bool {
	owner := p.owners[k][c.value]
	if owner == nil && c.held {
		if p.Keys > 0 && c.holder == string(p.key) {
			return false
		}
		if owner = p.versions[c.holder]; owner == nil || !owner.claimed[k] {
			return true
		}
	}
	if owner == nil || owner == last || c.value == "" {
		return false
	}
	if owner.values[k] == c.value {
		return true
	}
	if p.steps[owner.step].round == p.round {
		p.round++
	}
	return false
}

// record adds a step, or else has the row's last step write the new version at once.
func (p *play) record(s step, next, last *version) {
	if s.outcome == etl.Created {
		p.room--
	}
	if s.outcome == etl.Created || (s.outcome == etl.Updated && last != nil && last.sure && p.foreseen) {
		s.cells = next.cells
	}
	if last != nil && s.outcome == etl.Updated && last.sure && next.sure && !p.recursive && p.steps[last.step].round == p.round {
		next.step = last.step
		p.steps[next.step].cells = s.cells
	} else {
		if next.alone || (last != nil && p.steps[last.step].round == p.round) {
			p.round++
		}
		s.round = p.round
		next.step = len(p.steps)
		p.steps = append(p.steps, s)
		if next.alone {
			p.round++
		}
	}
	if last != nil {
		*last = *next
		next = last
	} else if p.Keys > 0 {
		p.versions[p.window.keys.String(p.key)] = next
	}
	for k, value := range next.values {
		if value != "" {
			p.owners[k][value] = next
		}
	}
}
