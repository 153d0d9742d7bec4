// Package sqltable has what the SQLite and PostgreSQL sinks share: how a table is
// made, grown and cleared, how a refusal is worded, and how unchanged rows are spotted.
package sqltable

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
)

// Quote returns a name as SQL spells it, whatever is in it.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Join formats each of a list's items, and puts separator between them.
func Join[T any](items []T, separator string, format func(int, T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(i, item)
	}
	return strings.Join(parts, separator)
}

// QuoteAll returns a list of quoted names.
func QuoteAll(names []string) string {
	return Join(names, ", ", func(_ int, name string) string { return Quote(name) })
}

// A Dialect is what differs between databases when a table is made.
type Dialect struct {
	// Type spells a column's type.
	Type func(*etl.Column) string
	// Parent spells the table and the column that a column references.
	Parent func(*etl.Column) (string, error)
	// PrimaryKey is the words that start the key's constraint.
	PrimaryKey string
}

// Definitions returns what CREATE TABLE has between its parentheses.
func (d Dialect) Definitions(table *etl.Table) (string, error) {
	var parts []string
	for i := range table.Columns {
		part, err := d.Column(&table.Columns[i].Column, table.Key)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	if len(table.Key) > 0 {
		parts = append(parts, d.PrimaryKey+" ("+QuoteAll(table.Key)+")")
	}
	for _, names := range table.Unique {
		parts = append(parts, "UNIQUE ("+QuoteAll(names)+")")
	}
	return "\n  " + strings.Join(parts, ",\n  ") + "\n", nil
}

// Column returns one column's definition, with its constraints.
func (d Dialect) Column(c *etl.Column, key []string) (string, error) {
	sql := Quote(c.Name) + " " + d.Type(c)
	if c.Required || slices.Contains(key, c.Name) {
		sql += " NOT NULL"
	}
	if c.Unique && !slices.Equal(key, []string{c.Name}) {
		sql += " UNIQUE"
	}
	if c.References != "" {
		parent, err := d.Parent(c)
		if err != nil {
			return "", fmt.Errorf("column %q references %s: %w", c.Name, c.References, err)
		}
		sql += " REFERENCES " + parent
	}
	return sql, nil
}

// Children returns those of a table's columns that need an index of their own,
// without which each deleted parent would cost a pass over the table.
func Children(table *etl.Table, among []etl.TableColumn) (names []string) {
	for _, c := range among {
		if c.References != "" && !c.Unique && (len(table.Key) == 0 || table.Key[0] != c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// Additions returns the columns that a load adds to the table as it stands once
// the load has its turn. Another load may have made or changed it since it was
// described, so it fails if the rows were not checked for what the table now is.
func Additions(load *etl.Load, stored *etl.Table) (added []etl.TableColumn, err error) {
	changed := func(what string) error {
		return fmt.Errorf("%w: it was made or altered while this load began, and %s; run the load again", etl.ErrContradiction, what)
	}
	for _, c := range load.Table.Columns {
		i := stored.Index(c.Name)
		switch {
		case i < 0 && stored.FromHeader:
			// The rows that are there have no value for it.
			c.Required = false
			added = append(added, c)
		case i < 0 || !fits(&c, &stored.Columns[i]):
			return nil, changed(fmt.Sprintf("its column %q differs", c.Name))
		}
	}
	if len(load.Table.Key)+len(stored.Key) > 0 && !SameSet(load.Table.Key, stored.Key) &&
		!slices.ContainsFunc(stored.Unique, func(names []string) bool { return SameSet(load.Table.Key, names) }) {
		return nil, changed("its key differs")
	}
	return added, nil
}

func fits(c, stored *etl.TableColumn) bool {
	switch {
	case stored.Narrow != nil && c.Narrow == nil, stored.MaxLength > 0 && (c.MaxLength == 0 || c.MaxLength > stored.MaxLength):
		return false
	case c.Type != stored.Type:
		return slices.Contains(stored.Holds, c.Type)
	}
	return stored.Precision == 0 || (c.Scale <= stored.Scale && c.Precision-c.Scale <= stored.Precision-stored.Scale)
}

// SameSet reports whether two lists have the same names, in any order.
func SameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// AnyPrecision and AnyScale describe a decimal column that sets no limit of its own.
const (
	AnyPrecision = 2000
	AnyScale     = 1000
)

// NarrowInteger returns the [etl.TableColumn.Narrow] of a signed integer that has so many bits.
func NarrowInteger(bits int) func(etl.Value) (etl.Value, error) {
	limit := int64(1) << (bits - 1)
	err := fmt.Errorf("expected a whole number from %d to %d", -limit, limit-1)
	return func(v etl.Value) (etl.Value, error) {
		if n := v.Int(); n < -limit || n >= limit {
			return v, err
		}
		return v, nil
	}
}

// AddUnique records a set of columns whose values no two rows share.
func AddUnique(table *etl.Table, names []string, primary bool) {
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return table.Index(name) < 0 }):
		// A generated column is part of it, so no file has its values.
	case primary:
		table.Key = names
	default:
		table.Unique = append(table.Unique, names)
		if len(names) == 1 {
			table.Columns[table.Index(names[0])].Unique = true
		}
	}
}

// Clone returns a copy that a caller may change.
func Clone(table *etl.Table) *etl.Table {
	return &etl.Table{Columns: slices.Clone(table.Columns), Key: slices.Clone(table.Key), Unique: slices.Clone(table.Unique), FromHeader: table.FromHeader}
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

// ErrNoParent is the error of a reference to a table that is not there.
var ErrNoParent = errors.New("there is no such table: load it first")

// ParentColumn returns a referenced column as its table spells it.
func ParentColumn(parent *etl.Table, name string) (string, error) {
	i := parent.Index(name)
	if i < 0 {
		i = slices.IndexFunc(parent.Columns, func(c etl.TableColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return "", errors.New("there is no such column")
	}
	if c := &parent.Columns[i]; c.Unique || slices.Equal(parent.Key, []string{c.Name}) {
		return c.Name, nil
	}
	return "", errors.New("that column must be its table's key, or unique")
}
