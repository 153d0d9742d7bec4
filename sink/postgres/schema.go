package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A schema is what a load needs to know of a table that exists. It never changes.
// Its exported fields are as [catalogSQL] gives them.
type schema struct {
	place  place
	readAt time.Time
	common sqlsink.Schema

	Kind string
	// Parts says that the table has partitions or heirs, and Family names them and itself.
	Parts  bool
	Family []string
	// Foreign says that one of the family is a foreign table, and PartsRequire that one has a NOT NULL of its own.
	Foreign, PartsRequire bool
	// Secured says that policies hide or refuse rows.
	Rules, DeleteRules, Secured bool
	Readable, Lockable          bool
	HeaderTables                bool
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
	// Default is the SQL of the column's default. An identity has none.
	Default string
	// Draws is the oid of a sequence that fills the column. Sequence is too, if the column owns that and the role may move it.
	Draws, Sequence string
}

// An index is a unique one, or that of an exclusion constraint.
type index struct {
	Name string
	// Own says that it covers the whole table, and Inherited that it is a partition's share of such a one.
	Primary, Own, Inherited bool
	// Exact says that its equal values are spelled alike.
	Exact, Exclusion, NullsEqual bool
	Terms                        []term
	// Columns are all that the terms and the predicate read, and Computed those that expressions among the terms do.
	Columns, Computed []string
	Predicate         string
}

// A term is one of the things that an index holds. Operator is its equality, unless that is built in.
type term struct {
	SQL, Column, Collate, Operator string
	Loose                          bool
}

type check struct {
	Name, Condition string
	Columns         []string
	Own             bool
}

// A link is a foreign key: Out of the table, In to it, or both. Reaches says that it leads to the table or one of its parts.
type link struct {
	sqlsink.Link
	Name, ParentName string
	Out, In, Reaches bool
	Operators        []string
	CascadesUpdates  bool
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

// comparing returns the format of a comparison by an operator, which need not be on the search path.
func comparing(operator string) string {
	if operator == "" {
		return ""
	}
	return "%s OPERATOR(" + strings.ReplaceAll(operator, "%", "%%") + ") %s"
}

// key returns the index as one by which rows can be found.
func (ix *index) key() *sqlsink.Key {
	key := &sqlsink.Key{Primary: ix.Primary, Predicate: ix.Predicate}
	for _, t := range ix.Terms {
		key.Terms = append(key.Terms, sqlsink.Term{Column: t.Column, Expression: t.SQL, Collate: t.Collate, Equals: comparing(t.Operator), Loose: t.Loose})
		if t.Column != "" {
			key.Columns = append(key.Columns, t.Column)
		}
	}
	for _, name := range ix.Computed {
		if !slices.Contains(key.Columns, name) {
			key.Columns = append(key.Columns, name)
		}
	}
	return key
}

// readCatalog keeps the server from compiling the query, which takes seconds where running it takes milliseconds.
func (s *session) readCatalog(ctx context.Context, at place) (text string, err error) {
	query := textCall(catalogSQL, []string{at.oid, jobstore.HeaderTables})
	query.row = func(values [][]byte) { text = string(values[0]) }
	err = s.run(ctx,
		call{sql: "SELECT set_config('flatfeed.jit', current_setting('jit'), true), set_config('jit', 'off', true)"},
		query,
		call{sql: "SELECT set_config('jit', current_setting('flatfeed.jit'), true)"})
	return text, err
}

func (s *session) readSchema(ctx context.Context, at place) (*schema, error) {
	text, err := s.readCatalog(ctx, at)
	if err != nil {
		return nil, err
	}
	if text == "" {
		return nil, fmt.Errorf("%s was dropped while it was being read", at.id.SQL())
	}
	t := &schema{place: at, readAt: time.Now()}
	if err := json.Unmarshal([]byte(text), t); err != nil {
		return nil, err
	}
	if !strings.Contains("rpvf", t.Kind) {
		return nil, fmt.Errorf("%s is not a table", at.id.SQL())
	}
	if t.HeaderTables {
		mark, err := s.store().HeaderMark(ctx, at.id.SQL())
		if err != nil {
			return nil, err
		}
		t.common.Table.FromHeader = mark == at.oid
	}
	t.common.ID = at.id
	t.describeColumns()
	t.describeLinks()
	t.describeBehaviour()
	return t, nil
}

func (t *schema) describeColumns() {
	const filling = forEachRow | before | onInsert
	filled := slices.ContainsFunc(t.Triggers, func(bits int) bool { return bits&filling == filling })
	var keys []*sqlsink.Key
	for _, ix := range t.Indexes {
		if ix.Own && !ix.Exclusion {
			keys = append(keys, ix.key())
		}
	}
	for i := range t.Attributes {
		a := &t.Attributes[i]
		isKey := slices.ContainsFunc(keys, func(key *sqlsink.Key) bool { return slices.Contains(key.Columns, a.Name) })
		// An identity that is always generated is taken from a file only where it may be the key.
		if a.Generated || (a.Always && !isKey) {
			continue
		}
		c := a.describe()
		// A trigger may fill in what a new row lacks. If it does not, the server refuses the row.
		c.HasDefault = c.HasDefault || (filled && c.Required)
		t.common.Table.Columns = append(t.common.Table.Columns, c)
	}
	for _, key := range keys {
		t.common.AddKey(key)
	}
}

func (t *schema) describeLinks() {
	table := &t.common.Table
	for i := range t.Links {
		l := &t.Links[i]
		for _, operator := range l.Operators {
			l.Equals = append(l.Equals, comparing(operator))
		}
		if at := table.Index(l.ChildColumns[0]); l.Out && at >= 0 && len(l.ChildColumns) == 1 {
			table.Columns[at].References = l.ParentName + "." + l.ParentColumns[0]
		}
		if l.Reaches {
			t.common.Referrers = append(t.common.Referrers, &l.Link)
		}
		if l.Reaches && l.Cascades && t.Lockable {
			t.common.RowLock = " FOR UPDATE"
		}
	}
}

func (t *schema) describeBehaviour() {
	common := &t.common
	switch {
	case t.Kind == "v":
		common.Unclearable = "it is a view, and what refers to the rows behind it cannot be seen"
	case t.Foreign:
		common.Unclearable = "they are in a foreign table, and what refers to them there cannot be seen"
	case t.DeleteRules:
		common.Unclearable = "a rule says what deleting them does"
	}
	common.HasTriggers = len(t.Triggers) > 0 || t.Rules || t.Secured
	ordinary := t.Kind == "r" && !t.Parts && !common.HasTriggers && len(common.Referrers) == 0
	common.Ordinary = ordinary
	common.Independent = ordinary && len(t.Indexes) == 0
	common.Bare = ordinary && t.Readable && len(t.Indexes) == 1 && len(t.Links)+len(t.Checks) == 0 && len(common.Table.Columns) == len(t.Attributes)
}
