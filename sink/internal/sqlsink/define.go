package sqlsink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// A definer makes a load's table, or adds the columns that it gains.
type definer struct {
	session Session
	syntax  *Syntax
	store   jobstore.Store
	name    string
	id      TableID
	spec    *etl.Load
	// alone says that no other load is using the table. Otherwise any change returns [errNeedsTable].
	alone bool
}

// define returns the table as the load needs it. Stored is the table as it is, or nil.
func (d *definer) define(ctx context.Context, stored Table, hasLedger bool) (_ Table, err error) {
	added := d.spec.Table.Columns
	if stored != nil {
		if added, err = additions(d.spec, &stored.Schema().Table); err != nil {
			return nil, err
		}
	}
	dropped := false
	if hasLedger {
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
	if stored == nil {
		err = d.create(ctx)
	} else {
		err = d.grow(ctx, added)
	}
	if err == nil && d.spec.Table.FromHeader && (stored == nil || stored.Schema().Table.FromHeader) {
		err = d.rememberOrigins(ctx, stored == nil)
	}
	if err != nil || len(added) == 0 {
		return stored, err
	}
	return d.session.Describe(ctx, d.name)
}

func (d *definer) create(ctx context.Context) error {
	table := &d.spec.Table
	var columns, constraints []string
	if len(table.Key) > 0 {
		constraints = append(constraints, d.syntax.PrimaryKey+" ("+QuoteAll(table.Key)+")")
	}
	for i := range table.Columns {
		c := &table.Columns[i].Column
		definition := Quote(c.Name) + " " + d.columnType(c)
		if c.Required || slices.Contains(table.Key, c.Name) {
			definition += " NOT NULL"
		}
		if c.Unique && !slices.Equal(table.Key, []string{c.Name}) {
			definition += " UNIQUE"
		}
		columns = append(columns, definition)
		parent, err := d.parent(ctx, c)
		if err != nil {
			return err
		}
		if parent != "" {
			constraints = append(constraints, "FOREIGN KEY ("+Quote(c.Name)+") REFERENCES "+parent)
		}
	}
	for _, names := range table.Unique {
		constraints = append(constraints, "UNIQUE ("+QuoteAll(names)+")")
	}
	definitions := "\n  " + strings.Join(append(columns, constraints...), ",\n  ") + "\n"
	if err := d.session.Create(ctx, d.id, table, definitions); err != nil {
		return fmt.Errorf("making the table %s: %w", Quote(d.id.Name), err)
	}
	return d.index(ctx, table.Columns)
}

func (d *definer) grow(ctx context.Context, added []etl.TableColumn) error {
	for _, c := range added {
		parent, err := d.parent(ctx, &c.Column)
		if err == nil {
			err = d.session.AddColumn(ctx, d.id, c.Name, d.columnType(&c.Column), parent)
		}
		if err == nil && c.Unique {
			err = d.session.AddIndex(ctx, d.id, c.Name, true)
		}
		if err != nil {
			return fmt.Errorf("adding the column %q: %w", c.Name, err)
		}
	}
	return d.index(ctx, added)
}

func (d *definer) columnType(c *etl.Column) string {
	table := &d.spec.Table
	has := func(names []string) bool { return slices.Contains(names, c.Name) }
	return d.syntax.ColumnType(c, c.Unique || has(table.Key) || slices.ContainsFunc(table.Unique, has) || d.needsIndex(c))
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

func (d *definer) index(ctx context.Context, columns []etl.TableColumn) error {
	for i := range columns {
		if c := &columns[i].Column; d.needsIndex(c) {
			if err := d.session.AddIndex(ctx, d.id, c.Name, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// parent spells the table and the column that a column references, or returns "".
func (d *definer) parent(ctx context.Context, c *etl.Column) (string, error) {
	if c.References == "" {
		return "", nil
	}
	name, column := c.Parent()
	id, table, err := d.parentTable(ctx, name)
	if err == nil {
		column, err = uniqueColumn(table, column)
	}
	if err != nil {
		return "", fmt.Errorf("column %q references %s: %w", c.Name, c.References, err)
	}
	parent := id.SQL()
	if d.syntax.ReferencesByName {
		parent = Quote(id.Name)
	}
	return parent + " (" + Quote(column) + ")", nil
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

// rememberOrigins stores the headers of the columns that have none yet.
func (d *definer) rememberOrigins(ctx context.Context, isNew bool) (err error) {
	origins := make(map[string]string)
	if !isNew {
		if origins, err = d.store.Origins(ctx, d.id); err != nil {
			return err
		}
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
	if !isKey(stored.Key) && !slices.ContainsFunc(stored.Unique, isKey) {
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
