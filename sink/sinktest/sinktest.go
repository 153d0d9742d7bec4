// Package sinktest holds a sink to the contract of [etl.Sink]: that the table, the
// counters and the rejects are what applying the rows one at a time would give,
// that values are stored exactly, and that a failed load leaves nothing.
// [RunDestination] does the same for an [etl.Destination].
package sinktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/flatfeed/flatfeed/etl"
)

// A Table is a sink under test, with the means to look into it.
type Table struct {
	Sink etl.Sink
	// Rows returns the committed rows in any order, each by column name. A value may be in any spelling
	// that [etl.Type.Parse] reads, with times in UTC. NULL is empty or left out, and the empty text is [etl.EmptyText].
	Rows func() ([]map[string]etl.Value, error)
	// Name is the table's, by which the checks of [References] and [Lookups] make it refer to itself.
	Name string
	// Strict fails the checks of optional features that the sink does not have. By default they are skipped.
	Strict bool
}

// A Feature is a part of the contract that a sink may be without.
type Feature string

// The features that a sink is taken to have, unless [Run] is told otherwise.
const (
	Keys        Feature = "keys"         // tables with a key, and the keyed modes
	Keyless     Feature = "keyless"      // tables with no key, which a sink.Keyed is always without
	Unique      Feature = "unique"       // [etl.Column.Unique]
	References  Feature = "references"   // [etl.Column.References]
	MaxRows     Feature = "max_rows"     // [etl.Load.MaxRows]
	Replace     Feature = "REPLACE"      // [etl.Replace]
	ReplaceFile Feature = "REPLACE_FILE" // [etl.ReplaceFile]
	Rollback    Feature = "rollback"     // undoing a load that fails
)

// The optional features. A sink is without one if its [etl.Capabilities] say so,
// or if it refuses the load with [etl.ErrInvalid] and changes nothing.
const (
	Sync      Feature = "SYNC"       // [etl.Sync], deleting or marking
	Lookups   Feature = "lookups"    // [etl.Column.Lookup]
	Scope     Feature = "scope"      // [etl.Pipeline.Scope]
	Resolve   Feature = "resolve"    // [etl.ByRow], [etl.Pipeline.Newer], [etl.Pipeline.Repeats] and [etl.Column.Write]
	EmptyText Feature = "empty text" // [etl.EmptyText]
	DryRun    Feature = "dry run"    // [etl.Pipeline.DryRun]
)

// optionalFeatures tells for each optional feature whether a sink may have it.
func optionalFeatures(sink etl.Sink) map[Feature]bool {
	can := etl.CapabilitiesOf(sink)
	return map[Feature]bool{Sync: true, Lookups: true, Scope: can.Scope, Resolve: can.Resolve, EmptyText: can.EmptyText, DryRun: can.Undo}
}

// Run checks a sink, but for the features that it is without.
//
// Each check calls open once, for a sink with no rows. The columns are those that
// its loads will declare, for a sink that cannot make its own table. The checks of
// [ReplaceFile] also load the columns of [etl.Provenances].
func Run(t *testing.T, open func(t *testing.T, columns []etl.Column) Table, without ...Feature) {
	t.Helper()
	for _, c := range checks(without) {
		t.Run(c.name, func(t *testing.T) {
			table := open(t, c.columns)
			report(t, c.run(t.Context(), table), table.Strict)
		})
	}
}

// errWithout is the result of a check that needs an optional feature which is not there.
var errWithout = errors.New("an optional feature is missing")

func report(t *testing.T, err error, strict bool) {
	t.Helper()
	if errors.Is(err, errWithout) && !strict {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// A check is a run of loads into one table.
type check struct {
	name    string
	needs   []Feature
	columns []etl.Column
	loads   func(s *session)
}

func checks(without []Feature) []check {
	isWithout := func(f Feature) bool { return slices.Contains(without, f) }
	return slices.DeleteFunc(slices.Concat(basicChecks(), feedChecks()), func(c check) bool {
		return slices.ContainsFunc(c.needs, isWithout)
	})
}

func (c check) run(ctx context.Context, table Table) error {
	s := newSession(ctx, table, c.columns)
	optional := optionalFeatures(table.Sink)
	for _, feature := range c.needs {
		mayHave, isOptional := optional[feature]
		if isOptional && !mayHave {
			return fmt.Errorf("%w: the sink's Capabilities do not give it %s", errWithout, feature)
		}
		s.mayRefuse = s.mayRefuse || isOptional
	}
	c.loads(s)
	return s.err
}
