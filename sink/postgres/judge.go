package postgres

import (
	"slices"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A judge asks the server what the engine's judge needs to know of a window.
type judge struct {
	*sqlsink.ConstraintJudge
	constraints
	load *sqlsink.Load
}

// constraints are those of a table, sorted by whether the server can give their verdict on a set of rows before any is written.
type constraints struct {
	screened sqlsink.Constraints
	// references, checks and uniques are the screened ones as the catalog has them.
	references []*link
	checks     []*check
	uniques    []*index
	// updatesConflict says that updates can refuse one another in a way that is not screened.
	updatesConflict bool
	// unscreenedSelfReference says that new rows may refer to one another in such a way.
	unscreenedSelfReference bool
}

func (c *constraints) read(t *schema, load *sqlsink.Load) {
	c.screened.AllKnown = t.takesCopy() && !t.hasHeirs() && !t.PartsRequire && !t.Foreign && len(t.Triggers) == 0 && load.ExactKey && !load.HasSideEffects
	for _, a := range t.Attributes {
		loaded := load.Positions([]string{a.Name}) != nil
		// A generated value may overflow, and a new row may lack what no default gives.
		lacking := !loaded && a.Required && !a.Defaulted && load.Spec.Operations.Creates()
		if a.Generated || lacking || (loaded && (a.Domain || a.Base == "json")) {
			c.screened.AllKnown = false
		}
	}
	for i := range t.Links {
		c.readLink(&t.Links[i], load)
	}
	for i := range t.Checks {
		c.readCheck(&t.Checks[i], load)
	}
	for i := range t.Indexes {
		c.readIndex(t, &t.Indexes[i], load)
	}
}

func (c *constraints) readCheck(found *check, load *sqlsink.Load) {
	positions := load.Positions(found.Columns)
	if !found.Own || positions == nil || load.HasSideEffects {
		c.screened.AllKnown = false
		return
	}
	c.checks = append(c.checks, found)
	c.screened.Checks = append(c.screened.Checks, sqlsink.Constraint{Positions: positions, Refusal: sqlsink.Broken("", found.Name)})
}

func (c *constraints) readLink(l *link, load *sqlsink.Load) {
	if (l.In && !sqlsink.SameSet(l.ParentColumns, load.Spec.Table.Key)) || (!l.In && !l.Out) {
		c.screened.AllKnown = false
	}
	if !l.Out {
		return
	}
	children := load.Positions(l.ChildColumns)
	screened := children != nil && l.Visible && len(c.references) < sqlsink.MaxReferences
	if l.In && screened {
		parents := load.Positions(l.ParentColumns)
		sameType := func(a, b int) bool { return codecOf(load.Columns[a]).Full == codecOf(load.Columns[b]).Full }
		screened = load.ExactKey && slices.Equal(l.ParentColumns, load.Spec.Table.Key) && slices.EqualFunc(parents, children, sameType)
	}
	if screened {
		constraint := sqlsink.Constraint{Positions: children, Refusal: sqlsink.NoParent(l.ChildColumns[0], l.ParentName)}
		c.references = append(c.references, l)
		c.screened.References = append(c.screened.References, sqlsink.Reference{Constraint: constraint, ToKey: l.In})
		return
	}
	c.screened.AllKnown = false
	c.unscreenedSelfReference = c.unscreenedSelfReference || l.In
}

func (c *constraints) readIndex(t *schema, ix *index, load *sqlsink.Load) {
	positions := load.Positions(ix.Columns)
	switch {
	case ix.Inherited, isKey(ix, load):
	case ix.Own && ix.Exact && !ix.Exclusion && !ix.NullsEqual && positions != nil && !load.HasSideEffects && load.ExactKey && t.Readable && !t.Secured:
		c.uniques = append(c.uniques, ix)
		c.screened.Uniques = append(c.screened.Uniques, sqlsink.Constraint{Positions: positions, Refusal: sqlsink.Duplicate(ix.Columns)})
	default:
		c.screened.AllKnown = false
		isAssigned := func(at int) bool { return slices.Contains(ix.Columns, load.Columns[at].Name) }
		isGenerated := func(name string) bool { return t.attribute(name).Generated }
		c.updatesConflict = c.updatesConflict || slices.ContainsFunc(load.Assigned, isAssigned) || slices.ContainsFunc(ix.Columns, isGenerated)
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

func newJudge(t *schema, load *sqlsink.Load) *judge {
	j := &judge{load: load}
	j.read(t, load)
	j.ConstraintJudge = sqlsink.NewConstraintJudge(load, j.screened)
	return j
}
