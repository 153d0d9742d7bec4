package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A writer is PostgreSQL's half of writing by windows: see [sqlsink.WindowRows].
type writer struct {
	*sqlsink.WindowWriter
	*judge
	session    *session
	table      *schema
	load       *sqlsink.Load
	statements statements
	// copies says that COPY can write the rows.
	copies bool
	// chains says that statements for one row may form a [chain].
	chains bool
	// saved says that a window's savepoint is still there.
	saved bool
	// unsent has the calls that set the window's savepoint, if there was nothing to ask along with them.
	unsent []call
	// created says that the load may have created rows.
	created bool
	buffer  []byte
}

func (t *table) NewWriter(ctx context.Context, load *sqlsink.Load) (sqlsink.Writer, error) {
	w := &writer{session: t.session, table: t.schema, load: load}
	// Each row is to be judged when it is written. The caller's other constraints stay as they are.
	if err := w.setConstraints(ctx, t.Deferrable, "IMMEDIATE"); err != nil {
		return nil, err
	}
	standIns, err := t.dryDefaults(ctx, load)
	if err != nil {
		return nil, err
	}
	w.statements = newStatements(load, standIns)
	traits := t.traits(load)
	w.judge = newJudge(t.schema, load)

	lacks := func(d dryDefault) bool { return load.Positions([]string{d.column}) == nil }
	w.copies = t.takesCopy() && !slices.ContainsFunc(load.Columns, isOpaque) && !slices.ContainsFunc(standIns, lacks)
	w.chains = t.takesCopy() && !t.Foreign && load.ExactKey
	// A key is not enforced across a table's heirs, as it is across its partitions.
	load.KeyMayRepeat = t.hasHeirs() && load.Keys > 0
	traits.Copies = w.copies && !load.KeyMayRepeat
	judgesStored := len(w.references)+len(w.uniques) > 0 || slices.ContainsFunc(load.Columns, needsStoredValue)
	traits.TakesHints = !t.hasHeirs() && (!judgesStored || load.Spec.Operations == etl.OpDelete)
	traits.Singly[etl.Updated] = traits.Singly[etl.Updated] || w.updatesConflict
	traits.Singly[etl.Created] = traits.Singly[etl.Created] || w.unscreenedSelfReference
	w.WindowWriter = sqlsink.NewWindowWriter(t.session, load, w, traits)
	return w, nil
}

func isOpaque(c *sqlsink.Column) bool { return c.Opaque }

// needsStoredValue reports whether it is not enough to know that a column's cell differs from the stored one.
func needsStoredValue(c *sqlsink.Column) bool { return c.Fixed || c.Misspelled != "" }

func (t *schema) takesCopy() bool { return (t.Kind == "r" || t.Kind == "p") && !t.Rules && !t.Secured }

func (t *schema) hasHeirs() bool { return t.Parts && t.Kind != "p" }

// traits says what the table's rules, triggers and cascades allow, and sets the load's HasSideEffects.
func (t *schema) traits(load *sqlsink.Load) sqlsink.Traits {
	traits := sqlsink.Traits{Unreadable: !t.Readable}
	operations := load.Spec.Operations
	rewritten := t.Rules || t.Kind == "v"
	load.HasSideEffects = rewritten
	for _, event := range [...]struct {
		outcome etl.Outcome
		bit     int
		happens bool
	}{{etl.Created, onInsert, operations.Creates()}, {etl.Updated, onUpdate, operations.Updates()}, {etl.Deleted, onDelete, operations.Deletes()}} {
		traits.Singly[event.outcome] = rewritten
		for _, bits := range t.Triggers {
			if !event.happens || bits&event.bit == 0 {
				continue
			}
			load.HasSideEffects = true
			// Rows are inserted in order, and a trigger that runs before each sees the earlier ones.
			inOrder := (event.outcome == etl.Created && bits&before != 0) || bits&forEachRow == 0
			traits.Singly[event.outcome] = traits.Singly[event.outcome] || !inOrder
		}
	}
	refers := slices.ContainsFunc(t.Links, func(l link) bool { return l.Out })
	for _, l := range t.Links {
		traits.SelfReferring = traits.SelfReferring || (l.In && l.Out)
		load.HasSideEffects = load.HasSideEffects || (refers && l.In && (l.Cascades || l.CascadesUpdates))
	}
	if traits.SelfReferring {
		// The server checks a set's references only at its end, when later rows are there too.
		traits.Singly[etl.Updated] = true
		traits.Singly[etl.Deleted] = true
		traits.Singly[etl.Created] = traits.Singly[etl.Created] || operations.Deletes()
	}
	return traits
}

// setConstraints changes when constraints are checked in a transaction of the caller's. In the session's own, all are immediate.
func (w *writer) setConstraints(ctx context.Context, names []string, when string) error {
	if w.session.ownsTransaction || len(names) == 0 {
		return nil
	}
	return w.session.run(ctx, call{sql: "SET CONSTRAINTS " + strings.Join(names, ", ") + " " + when})
}

func (w *writer) Close(ctx context.Context, committing bool) error {
	if !committing {
		return nil
	}
	if err := w.advanceSequences(ctx); err != nil {
		return err
	}
	return w.setConstraints(ctx, w.table.Deferred, "DEFERRED")
}
