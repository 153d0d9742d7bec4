package sqlsink

import (
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// MaxReferences is how many references can be screened, since a row has a bit for each.
const MaxReferences = 64

// Constraints are those of a table that a dialect screens: it asks the database about a window's rows before any is written.
type Constraints struct {
	References []Reference
	Checks     []Constraint
	Uniques    []Constraint
	// AllKnown says that there are no others, so that a row's earlier versions need not be written.
	AllKnown bool
}

// A Constraint is a check or a unique index.
type Constraint struct {
	// Positions are those in the load of the columns that it reads.
	Positions []int
	// Refusal is that of a row which breaks it.
	Refusal Refusal
}

// A Reference is a foreign key.
type Reference struct {
	Constraint
	// ToKey says that the parent is a row of the table itself, whose key has the very cells that refer to it.
	ToKey bool
	// Unenforced says that the database does not check it.
	Unenforced bool
}

// A ConstraintJudge is the [Judge] that holds a window's steps to the constraints that were screened.
// It is told how each row stands to the table as that was before the window, and works out what the earlier steps change in that.
type ConstraintJudge struct {
	Constraints
	// SkipsExpressions says that this window's checks and unique indexes are left to the database.
	SkipsExpressions bool

	load   *Load
	window *Window
	facts  []fact
	// claims has one for each row and unique index.
	claims []claim
	// versions has the rows that the window has changed, by their key's cells, and owners
	// has, for each unique index, who last took or gave up each value.
	versions map[string]*version
	owners   []map[string]*version
	memory   arena.Arena
}

// A fact is what the database has said of one row.
type fact struct {
	// broken is the first check that it fails, counted from 1.
	broken int
	// orphan has a bit for each reference whose parent is not there.
	orphan uint64
}

// A claim is the value that a row would put in a unique index, or "" if none, and the key of any stored row that has it.
type claim struct {
	value, holder string
	held          bool
}

// A version is a row as the window's steps so far have left it.
type version struct {
	// index is that of the row whose step made it.
	index   int
	deleted bool
	// holdings has what it has in each unique index.
	holdings []holding
}

// A holding is a row's value in a unique index, or "" if none. Unless it is changed, the row still has what was stored.
type holding struct {
	value   string
	changed bool
}

// NewConstraintJudge returns the judge of a load's windows.
func NewConstraintJudge(load *Load, constraints Constraints) *ConstraintJudge {
	j := &ConstraintJudge{Constraints: constraints, load: load, versions: make(map[string]*version)}
	for range j.Uniques {
		j.owners = append(j.owners, make(map[string]*version))
	}
	return j
}

// Reset starts a window, against whose rows nothing is known yet.
func (j *ConstraintJudge) Reset(w *Window) {
	j.window = w
	j.SkipsExpressions = false
	j.facts = append(j.facts[:0], make([]fact, len(w.Rows))...)
	j.claims = append(j.claims[:0], make([]claim, len(w.Rows)*len(j.Uniques))...)
	clear(j.versions)
	for _, owners := range j.owners {
		clear(owners)
	}
}

// SetOrphan records that the kth reference of the nth row has no NULL, and leads to no stored row.
func (j *ConstraintJudge) SetOrphan(n, k int) { j.facts[n].orphan |= 1 << k }

// SetBroken records the first check that the nth row fails.
func (j *ConstraintJudge) SetBroken(n, k int) { j.facts[n].broken = k + 1 }

// SetClaim records what the nth row would put in the kth unique index. Values with the same bytes must be equal in that.
func (j *ConstraintJudge) SetClaim(n, k int, value []byte) {
	j.claim(n, k).value = j.memory.String(value)
}

// SetHolder records the key's cells of the stored row that has what the nth row claims.
func (j *ConstraintJudge) SetHolder(n, k int, key []byte) {
	c := j.claim(n, k)
	c.holder = j.memory.String(key)
	c.held = true
}

func (j *ConstraintJudge) claim(n, k int) *claim { return &j.claims[n*len(j.Uniques)+k] }

// MissingParent returns the refusal of a window's first row if one of its references leads nowhere.
// That counts before a check or a unique index, although a database looks at those first.
func (j *ConstraintJudge) MissingParent() (_ Refusal, missing bool) {
	for k, r := range j.References {
		if j.isOrphan(k, 0) {
			return r.Refusal, true
		}
	}
	return Refusal{}, false
}

// Judge implements [Judge].
func (j *ConstraintJudge) Judge(_ *Window, step *window.Step, first bool) Verdict {
	v := Verdict{Certain: j.AllKnown && !j.SkipsExpressions}
	if step.Outcome != etl.Deleted {
		v.Refusal = j.judgeRow(step, &v)
	}
	isSelfReference := func(r Reference) bool { return r.ToKey }
	if v.Refusal.Code != "" || (len(j.Uniques) == 0 && !slices.ContainsFunc(j.References, isSelfReference)) {
		return v
	}
	key := j.keyOf(step.Index)
	next := version{index: step.Index, deleted: step.Outcome == etl.Deleted, holdings: make([]holding, len(j.Uniques))}
	for k := range j.Uniques {
		next.holdings[k] = j.judgeUnique(k, step, key, &v)
		if v.Refusal.Code != "" {
			return v
		}
	}
	// The database judges such a row alone, and what it then holds is learned afresh.
	v.Later = v.Last && !first
	if !step.Trial && !v.Later {
		j.record(key, next)
	}
	return v
}

// keyOf returns the cells of a row's key, as the table has them, or else as the window first does.
func (j *ConstraintJudge) keyOf(n int) string {
	if stored := j.window.StoredKeys[n]; stored != nil {
		return j.memory.String(stored)
	}
	leader := j.window.Rows[j.window.Leaders[n]]
	return j.memory.String(cell.Join(j.memory.Buffer(), leader[:j.load.Keys]))
}

// isScreened reports whether the database was asked about the values that a step stores in some columns.
// It saw NULL in place of a Keep, and the file's value in a column that an update leaves alone.
func (j *ConstraintJudge) isScreened(step *window.Step, positions []int, v *Verdict) bool {
	sent := j.window.Batch.Row(step.Row)
	for _, i := range positions {
		at := j.load.Order[i]
		unknown := step.Old != nil && step.New[at] == etl.Keep // a stored value that was not fetched
		if unknown || (step.New[at] != sent[at] && (sent[at] != etl.Keep || step.New[at] != etl.Null)) {
			v.Certain = false
			return false
		}
	}
	return true
}

// Leaves reports whether a step is known to leave some columns as they are.
func (j *ConstraintJudge) Leaves(step *window.Step, positions ...int) bool {
	sent := j.window.Batch.Row(step.Row)
	differs := func(i int) bool {
		at := j.load.Order[i]
		if sent[at] == etl.Keep || !j.load.Columns[i].Updated() {
			return false
		}
		return i >= j.load.Fetched || step.Old[at] != step.New[at]
	}
	return step.Old != nil && !slices.ContainsFunc(positions, differs)
}

// judgeRow holds a step to the references, the checks, and the columns that cannot be updated.
func (j *ConstraintJudge) judgeRow(step *window.Step, v *Verdict) Refusal {
	f := j.facts[step.Index]
	for k, r := range j.References {
		if j.Leaves(step, r.Positions...) {
			continue
		}
		screened := j.isScreened(step, r.Positions, v)
		orphan := f.orphan&(1<<k) != 0
		// A trigger may change the values, or add the parent.
		if screened && (r.Unenforced || !j.load.HasSideEffects) && j.isOrphan(k, step.Index) {
			return r.Refusal
		}
		// A database may check a set's references only at its end, when later rows are there too.
		v.Alone = v.Alone || (r.ToKey && (!screened || (orphan && j.load.HasSideEffects)))
	}
	for k, c := range j.Checks {
		takesDefault := slices.ContainsFunc(c.Positions, func(i int) bool { return step.New[j.load.Order[i]] == etl.Keep })
		v.Certain = v.Certain && !takesDefault
		if j.isScreened(step, c.Positions, v) && !takesDefault && f.broken == k+1 {
			return c.Refusal
		}
	}
	v.Certain = v.Certain && f.broken == 0
	for i, c := range j.load.Columns {
		if c.Fixed && i >= j.load.Keys && step.Old != nil && !j.Leaves(step, i) {
			return Violation(c.Name, "the column is always generated, and an update cannot change it")
		}
	}
	return Refusal{}
}

// isOrphan reports whether a row's kth reference leads nowhere, once the window's earlier steps are written.
func (j *ConstraintJudge) isOrphan(k, n int) bool {
	r := j.References[k]
	orphan := j.facts[n].orphan&(1<<k) != 0
	if !r.ToKey {
		return orphan
	}
	var key []byte
	for _, at := range r.Positions {
		key = append(key, j.window.Rows[n][at]...)
	}
	if parent := j.versions[string(key)]; parent != nil {
		orphan = parent.deleted
	}
	// A row may be its own parent.
	return orphan && string(key) != j.keyOf(n)
}

// judgeUnique returns what a step puts in a unique index.
func (j *ConstraintJudge) judgeUnique(k int, step *window.Step, key string, v *Verdict) holding {
	u := j.Uniques[k]
	last := j.versions[key]
	switch {
	case step.Outcome == etl.Deleted:
		return holding{changed: true}
	case j.Leaves(step, u.Positions...) && last != nil:
		return last.holdings[k]
	case j.Leaves(step, u.Positions...), j.SkipsExpressions:
		return holding{}
	case !j.isScreened(step, u.Positions, v):
		v.Last = true
		return holding{}
	}
	c := j.claim(step.Index, k)
	owner := j.owners[k][c.value]
	if owner == nil && c.held && (j.load.Keys == 0 || c.holder != key) {
		owner = j.versions[c.holder]
		if owner == nil || !owner.holdings[k].changed {
			v.Refusal = u.Refusal
			return holding{}
		}
	}
	switch {
	case owner == nil, owner == last, c.value == "":
	case owner.holdings[k].value == c.value:
		v.Refusal = u.Refusal
	default:
		// The owner has given the value up.
		v.After = append(v.After, owner.index)
	}
	return holding{c.value, true}
}

func (j *ConstraintJudge) record(key string, next version) {
	current := j.versions[key]
	if current == nil {
		current = new(version)
	}
	*current = next
	if j.load.Keys > 0 {
		j.versions[key] = current
	}
	for k, held := range next.holdings {
		if held.value != "" {
			j.owners[k][held.value] = current
		}
	}
}
