package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// A schema is what a load needs to know of a table that exists. It never changes.
// Its exported fields are as [catalogSQL] gives them.
type schema struct {
	place  place
	readAt time.Time
	table  etl.Table

	Kind string
	// Parts says that the table has partitions or heirs, and Family names them and itself.
	Parts  bool
	Family []string
	// Secured says that policies hide or refuse rows.
	Rules, Secured     bool
	Readable, Lockable bool
	HeaderTables       bool
	// Triggers has the bits of each, as in pg_trigger.tgtype.
	Triggers []int
	// Deferrable and Deferred name constraints, as SET CONSTRAINTS takes them.
	Deferrable, Deferred []string
	Attributes           []attribute
	Indexes              []index
	Checks               []check
	Links                []link
}

// An attribute is a column.
type attribute struct {
	Name                string
	Required, Defaulted bool
	// Always marks an identity that an update cannot set, and Generated a column that nothing can.
	Always, Generated bool
	// Base is the built-in type under any domain or array, or "enum", or "".
	Base     string
	Modifier int
	// Listed says that the column is an array.
	Listed, Domain bool
	// Loose and Full spell the type with no domain: without its modifier, and with it.
	Loose, Full   string
	Deterministic bool
	Collated      string
	Labels        []string
	// Sequence is the oid of one that fills the column, and that we may move.
	Sequence string
}

// An index is a unique one, or that of an exclusion constraint.
type index struct {
	Name string
	// Own says that it covers the whole table, and Exact that its equal values are spelled alike.
	Primary, Own, Exact             bool
	Exclusion, NullsEqual, Computed bool
	// Terms are what it holds, in SQL, and Columns all that they and the predicate read.
	Terms, Columns []string
	Predicate      string
}

type check struct {
	Name, Condition string
	Columns         []string
	Own             bool
}

// A link is a foreign key: Out of the table, In to it, or both.
type link struct {
	sqltable.Link
	Name, ParentName string
	Out, In          bool
	Cascades         bool
	// Visible says that looking the parent up gives the constraint's own verdict.
	Visible bool
}

// The bits of a trigger.
const (
	forEachRow = 1 << iota
	before
	onInsert
	onDelete
	onUpdate
)

func (t *schema) attribute(name string) *attribute {
	return &t.Attributes[slices.IndexFunc(t.Attributes, func(a attribute) bool { return a.Name == name })]
}

// isPlain reports whether the index makes its columns a key.
func (ix *index) isPlain() bool {
	return ix.Own && !ix.Exclusion && !ix.Computed && ix.Predicate == ""
}

func (s *session) readSchema(ctx context.Context, at place) (*schema, error) {
	text, err := sqltable.Text(ctx, s, catalogSQL, at.oid, sqltable.HeaderTables)
	if err != nil {
		return nil, err
	}
	t := &schema{place: at, readAt: time.Now()}
	if text == "" {
		return nil, fmt.Errorf("%s was dropped while it was being read", at.sql())
	}
	if err := json.Unmarshal([]byte(text), t); err != nil {
		return nil, err
	}
	if !strings.Contains("rpvf", t.Kind) {
		return nil, fmt.Errorf("%s is not a table", at.sql())
	}
	if t.HeaderTables {
		mark, err := sqltable.HeaderMark(ctx, s.books(""), at.sql())
		if err != nil {
			return nil, err
		}
		t.table.FromHeader = mark == at.oid
	}
	for i := range t.Attributes {
		a := &t.Attributes[i]
		isKey := slices.ContainsFunc(t.Indexes, func(ix index) bool { return ix.isPlain() && slices.Contains(ix.Columns, a.Name) })
		// An identity that is always generated is taken from a file only where it may be the key.
		if !a.Generated && (!a.Always || isKey) {
			t.table.Columns = append(t.table.Columns, a.describe())
		}
	}
	for _, ix := range t.Indexes {
		if ix.isPlain() {
			sqltable.AddUnique(&t.table, ix.Columns, ix.Primary)
		}
	}
	for _, l := range t.Links {
		if i := t.table.Index(l.ChildColumns[0]); l.Out && i >= 0 && len(l.ChildColumns) == 1 {
			t.table.Columns[i].References = l.ParentName + "." + l.ParentColumns[0]
		}
	}
	return t, nil
}
