package mysql

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// A judge looks up a window's references and unique values together, since each row that
// the server refuses costs many statements. It also checks the foreign keys that are pending.
type judge struct {
	table *table
	load  *sqlsink.Load

	references, uniques, referrers []*probe
	// isActive says that the server has refused a row. Until then only what it cannot check is looked up.
	isActive bool
	// hasChecks says that a duplicate may have a fault that counts first, which only the server can tell.
	hasChecks bool
	// uniqueColumns are the positions of the columns in the unique indexes other than the key's.
	uniqueColumns []int
	// hasUnknownIndex says that a unique index has a generated column, which any update may change.
	hasUnknownIndex bool
	// unchecked are the positions of the columns that take less than the pipeline knew, since the load has made them.
	unchecked []int

	// isBlind says that it is not known which of the window's rows have the same key.
	isBlind bool
	// hasReleased says that a step of the window may have freed a unique value.
	hasReleased bool
	// last is the step that was last judged.
	last window.Step
}

// A probe looks for a row that has some of each row's values.
type probe struct {
	// key is nil for a unique index.
	key *foreignKey
	// positions are those of the values among the load's columns.
	positions []int
	search    sqlsink.Search
	// isAsked and found are by row of the window. Found has the key of a unique value's row, and is nil if there is none.
	isAsked []bool
	found   [][]byte
	// created has, for a reference to the table itself, the parents that the window's steps have created.
	created map[string]bool
}

func newJudge(t *table, load *sqlsink.Load) (*judge, error) {
	j := &judge{table: t, load: load}
	for _, key := range t.parents {
		if p := j.newProbe(key, key.ChildColumns, key.Parent, key.ParentColumns); p != nil {
			j.references = append(j.references, p)
		}
	}
	for _, index := range t.indexes {
		if &index.key != load.Key {
			j.addIndex(&index.key)
		}
	}
	for _, key := range t.session.pendingReferrers(t.schema.ID) {
		if p := j.newProbe(key, key.ParentColumns, key.Child, key.ChildColumns); p != nil {
			j.referrers = append(j.referrers, p)
		} else if load.Spec.Operations.Deletes() {
			return nil, fmt.Errorf("rows of %s cannot be deleted by this key in the transaction that has made %s, which refers to another", key.Parent, key.Child)
		}
	}
	for i, c := range load.Columns {
		if stored := &codecOf(c).column; (stored.MaxLength > 0 && c.MaxLength == 0) || (stored.Narrow != nil && c.Narrow == nil) {
			j.unchecked = append(j.unchecked, i)
		}
	}
	return j, nil
}

// newProbe returns the probe that compares some of the load's columns with those of a table, or nil if the load lacks one.
func (j *judge) newProbe(key *foreignKey, own []string, table string, theirs []string) *probe {
	p := &probe{key: key, positions: j.load.Positions(own), search: sqlsink.Search{Select: "1", From: table}}
	if p.positions == nil {
		return nil
	}
	for _, i := range p.positions {
		p.search.Columns = append(p.search.Columns, j.load.Columns[i])
	}
	p.search.Where = func(values []string) string {
		return sqlsink.Join(theirs, " AND ", func(i int, name string) string { return sqlsink.Quote(name) + " = " + values[i] })
	}
	return p
}

func (j *judge) addIndex(key *sqlsink.Key) {
	load := j.load
	for _, name := range key.Columns {
		j.uniqueColumns = append(j.uniqueColumns, load.Positions([]string{name})...)
		j.hasUnknownIndex = j.hasUnknownIndex || load.Schema.Table.Index(name) < 0
	}
	if p := j.newProbe(nil, key.Columns, load.Schema.ID.SQL(), key.Columns); p != nil && key.IsPlain() {
		if load.Keys > 0 {
			p.search.Select = sqlsink.Selected(load.Columns[:load.Keys])
		}
		j.uniques = append(j.uniques, p)
	}
}

// isNeeded reports whether the server may take a row that it should not.
func (j *judge) isNeeded() bool {
	hasNarrow := func(i int) bool { return codecOf(j.load.Columns[i]).column.Narrow != nil }
	return slices.ContainsFunc(j.references, (*probe).isPending) || slices.ContainsFunc(j.unchecked, hasNarrow)
}

func (p *probe) isPending() bool { return p.key != nil && p.key.isPending }

// hasTooLong reports whether a text is too long for its new column. The server would refuse it, unless the excess is spaces.
func (j *judge) hasTooLong(rows rowReader) bool {
	for len(j.unchecked) > 0 && rows.next() {
		for _, i := range j.unchecked {
			if utf8.RuneCount(rows.cells[i].Payload()) > codecOf(j.load.Columns[i]).column.MaxLength {
				return true
			}
		}
	}
	return false
}

// explain returns the missing parent of a window's one row, which counts before any fault that the server has found.
// If that fault is of a kind that it can foresee, the judge does so from now on.
func (j *judge) explain(ctx context.Context, w *sqlsink.Window, isForeseeable bool) (sqlsink.Refusal, error) {
	s := j.table.session
	if isForeseeable && !j.isActive {
		j.isActive = true
		checks, err := s.conn.text(ctx, "SELECT 1 FROM information_schema.table_constraints WHERE constraint_type = 'CHECK' AND "+isTable("", j.load.Schema.ID))
		if err != nil {
			return sqlsink.Refusal{}, err
		}
		j.hasChecks = checks != ""
	}
	if j.last.Outcome == etl.Deleted {
		return sqlsink.Refusal{}, nil
	}
	for _, p := range j.references {
		if err := p.ask(ctx, s, w); err != nil {
			return sqlsink.Refusal{}, err
		}
	}
	refusal, _ := j.referenceRefusal(w, &j.last)
	return refusal, nil
}

// prepare does the look-ups for a window.
func (j *judge) prepare(ctx context.Context, w *sqlsink.Window) error {
	j.hasReleased = false
	for _, p := range slices.Concat(j.references, j.uniques, j.referrers) {
		p.isAsked = nil
		// A trigger may change the values, or add the parent.
		if p.isPending() || (j.isActive && !j.load.Schema.HasTriggers) {
			if err := p.ask(ctx, j.table.session, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *probe) ask(ctx context.Context, s *session, w *sqlsink.Window) error {
	p.isAsked = make([]bool, len(w.Rows))
	p.found = make([][]byte, len(w.Rows))
	p.created = make(map[string]bool)
	var asked []int
	search := p.search
	for n, row := range w.Rows {
		values := pick(row, p.positions)
		if !slices.ContainsFunc(values, func(c cell.Cell) bool { return !c.IsSet() }) {
			p.isAsked[n] = true
			asked = append(asked, n)
			search.Rows = append(search.Rows, values)
		}
	}
	search.Found = func(i int, row []byte) { p.found[asked[i]] = slices.Clone(row) }
	if p.isPending() {
		return s.search(ctx, search, shareLock) // as the server's own check would
	}
	return s.Find(ctx, search)
}

func pick(row []cell.Cell, positions []int) []cell.Cell {
	cells := make([]cell.Cell, len(positions))
	for k, i := range positions {
		cells[k] = row[i]
	}
	return cells
}

// Judge implements [sqlsink.Judge].
func (r *windowRows) Judge(w *sqlsink.Window, step *window.Step, first bool) sqlsink.Verdict {
	j := r.judge
	j.last = *step
	refusal, isSure := j.refusal(w, step)
	if !isSure && !first {
		return sqlsink.Verdict{Later: true}
	}
	if refusal.Code == reject.DuplicateObject && j.hasChecks {
		return sqlsink.Verdict{Later: !first, Last: true}
	}
	// A parent that was found may be the very row that this step deletes or changes.
	isOwn := func(p *probe) bool { return p.key.Own && p.isAsked != nil }
	movesParent := slices.ContainsFunc(j.references, isOwn) && (step.Outcome == etl.Deleted || (step.Outcome == etl.Updated && j.changes(step, j.uniqueColumns)))
	verdict := sqlsink.Verdict{Refusal: refusal, Last: j.isBlind || (movesParent && refusal.Code == "")}
	if refusal.Code != "" || step.Trial {
		return verdict
	}
	// One statement updates its rows in any order, and that decides which of two gets a unique value.
	verdict.Alone = step.Outcome == etl.Updated && j.changes(step, j.uniqueColumns)
	j.hasReleased = j.hasReleased || verdict.Alone || step.Outcome == etl.Deleted
	for _, p := range j.references {
		if p.key.Own && p.isAsked != nil && step.Outcome == etl.Created {
			p.created[j.asParent(p, w.Rows[step.Index])] = true
		}
	}
	return verdict
}

// refusal returns a step's first fault, if any, and whether that holds whatever the window's earlier steps do.
func (j *judge) refusal(w *sqlsink.Window, step *window.Step) (_ sqlsink.Refusal, isSure bool) {
	n := step.Index
	if step.Outcome == etl.Deleted {
		return j.deletionRefusal(n)
	}
	for _, i := range j.unchecked {
		if c := codecOf(j.load.Columns[i]); !c.takes(step.New[j.load.Order[i]]) {
			return sqlsink.Invalid(c.name, c.typeName), true
		}
	}
	if refusal, isSure := j.referenceRefusal(w, step); refusal.Code != "" {
		return refusal, isSure
	}
	for _, p := range j.uniques {
		if j.applies(p, w, step) && p.found[n] != nil && string(p.found[n]) != string(w.StoredKeys[n]) {
			names := make([]string, len(p.positions))
			for k, c := range p.search.Columns {
				names[k] = c.Name
			}
			return sqlsink.Duplicate(names), !j.hasReleased
		}
	}
	return sqlsink.Refusal{}, true
}

func (j *judge) referenceRefusal(w *sqlsink.Window, step *window.Step) (_ sqlsink.Refusal, isSure bool) {
	for _, p := range j.references {
		if j.applies(p, w, step) && p.found[step.Index] == nil && !j.isOwnParent(p, w.Rows[step.Index]) {
			return sqlsink.NoParent(p.key.ChildColumns[0], sqlsink.Quote(p.key.parent.Name)), !p.key.Own
		}
	}
	return sqlsink.Refusal{}, true
}

func (j *judge) deletionRefusal(n int) (_ sqlsink.Refusal, isSure bool) {
	isSure = !slices.ContainsFunc(j.referrers, func(p *probe) bool { return p.key.Own })
	if slices.ContainsFunc(j.referrers, func(p *probe) bool { return p.isAsked[n] && p.found[n] != nil }) {
		return sqlsink.Violation("", sqlsink.StillReferenced), isSure
	}
	return sqlsink.Refusal{}, isSure
}

// takes reports whether the column holds a value as it is.
func (a *attribute) takes(v etl.Value) bool {
	if !v.IsSet() {
		return true
	}
	if a.column.MaxLength > 0 && utf8.RuneCountInString(string(v)) > a.column.MaxLength {
		return false
	}
	if a.column.Narrow == nil {
		return true
	}
	narrowed, err := a.column.Narrow(v)
	return err == nil && narrowed == v
}

// applies reports whether a step newly stores the values that a probe has looked for.
func (j *judge) applies(p *probe, w *sqlsink.Window, step *window.Step) bool {
	row := w.Batch.Row(step.Row)
	isKept := func(i int) bool { return step.New[j.load.Order[i]] != row[j.load.Order[i]] }
	return p.isAsked != nil && p.isAsked[step.Index] && j.changes(step, p.positions) && !slices.ContainsFunc(p.positions, isKept)
}

func (j *judge) changes(step *window.Step, positions []int) bool {
	return step.Old == nil || slices.ContainsFunc(positions, func(i int) bool { return step.Old[j.load.Order[i]] != step.New[j.load.Order[i]] })
}

// asParent returns the cells by which other rows of the table would refer to a row.
func (j *judge) asParent(p *probe, row []cell.Cell) string {
	return string(cell.Join(nil, pick(row, j.load.Positions(p.key.ParentColumns))))
}

// isOwnParent reports whether a row refers to itself, or to one that the window has created.
func (j *judge) isOwnParent(p *probe, row []cell.Cell) bool {
	if !p.key.Own {
		return false
	}
	parent := string(cell.Join(nil, pick(row, p.positions)))
	return p.created[parent] || parent == j.asParent(p, row)
}
