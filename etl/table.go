package etl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/colname"
)

// A target is the table as far as it is known before the header is: the
// pipeline's columns laid over what the sink describes.
type target struct {
	Table
	// existing is how many of the columns are in the table already.
	existing int
	// declaredKey says that the key is the pipeline's, so that no default can stand in for it.
	declaredKey bool
}

func (p *Pipeline) target(stored *Table) (*target, error) {
	t := &target{declaredKey: len(p.Key) > 0}
	if stored != nil {
		t.Table = *stored
		t.existing = len(stored.Columns)
		t.Columns = slices.Clone(stored.Columns)
	} else {
		t.FromHeader = p.KeepUnlisted || len(p.Columns) == 0
		t.Columns = make([]TableColumn, 0, len(p.Columns)+len(p.Provenance))
	}
	for _, column := range p.Columns {
		if err := t.add(column, stored); err != nil {
			return nil, err
		}
	}
	for _, name := range Provenances() {
		if slices.Contains(p.Provenance, name) {
			if err := t.add(name.column(), stored); err != nil {
				return nil, err
			}
		}
	}
	if err := t.setKey(p.Key, stored); err != nil {
		return nil, err
	}
	if p.Mode.Keyed() && len(t.Key) == 0 {
		return nil, invalid("%s needs a table with a key: declare one, or use APPEND or REPLACE", p.Mode)
	}
	for i := range t.Columns {
		column := &t.Columns[i]
		column.Key = slices.Contains(t.Key, column.Name)
		column.setDefaults()
	}
	return t, nil
}

func (c *Column) setDefaults() {
	c.Type = cmp.Or(c.Type, String)
	if c.Type == Decimal && c.Precision == 0 {
		c.Precision = defaultPrecision
		c.Scale = cmp.Or(c.Scale, defaultScale)
	}
}

// find returns the position of an existing column. Databases differ on the case
// of names, so one that differs only in case will do.
func (t *target) find(name string) int {
	existing := t.Columns[:t.existing]
	if i := indexOf(existing, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(existing, func(c TableColumn) bool { return strings.EqualFold(c.Name, name) })
}

func (t *target) add(column Column, stored *Table) error {
	i := t.find(column.Name)
	if i < 0 && t.FromHeader && !column.IsProvenance() {
		i = slices.IndexFunc(t.Columns[:t.existing], func(c TableColumn) bool {
			return !c.IsProvenance() && colname.Fold(c.Name) == colname.Fold(column.Name)
		})
	}
	switch {
	case i >= 0:
		if err := t.Columns[i].overlay(column, stored); err != nil {
			return fmt.Errorf("%w: column %q %w", ErrContradiction, column.Name, err)
		}
	case stored == nil || t.FromHeader:
		t.Columns = append(t.Columns, TableColumn{Column: column})
	default:
		return fmt.Errorf("%w: it has no column %q that can be written, and is never altered; it has %s",
			ErrContradiction, column.Name, list(columnNames(stored.Columns)))
	}
	return nil
}

// overlay lays a declaration over an existing column. It may ask more of the
// values than the table does, but not promise what the table cannot hold or enforce.
func (c *TableColumn) overlay(declared Column, table *Table) error {
	if declared.Type != "" && declared.Type != c.Type {
		if !slices.Contains(c.Holds, declared.Type) {
			return fmt.Errorf("is declared %s, and is %s in the table", declared.Type, c.Type)
		}
		c.Type = declared.Type
	}
	if declared.MaxLength > 0 {
		if c.MaxLength > 0 && declared.MaxLength > c.MaxLength {
			return fmt.Errorf("is declared with max_length %d, and holds %d in the table", declared.MaxLength, c.MaxLength)
		}
		c.MaxLength = declared.MaxLength
	}
	if declared.Precision > 0 || declared.Scale > 0 {
		precision := cmp.Or(declared.Precision, min(cmp.Or(c.Precision-c.Scale+declared.Scale, defaultPrecision), defaultPrecision))
		if c.Precision > 0 && (declared.Scale > c.Scale || precision-declared.Scale > c.Precision-c.Scale) {
			return fmt.Errorf("is declared with precision %d and scale %d, and has %d and %d in the table", precision, declared.Scale, c.Precision, c.Scale)
		}
		c.Precision = precision
		c.Scale = declared.Scale
	}
	if declared.Unique && !c.Unique && !table.isUnique([]string{c.Name}) {
		return errors.New("is declared unique, and has no such constraint in the table")
	}
	if declared.References != "" && !sameParent(declared.References, c.References) {
		return fmt.Errorf("is declared to reference %s, and has no such foreign key in the table", declared.References)
	}
	if declared.Required {
		c.Required = true
	}
	c.From = declared.From
	c.Value = declared.Value
	c.KeepIfEmpty = declared.KeepIfEmpty
	c.Transform = declared.Transform
	c.Validate = declared.Validate
	return nil
}

// sameParent lets either name leave out the schema.
func sameParent(a, b string) bool {
	a = "." + strings.ToLower(a)
	b = "." + strings.ToLower(b)
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

func (t *Table) isUnique(columns []string) bool {
	same := func(set []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(set)), slices.Sorted(slices.Values(columns)))
	}
	if i := t.Index(columns[0]); len(columns) == 1 && i >= 0 && t.Columns[i].Unique {
		return true
	}
	return same(t.Key) || slices.ContainsFunc(t.Unique, same)
}

func (t *target) setKey(declared []string, stored *Table) error {
	if len(declared) == 0 {
		return nil
	}
	key := slices.Clone(declared)
	for k, name := range key {
		if i := t.find(name); i >= 0 {
			key[k] = t.Columns[i].Name
		} else if t.Index(name) < 0 && stored == nil {
			if !t.FromHeader {
				return invalid("the key names %q, which is not among the columns", name)
			}
			t.Columns = append(t.Columns, TableColumn{Column: Column{Name: name}})
		}
	}
	if stored != nil {
		if !stored.isUnique(key) {
			return fmt.Errorf("%w: the key is declared as %s, which is not unique in the table; its key is %s", ErrContradiction, list(key), list(stored.Key))
		}
		if len(stored.Key) > 0 && !(&Table{Key: stored.Key}).isUnique(key) {
			t.Unique = append(slices.Clone(t.Unique), stored.Key)
		}
	}
	t.Key = key
	return nil
}

// want lists the headers that the columns would take, each once.
func (t *target) want() Want {
	want := Want{Others: t.FromHeader, Headers: make([]string, 0, len(t.Columns))}
	seen := make(map[string]bool, len(t.Columns))
	for i := range t.Columns {
		if column := &t.Columns[i]; column.takesHeader() && !seen[column.header()] {
			seen[column.header()] = true
			want.Headers = append(want.Headers, column.header())
		}
	}
	return want
}

func (c *Column) takesHeader() bool { return c.Value == "" && !c.IsProvenance() }

func (c *Column) header() string { return cmp.Or(c.From, c.Name) }

func columnNames(columns []TableColumn) []string {
	all := make([]string, len(columns))
	for i := range columns {
		all[i] = columns[i].Name
	}
	return all
}
