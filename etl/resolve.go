package etl

import (
	"strings"

	"github.com/flatfeed/flatfeed/internal/keyset"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/reject"
)

// Decide gives a row the outcome that its operation has for what the table holds
// under its key, and returns it for the sink to carry out. It replaces any earlier outcome.
// It is not enough where the load has MustResolve: see [Batch.Resolve].
func (b *Batch) Decide(i int, match Match) Outcome {
	outcome := b.Operation(i).Outcome(match)
	if outcome != Created {
		return b.setOutcome(i, outcome)
	}
	// Only now is it known that there is no stored value to keep.
	for _, needed := range b.plan.neededToCreate {
		if needed.column == noColumn || b.valuesOf(int(b.valid[i]))[needed.column] == Keep {
			return b.refuse(i, refusal{reject.MissingFieldValue, needed.name, &requiredToCreate})
		}
	}
	return b.setOutcome(i, Created)
}

// Resolve is [Batch.Decide] for a sink that has the stored row of the same key, with the
// load's Columns, or nil if there is none. It applies every rule of the load, and may give
// [Skipped]. For [Updated], the row to store is what [Load.Merge] returns, and for Skipped what [Load.Unmarked] does.
func (b *Batch) Resolve(i int, stored []Value) Outcome {
	load := &b.plan.load
	row := b.Row(i)
	if !load.MustResolve {
		return b.Decide(i, load.Compare(stored, row))
	}
	if stored != nil && !b.plan.inScope(stored) {
		if b.Operation(i).Creates() {
			return b.refuse(i, b.keyRefusal(reject.DuplicateObject, &keyInOtherScope))
		}
		stored = nil
	}
	taken := b.plan.taken
	if taken != nil && taken.has(b, i, stored) {
		if taken.repeats == RepeatsReject {
			return b.refuse(i, b.keyRefusal(reject.DataAlreadyExists, &keyRepeats))
		}
		return b.setOutcome(i, Skipped)
	}
	switch stale, ordered := b.plan.isStale(stored, row); {
	case !ordered:
		return b.refuse(i, refusal{reject.InvalidFieldValue, load.Columns[b.plan.newer].Name, &unordered})
	case stale:
		return b.setOutcome(i, Skipped)
	}
	outcome := b.Decide(i, load.Compare(stored, row))
	if outcome == Updated {
		if why, found := b.computedWithoutStored(i, stored); found {
			return b.refuse(i, why)
		}
	}
	if taken != nil && outcome != Rejected {
		taken.claim(b, i, stored)
	}
	return outcome
}

func (b *Batch) keyRefusal(code reject.Code, why *reject.Violation) refusal {
	return refusal{code, b.plan.columns[b.plan.keyLabel()].Name, why}
}

// inScope reports whether a stored row has the scope's values. Those in the key are
// the sink's to compare, since it found the row by them.
func (pl *plan) inScope(stored []Value) bool {
	for _, scope := range pl.load.Scope {
		if !pl.load.Columns[scope.Column].Key && stored[scope.Column] != scope.Value {
			return false
		}
	}
	return true
}

// isStale reports whether [Pipeline.Newer] skips a row, and whether its value can be put in order at all.
func (pl *plan) isStale(stored, row []Value) (stale, ordered bool) {
	if pl.newer == noColumn {
		return false, true
	}
	sent := row[pl.newer]
	if !sent.IsSet() {
		return true, true
	}
	if stored == nil || !stored[pl.newer].IsSet() || stored[pl.newer] == sent {
		return false, true
	}
	switch t := pl.load.Columns[pl.newer].Type; {
	case (t == Date || t == DateTime) && !sortsAsTime(string(stored[pl.newer])):
		return false, false // SQLite lets other programs store anything there
	case t != String:
		return t.Compare(sent, stored[pl.newer]) < 0, true
	}
	// By their bytes, 10 would come before 9, and 01/02 before 31/01.
	for _, t := range []Type{DateTime, Decimal} {
		a, errSent := t.Parse(string(sent), pl.load.Zone)
		if errSent != nil {
			continue
		}
		b, errStored := t.Parse(string(stored[pl.newer]), pl.load.Zone)
		return errStored == nil && t.Compare(a, b) < 0, errStored == nil
	}
	return false, false
}

// sortsAsTime reports whether a stored text has its true place among plain times,
// as PostgreSQL's infinities and MySQL's zero date have too.
func sortsAsTime(text string) bool {
	return plain.CheckTime(text) == nil || strings.HasSuffix(text, "infinity") || strings.HasPrefix(text, "0000-00-00")
}

// takenKeys are the keys of the rows that a load has applied, for [Pipeline.Repeats].
// It belongs to the writing goroutine.
//
// A table may hold two spellings to be one key. A row is therefore known by the key of
// the stored row that it met too.
type takenKeys struct {
	repeats Repeats
	// earlier has the keys of the batches that have been written.
	earlier keyset.Set
	// claims has, for a key of this batch, the row that took it. The sink may yet refuse that row.
	claims map[string]int32
	err    error
}

func (t *takenKeys) has(b *Batch, i int, stored []Value) bool {
	row := stored
	if row == nil {
		row = b.Row(i)
	}
	key := b.plan.load.keyOf(row)
	if claimant, ok := t.claims[key]; ok && claimant < b.valid[i] && b.outcomes[claimant].applied() {
		return true
	}
	has, err := t.earlier.Has(key)
	if err != nil {
		t.err = err
	}
	return has
}

func (t *takenKeys) claim(b *Batch, i int, stored []Value) {
	t.claims[b.plan.load.keyOf(b.Row(i))] = b.valid[i]
	if stored != nil {
		t.claims[b.plan.load.keyOf(stored)] = b.valid[i]
	}
}

// settle remembers the keys of a batch whose outcomes are final.
func (t *takenKeys) settle(b *Batch) error {
	for key, claimant := range t.claims {
		if t.err == nil && b.outcomes[claimant].applied() {
			t.err = t.earlier.Add(key)
		}
	}
	clear(t.claims)
	return t.err
}
