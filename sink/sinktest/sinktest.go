// Package sinktest holds a sink to the contract of [etl.Sink]: that the table, the
// counters and the rejects are what applying the rows one at a time would give,
// that values are stored exactly, and that a failed load leaves nothing.
package sinktest

import (
	"context"
	"testing"

	"github.com/flatfeed/flatfeed/etl"
)

// A Table is a sink under test, with the means to look into it.
type Table struct {
	Sink etl.Sink
	// Rows returns the committed rows in any order, each by column name. A value may
	// be in any spelling that [etl.Type.Parse] reads, with times in UTC. NULL is empty or left out.
	Rows func() ([]map[string]etl.Value, error)
	// Name is the table's, by which the check of [References] makes it refer to itself.
	Name string
}

// A Feature is a part of the contract that a sink may be without.
type Feature string

// The features.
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

// Run checks a sink, but for the features that it is without.
//
// Each check calls open once, for a sink with no rows. The columns are those that
// its loads will declare, for a sink that cannot make its own table. The checks of
// [ReplaceFile] also load the columns of [etl.Provenances].
func Run(t *testing.T, open func(t *testing.T, columns []etl.Column) Table, without ...Feature) {
	t.Helper()
	for _, c := range checks(without) {
		t.Run(c.name, func(t *testing.T) {
			if err := c.run(t.Context(), open(t, c.columns)); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// A check is a run of loads into one table.
type check struct {
	name    string
	needs   []Feature
	columns []etl.Column
	loads   func(s *session)
}

func (c check) run(ctx context.Context, table Table) error {
	s := newSession(ctx, table, c.columns)
	c.loads(s)
	return s.err
}
