package postgres

import (
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// constraints are those of a table that can be screened: the server gives their verdict on a set of rows before any is written.
type constraints struct {
	references []reference
	checks     []condition
	uniques    []unique
	// allKnown says that there are no others, so that a row's earlier versions need not be written.
	allKnown bool
	// updatesConflict says that updates can refuse one another in a way that is not screened.
	updatesConflict bool
	// unscreenedSelfReference says that new rows may refer to one another in such a way.
	unscreenedSelfReference bool
}

// A reference is a foreign key, with the positions of its columns in the load.
type reference struct {
	*link
	// parents is set if the parent is a row of the table itself.
	children, parents []int
}

type condition struct {
	*check
	columns []int
}

type unique struct {
	*index
	columns []int
}

func (c *constraints) read(t *schema, load *sqlsink.Load) {
	c.allKnown = t.takesCopy() && !t.hasHeirs() && !t.PartsRequire && !t.Foreign && len(t.Triggers) == 0 && load.ExactKey && !load.HasSideEffects
	for _, a := range t.Attributes {
		loaded := load.Positions([]string{a.Name}) != nil
		// A generated value may overflow, and a new row may lack what no default gives.
		lacking := !loaded && a.Required && !a.Defaulted && load.Spec.Operations.Creates()
		if a.Generated || lacking || (loaded && (a.Domain || a.Base == "json")) {
			c.allKnown = false
		}
	}
	for i := range t.Links {
		c.readLink(&t.Links[i], load)
	}
	for i := range t.Checks {
		if found := (condition{&t.Checks[i], load.Positions(t.Checks[i].Columns)}); found.Own && found.columns != nil && !load.HasSideEffects {
			c.checks = append(c.checks, found)
		} else {
			c.allKnown = false
		}
	}
	for i := range t.Indexes {
		c.readIndex(t, &t.Indexes[i], load)
	}
}

func (c *constraints) readLink(l *link, load *sqlsink.Load) {
	if (l.In && !sqlsink.SameSet(l.ParentColumns, load.Spec.Table.Key)) || (!l.In && !l.Out) {
		c.allKnown = false
	}
	if !l.Out {
		return
	}
	r := reference{link: l, children: load.Positions(l.ChildColumns)}
	screened := r.children != nil && l.Visible && len(c.references) < 64 // a fact has a bit for each
	if l.In && screened {
		r.parents = load.Positions(l.ParentColumns)
		sameType := func(a, b int) bool { return codecOf(load.Columns[a]).Full == codecOf(load.Columns[b]).Full }
		screened = load.ExactKey && slices.Equal(l.ParentColumns, load.Spec.Table.Key) && slices.EqualFunc(r.parents, r.children, sameType)
	}
	if screened {
		c.references = append(c.references, r)
		return
	}
	c.allKnown = false
	c.unscreenedSelfReference = c.unscreenedSelfReference || l.In
}

func (c *constraints) readIndex(t *schema, ix *index, load *sqlsink.Load) {
	u := unique{ix, load.Positions(ix.Columns)}
	switch {
	case ix.Inherited, isKey(ix, load):
	case u.Own && u.Exact && !u.Exclusion && !u.NullsEqual && u.columns != nil && !load.HasSideEffects && load.ExactKey && t.Readable && !t.Secured:
		c.uniques = append(c.uniques, u)
	default:
		c.allKnown = false
		isAssigned := func(at int) bool { return slices.Contains(u.Columns, load.Columns[at].Name) }
		isGenerated := func(name string) bool { return t.attribute(name).Generated }
		c.updatesConflict = c.updatesConflict || slices.ContainsFunc(load.Assigned, isAssigned) || slices.ContainsFunc(u.Columns, isGenerated)
	}
}

// isKey reports whether an index is that of the load's key, on the table or a partition.
func isKey(ix *index, load *sqlsink.Load) bool {
	if load.Key == nil || ix.Exclusion {
		return false
	}
	key := ix.key()
	return key.Predicate == load.Key.Predicate && slices.Equal(key.Terms, load.Key.Terms)
}

// A judge holds a window's steps to the constraints that were screened.
type judge struct {
	constraints
	load   *sqlsink.Load
	window *sqlsink.Window
	// skipsExpressions says that this window's checks and unique indexes are left to the server.
	skipsExpressions bool
	facts            []fact
	// claims has one for each row and unique index.
	claims []claim
	// versions has the rows that the window has changed, by their key's cells, and owners
	// has, for each unique index, who last took or gave up each value.
	versions map[string]*version
	owners   []map[string]*version
	memory   arena.Arena
}

// A fact is what the server has said of one row.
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

func newJudge(t *schema, load *sqlsink.Load) *judge {
	j := &judge{load: load, versions: make(map[string]*version)}
	j.read(t, load)
	for range j.uniques {
		j.owners = append(j.owners, make(map[string]*version))
	}
	return j
}

func (j *judge) reset(w *sqlsink.Window) {
	j.window = w
	j.skipsExpressions = false
	j.facts = append(j.facts[:0], make([]fact, len(w.Rows))...)
	j.claims = append(j.claims[:0], make([]claim, len(w.Rows)*len(j.uniques))...)
	clear(j.versions)
	for _, owners := range j.owners {
		clear(owners)
	}
}

// Judge implements [sqlsink.Judge].
func (j *judge) Judge(_ *sqlsink.Window, step *window.Step, first bool) sqlsink.Verdict {
	v := sqlsink.Verdict{Certain: j.allKnown && !j.skipsExpressions}
	if step.Outcome != etl.Deleted {
		v.Refusal = j.judgeRow(step, &v)
	}
	isSelfReference := func(r reference) bool { return r.parents != nil }
	if v.Refusal.Code != "" || (len(j.uniques) == 0 && !slices.ContainsFunc(j.references, isSelfReference)) {
		return v
	}
	key := j.keyOf(step.Index)
	next := version{index: step.Index, deleted: step.Outcome == etl.Deleted, holdings: make([]holding, len(j.uniques))}
	for k := range j.uniques {
		next.holdings[k] = j.judgeUnique(k, step, key, &v)
		if v.Refusal.Code != "" {
			return v
		}
	}
	// The server judges such a row alone, and what it then holds is learned afresh.
	v.Later = v.Last && !first
	if !step.Trial && !v.Later {
		j.record(key, next)
	}
	return v
}

// keyOf returns the cells of a row's key, as the table has them if it does.
func (j *judge) keyOf(n int) string {
	if stored := j.window.StoredKeys[n]; stored != nil {
		return j.memory.String(stored)
	}
	return j.memory.String(cell.Join(j.memory.Buffer(), j.window.Rows[n][:j.load.Keys]))
}

// isScreened reports whether the server was asked about the values that a step stores in some columns.
// It saw NULL in place of a Keep, and the file's value in a column that an update leaves alone.
func (j *judge) isScreened(step *window.Step, positions []int, v *sqlsink.Verdict) bool {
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

// isUnchanged reports whether a step is known to leave some columns as they are.
func (j *judge) isUnchanged(step *window.Step, positions ...int) bool {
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
func (j *judge) judgeRow(step *window.Step, v *sqlsink.Verdict) sqlsink.Refusal {
	f := j.facts[step.Index]
	for k, r := range j.references {
		if j.isUnchanged(step, r.children...) {
			continue
		}
		screened := j.isScreened(step, r.children, v)
		orphan := f.orphan&(1<<k) != 0
		if screened && !j.load.HasSideEffects && j.isOrphan(k, step.Index) {
			return sqlsink.NoParent(r.ChildColumns[0], r.ParentName)
		}
		// The server checks a set's references only at its end, when later rows are there too.
		v.Alone = v.Alone || (r.parents != nil && (!screened || (orphan && j.load.HasSideEffects)))
	}
	for k, c := range j.checks {
		takesDefault := slices.ContainsFunc(c.columns, func(i int) bool { return step.New[j.load.Order[i]] == etl.Keep })
		v.Certain = v.Certain && !takesDefault
		if j.isScreened(step, c.columns, v) && !takesDefault && f.broken == k+1 {
			return sqlsink.Broken("", c.Name)
		}
	}
	v.Certain = v.Certain && f.broken == 0
	for i, c := range j.load.Columns {
		if c.Fixed && i >= j.load.Keys && step.Old != nil && !j.isUnchanged(step, i) {
			return sqlsink.Violation(c.Name, "the column is always generated, and an update cannot change it")
		}
	}
	return sqlsink.Refusal{}
}

// isOrphan reports whether a row's kth reference leads nowhere, once the window's earlier steps are written.
func (j *judge) isOrphan(k, n int) bool {
	r := j.references[k]
	orphan := j.facts[n].orphan&(1<<k) != 0
	if r.parents == nil {
		return orphan
	}
	var key []byte
	for _, at := range r.children {
		key = append(key, j.window.Rows[n][at]...)
	}
	if parent := j.versions[string(key)]; parent != nil {
		orphan = parent.deleted
	}
	// A row may be its own parent.
	return orphan && string(key) != j.keyOf(n)
}

// judgeUnique returns what a step puts in a unique index.
func (j *judge) judgeUnique(k int, step *window.Step, key string, v *sqlsink.Verdict) holding {
	u := j.uniques[k]
	last := j.versions[key]
	switch {
	case step.Outcome == etl.Deleted:
		return holding{changed: true}
	case j.isUnchanged(step, u.columns...) && last != nil:
		return last.holdings[k]
	case j.isUnchanged(step, u.columns...), j.skipsExpressions:
		return holding{}
	case !j.isScreened(step, u.columns, v):
		v.Last = true
		return holding{}
	}
	c := j.claims[step.Index*len(j.uniques)+k]
	owner := j.owners[k][c.value]
	if owner == nil && c.held && (j.load.Keys == 0 || c.holder != key) {
		owner = j.versions[c.holder]
		if owner == nil || !owner.holdings[k].changed {
			v.Refusal = sqlsink.Duplicate(u.Columns)
			return holding{}
		}
	}
	switch {
	case owner == nil, owner == last, c.value == "":
	case owner.holdings[k].value == c.value:
		v.Refusal = sqlsink.Duplicate(u.Columns)
	default:
		// The owner has given the value up.
		v.After = append(v.After, owner.index)
	}
	return holding{c.value, true}
}

func (j *judge) record(key string, next version) {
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
