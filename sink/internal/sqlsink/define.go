package sqlsink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// A definer makes a load's table, or adds the columns that it gains.
type definer struct {
	sink    *sink
	session Session
	syntax  *Syntax
	store   jobstore.Store
	id      TableID
	spec    *etl.Load
	// alone says that no other load is using the table. Otherwise any change returns [errNeedsTable].
	alone bool
	// marked is set by define if the ledger knows the table as it is.
	marked bool
}

// define returns the table as the load needs it. Stored is the table as it is, or nil.
func (d *definer) define(ctx context.Context, stored Table, hasLedger bool) (_ Table, err error) {
	added := d.spec.Table.Columns
	if stored != nil {
		if added, err = additions(d.spec, &stored.Schema().Table); err != nil {
			return nil, err
		}
	}
	if hasLedger {
		identity, err := d.store.Dialect.Identify(ctx, d.store.DB, d.id)
		if err != nil {
			return nil, err
		}
		d.marked = identity == jobstore.Same
	}
	dropped := false
	if hasLedger && !d.marked {
		if dropped, err = d.store.Dropped(ctx, d.id); err != nil {
			return nil, err
		}
	}
	if !d.alone && (dropped || len(added) > 0) {
		return nil, errNeedsTable
	}
	if dropped {
		if err := d.store.Forget(ctx, d.id); err != nil {
			return nil, err
		}
	}
	if len(added) > 0 {
		err = d.change(ctx, added, stored == nil)
	}
	if err == nil && d.spec.Table.FromHeader && (stored == nil || stored.Schema().Table.FromHeader) {
		err = d.rememberOrigins(ctx, stored)
	}
	if err != nil || len(added) == 0 {
		return stored, err
	}
	return d.session.Describe(ctx, d.sink.name)
}

// change makes the table, or adds columns to it.
func (d *definer) change(ctx context.Context, added []etl.TableColumn, isNew bool) (err error) {
	change := &Change{ID: d.id, Table: &d.spec.Table, IsNew: isNew, Columns: make([]NewColumn, len(added))}
	for i := range added {
		if change.Columns[i], err = d.newColumn(ctx, &added[i].Column); err != nil {
			return err
		}
	}
	if definer, ok := d.session.(Definer); ok {
		err = definer.Define(ctx, change)
	} else {
		err = d.build(ctx, d.session.(Builder), change)
	}
	switch {
	case err == nil:
		return nil
	case isNew:
		return fmt.Errorf("making the table %s: %w", Quote(d.id.Name), err)
	}
	return fmt.Errorf("adding the column %s: %w", Join(added, ", ", func(_ int, c etl.TableColumn) string { return Quote(c.Name) }), err)
}

func (d *definer) newColumn(ctx context.Context, c *etl.Column) (NewColumn, error) {
	table := &d.spec.Table
	has := func(names []string) bool { return slices.Contains(names, c.Name) }
	column := NewColumn{Column: c, NeedsIndex: d.needsIndex(c)}
	column.IsIndexed = column.NeedsIndex || c.Unique || has(table.Key) || slices.ContainsFunc(table.Unique, has)
	if c.References == "" {
		return column, nil
	}
	name, parentColumn := c.Parent()
	id, parent, err := d.parentTable(ctx, name)
	if err == nil {
		column.Parent = id
		column.ParentColumn, err = uniqueColumn(parent, parentColumn)
	}
	if err != nil {
		return column, fmt.Errorf("column %q references %s: %w", c.Name, c.References, err)
	}
	return column, nil
}

func (d *definer) build(ctx context.Context, builder Builder, change *Change) (err error) {
	if change.IsNew {
		err = builder.Create(ctx, d.id, change.Table, d.definitions(change))
	}
	for _, c := range change.Columns {
		if err == nil && !change.IsNew {
			err = builder.AddColumn(ctx, d.id, c.Name, d.syntax.ColumnType(c.Column, c.IsIndexed), d.parent(c))
		}
		if err == nil && (c.NeedsIndex || (c.Unique && !change.IsNew)) {
			err = builder.AddIndex(ctx, d.id, c.Name, c.Unique)
		}
	}
	return err
}

// definitions returns what CREATE TABLE has between its parentheses.
func (d *definer) definitions(change *Change) string {
	table := change.Table
	var columns, constraints []string
	if len(table.Key) > 0 {
		constraints = append(constraints, d.syntax.PrimaryKey+" ("+QuoteAll(table.Key)+")")
	}
	for _, c := range change.Columns {
		columns = append(columns, Quote(c.Name)+" "+d.syntax.ColumnType(c.Column, c.IsIndexed)+change.Constraints(c))
		if c.ParentColumn != "" {
			constraints = append(constraints, "FOREIGN KEY ("+Quote(c.Name)+") REFERENCES "+d.parent(c))
		}
	}
	for _, names := range table.Unique {
		constraints = append(constraints, "UNIQUE ("+QuoteAll(names)+")")
	}
	return "\n  " + strings.Join(append(columns, constraints...), ",\n  ") + "\n"
}

// Constraints returns what follows a column's type in its definition. A column that a table gains may be NULL.
func (c *Change) Constraints(column NewColumn) (words string) {
	if c.IsNew && (column.Required || slices.Contains(c.Table.Key, column.Name)) {
		words += " NOT NULL"
	}
	if column.Unique && !slices.Equal(c.Table.Key, []string{column.Name}) {
		words += " UNIQUE"
	}
	return words
}

// needsIndex reports whether each deleted parent, each replaced file or each scope would otherwise cost a pass over the table.
func (d *definer) needsIndex(c *etl.Column) bool {
	key := d.spec.Table.Key
	if c.Unique || (len(key) > 0 && key[0] == c.Name) {
		return false
	}
	leadsScope := len(d.spec.Scope) > 0 && d.spec.Columns[d.spec.Scope[0].Column].Name == c.Name
	isSource := c.Name == string(etl.SourceFile) && d.spec.Clear == etl.ClearFile
	return c.References != "" || leadsScope || isSource
}

// parent spells the table and the column that a column references, or returns "".
func (d *definer) parent(c NewColumn) string {
	switch {
	case c.ParentColumn == "":
		return ""
	case d.syntax.ReferencesByName:
		return Quote(c.Parent.Name) + " (" + Quote(c.ParentColumn) + ")"
	}
	return c.Parent.SQL() + " (" + Quote(c.ParentColumn) + ")"
}

func (d *definer) parentTable(ctx context.Context, name string) (TableID, *etl.Table, error) {
	id, err := d.session.Resolve(ctx, name)
	if err != nil || sameTable(d.syntax, id, d.id) {
		return id, &d.spec.Table, err
	}
	stored, err := d.session.Describe(ctx, name)
	if err != nil {
		return id, nil, err
	}
	if stored == nil {
		return id, nil, errors.New("there is no such table: load it first")
	}
	return id, &stored.Schema().Table, nil
}

func sameTable(syntax *Syntax, a, b TableID) bool {
	return syntax.Store.LedgerName(a) == syntax.Store.LedgerName(b)
}

// findColumn returns the column of a name, in any letter case if none has it exactly, or nil.
func findColumn(table *etl.Table, name string) *etl.TableColumn {
	i := table.Index(name)
	if i < 0 {
		i = slices.IndexFunc(table.Columns, func(c etl.TableColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return nil
	}
	return &table.Columns[i]
}

// uniqueColumn returns a referenced column as its table spells it.
func uniqueColumn(parent *etl.Table, name string) (string, error) {
	c := findColumn(parent, name)
	if c == nil {
		return "", errors.New("there is no such column")
	}
	if !c.Unique && !slices.Equal(parent.Key, []string{c.Name}) {
		return "", errors.New("that column must be its table's key, or unique")
	}
	return c.Name, nil
}

// rememberOrigins stores the headers of the columns that have none yet. The table is as it was before the load, or nil.
func (d *definer) rememberOrigins(ctx context.Context, table Table) error {
	isNew := table == nil
	origins := make(map[string]string)
	if !isNew {
		stored, err := d.sink.origins(ctx, d.session, table.Schema())
		if err != nil {
			return err
		}
		maps.Copy(origins, stored)
	}
	known := len(origins)
	for _, c := range slices.Concat(d.spec.Table.Columns, d.spec.Columns) {
		switch stored := origins[c.Name]; {
		case c.Origin == "":
		case stored == "":
			origins[c.Name] = c.Origin
		case !strings.EqualFold(stored, c.Origin):
			return errChanged(fmt.Sprintf("its column %q is from another header", c.Name))
		}
	}
	if len(origins) == known && !isNew {
		return nil
	}
	if !d.alone {
		return errNeedsTable
	}
	return d.store.SetOrigins(ctx, d.id, origins)
}

func errChanged(what string) error {
	return Temporary(fmt.Errorf("%w: it was made or altered while this load began, and %s; run the load again", etl.ErrContradiction, what))
}

// additions returns the columns that a load adds to the table as it stands once
// the load has its turn. Another load may have made or changed it since it was
// described, so it fails if the rows were not checked for what the table now is.
func additions(spec *etl.Load, stored *etl.Table) (added []etl.TableColumn, err error) {
	differs := errChanged
	if !spec.Described {
		differs = func(what string) error {
			return fmt.Errorf("%w: %s, and the load could not read the table, since its sink is wrapped in one that has no Unwrap method", etl.ErrContradiction, what)
		}
	}
	for _, c := range spec.Table.Columns {
		i := stored.Index(c.Name)
		switch {
		case i < 0 && stored.FromHeader:
			added = append(added, c)
		case i < 0 || !fits(&c, &stored.Columns[i]):
			return nil, differs(fmt.Sprintf("its column %q differs", c.Name))
		}
	}
	isKey := func(names []string) bool { return SameSet(spec.Table.Key, names) }
	if !isKey(stored.Key) && !slices.ContainsFunc(slices.Concat(stored.Unique, stored.Partial), isKey) {
		return nil, differs("its key differs")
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
