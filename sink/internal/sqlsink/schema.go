package sqlsink

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// A Schema is what the engine knows of a table that exists. It never changes once a dialect has read it.
type Schema struct {
	ID    TableID
	Table etl.Table
	// Keys are the unique indexes by which rows can be found: see [Schema.AddKey].
	Keys []*Key
	// Referrers are the foreign keys that lead to the table's rows.
	Referrers []*Link
	// HasTriggers says that a statement may do more or less than it says, by a trigger, a rule or a policy.
	HasTriggers bool
	// Unclearable, if set, says why it cannot be ruled out that deleting rows reaches into another table.
	Unclearable string
	// RowLock ends a query so that no other writer can then refer to the rows that it finds. It may be "".
	RowLock string
	// Independent says that rows which only are added cannot refuse one another, or be told to have come side by side.
	Independent bool
	// Ordinary is Independent but for unique indexes, so that optimistic loads may add rows side by side.
	Ordinary bool
	// Bare says that nothing can tell a row that stays from one that is deleted and inserted again, and that the key is the only unique index.
	Bare bool
}

// A Key is a unique index.
type Key struct {
	// Columns are those that Terms read.
	Columns []string
	Terms   []Term
	// Predicate is the condition of a partial index, or "".
	Predicate string
	Primary   bool
}

// A Term is one of the things that an index holds.
type Term struct {
	// Column is the term if that is a bare column, and otherwise Expression is.
	Column, Expression string
	// Collate is "", or a COLLATE clause with a space before it.
	Collate string
	// Equals, if set, is in place of [Column.Equals].
	Equals string
	// Loose says that values which are spelled differently may be equal.
	Loose bool
}

// A Link is a foreign key.
type Link struct {
	// Child and Parent are tables, as SQL spells them.
	Child, Parent               string
	ChildColumns, ParentColumns []string
	// Equals, if set, has the format that compares each pair of columns, the parent's first.
	Equals []string
	// Own says that the child's rows are rows of the table too.
	Own bool
	// Cascades says that deleting a parent changes its children, where otherwise it would be refused.
	Cascades bool
	// Hidden says that a query may not find every child.
	Hidden bool
	// Indexed says that an index finds a parent's children.
	Indexed bool
}

// equals is the usual format of a comparison.
const equals = "%s = %s"

// IsPlain reports whether the index makes its columns unique in the whole table, as they are.
func (k *Key) IsPlain() bool {
	return k.Predicate == "" && !k.hasExpression()
}

func (k *Key) hasExpression() bool {
	return slices.ContainsFunc(k.Terms, func(t Term) bool { return t.Column == "" })
}

// AddKey records a unique index, unless it reads a column that no file can fill.
func (s *Schema) AddKey(key *Key) {
	isAbsent := func(name string) bool { return s.Table.Index(name) < 0 }
	if len(key.Columns) == 0 || slices.ContainsFunc(key.Columns, isAbsent) {
		return
	}
	s.Keys = append(s.Keys, key)
	if key.Primary {
		s.Table.Key = key.Columns
		return
	}
	if key.Predicate != "" {
		s.Table.Partial = append(s.Table.Partial, key.Columns)
		return
	}
	s.Table.Unique = append(s.Table.Unique, key.Columns)
	if len(key.Columns) == 1 && key.IsPlain() {
		s.Table.Columns[s.Table.Index(key.Columns[0])].Unique = true
	}
}

// findKey returns the first index that fits, a plain one if there is any, or nil.
func (s *Schema) findKey(fits func(*Key) bool) (found *Key) {
	for _, key := range s.Keys {
		if fits(key) && (found == nil || (key.IsPlain() && !found.IsPlain())) {
			found = key
		}
	}
	return found
}

// Match returns the condition that finds a row as the index would. Columns
// include the index's own, and values has SQL for a value of each.
func (k *Key) Match(columns []*Column, values []string) string {
	var conditions []string
	for _, term := range k.Terms {
		if term.Column == "" {
			sent := "(SELECT " + term.Expression + " FROM (SELECT " + k.named(columns, values) + ") AS sent)"
			conditions = append(conditions, fmt.Sprintf(cmp.Or(term.Equals, equals), "("+term.Expression+")"+term.Collate, sent))
			continue
		}
		i := indexOf(columns, term.Column)
		conditions = append(conditions, fmt.Sprintf(cmp.Or(term.Equals, columns[i].Equals, equals), columns[i].Quoted+term.Collate, values[i]))
	}
	if k.Predicate != "" {
		conditions = append(conditions, "("+k.Predicate+")")
	}
	return strings.Join(conditions, " AND ")
}

// named gives values the names of the index's columns, so that its expressions can be applied to them.
func (k *Key) named(columns []*Column, values []string) string {
	return Join(k.Columns, ", ", func(_ int, name string) string {
		i := indexOf(columns, name)
		return columns[i].Cast(values[i]) + " AS " + columns[i].Quoted
	})
}

// Quote returns a name as SQL spells it, whatever is in it.
func Quote(name string) string { return jobstore.Quote(name) }

// QuoteAll returns a list of quoted names.
func QuoteAll(names []string) string {
	return Join(names, ", ", func(_ int, name string) string { return Quote(name) })
}

// Join formats each of a list's items, and puts separator between them.
func Join[T any](items []T, separator string, format func(int, T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(i, item)
	}
	return strings.Join(parts, separator)
}

// SameSet reports whether two lists have the same names, in any order.
func SameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// CheckName refuses a name that no table of a user's can have.
func CheckName(name string) error {
	switch {
	case name == "" || strings.ContainsRune(name, 0):
		return fmt.Errorf("%w: a table needs a name, with no NUL", etl.ErrInvalid)
	case strings.HasPrefix(strings.ToLower(name), "flatfeed_"):
		return fmt.Errorf("%w: the table %q needs another name, since flatfeed_ starts those of flatfeed's own", etl.ErrInvalid, name)
	}
	return nil
}

// cloneTable returns a copy that a caller may change.
func cloneTable(table etl.Table) etl.Table {
	table.Columns = slices.Clone(table.Columns)
	table.Key = slices.Clone(table.Key)
	table.Unique = slices.Clone(table.Unique)
	table.Partial = slices.Clone(table.Partial)
	return table
}
