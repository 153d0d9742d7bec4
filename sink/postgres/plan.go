package postgres

import (
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// A plan is what is settled about a load before its first row. Columns are known by their place in its layout.
type plan struct {
	sqltable.Layout
	columns  []column
	all, key []int
	// assigned are the columns that an update sets.
	assigned []int
	// exactKey says that equal keys have equal cells.
	exactKey bool

	// The constraints whose verdict can be had beforehand.
	references []reference
	checks     []condition
	uniques    []unique
	// opaque says that the server has to read some values before they can be compared.
	opaque bool
	// foreseen says that those are all, so that a row's earlier versions need not be written.
	foreseen bool
	// contested says that updates can refuse one another in a way that is not foreseen.
	contested bool
	// recursive says that the table refers to itself, and tangled that new rows may do so in a way that is not foreseen.
	recursive, tangled bool
	// reactive says that writing a row may change it, or others.
	reactive bool
	// singly has the outcomes whose rows must each have a statement.
	singly [etl.Rejected]bool
	// hintable says that a row which differs from the stored one in its bytes needs nothing else of that.
	hintable bool
	// copies says that COPY can write the rows.
	copies bool
	// statements has those for one row, once they have been spelled.
	statements map[string]string
}

type reference struct {
	*link
	// parents is set if the parent is a row of the table itself.
	children, parents []int
}

type condition struct {
	*check
	columns []int
}

type unique struct {
	*index
	columns []int
}

// places returns nil unless the load has all the columns.
func (p *plan) places(names []string) (places []int) {
	for _, name := range names {
		i := slices.IndexFunc(p.columns, func(c column) bool { return c.Name == name })
		if i < 0 {
			return nil
		}
		places = append(places, i)
	}
	return places
}

func (x *tx) prepare() {
	t := x.schema
	load := &x.load
	x.Layout = sqltable.NewLayout(load)
	x.exactKey = true
	x.statements = make(map[string]string)
	x.copies = (t.Kind == "r" || t.Kind == "p") && !t.Rules && !t.Secured
	x.foreseen = x.copies && !t.Parts && len(t.Triggers) == 0
	x.reactive = t.Rules || t.Kind == "v"
	for i, at := range x.Order {
		name := load.Columns[at].Name
		c := newColumn(t.attribute(name), sqltable.Quote(name), load.Columns[at].Type, load.Zone)
		x.columns = append(x.columns, c)
		x.all = append(x.all, i)
		x.opaque = x.opaque || c.opaque
		x.foreseen = x.foreseen && !c.Domain && c.Base != "json"
		if i < x.Keys {
			x.key = append(x.key, i)
			x.exactKey = x.exactKey && c.exact
		}
		if (i >= x.Keys || !c.exact) && !c.Always {
			x.assigned = append(x.assigned, i)
		}
	}
	x.copies = x.copies && !x.opaque
	x.foreseen = x.foreseen && x.exactKey
	for _, a := range t.Attributes {
		// A generated value may overflow, and a new row may lack what no default gives.
		x.foreseen = x.foreseen && !a.Generated && (!a.Required || a.Defaulted || x.places([]string{a.Name}) != nil || !sqltable.Creates(load.Mode))
	}
	x.planTriggers()
	x.planConstraints()
	x.hintable = load.Mode == etl.CreateOrUpdate && load.MaxRows == 0 && x.Compared > x.Keys && len(x.references)+len(x.uniques) == 0 &&
		!slices.ContainsFunc(x.columns, func(c column) bool { return c.Always || c.isRespelled() })
	x.singly[etl.Updated] = x.singly[etl.Updated] || x.contested || x.recursive
	x.singly[etl.Deleted] = x.singly[etl.Deleted] || x.recursive
	x.singly[etl.Created] = x.singly[etl.Created] || x.tangled
}

func (x *tx) planTriggers() {
	events := map[etl.Outcome]int{etl.Created: onInsert, etl.Updated: onUpdate, etl.Deleted: onDelete}
	x.singly[etl.Created] = x.reactive
	x.singly[etl.Updated] = x.reactive
	x.singly[etl.Deleted] = x.reactive
	for _, match := range []etl.Match{etl.Absent, etl.Different} {
		outcome := x.load.Mode.Outcome(match)
		for _, bits := range x.schema.Triggers {
			if bits&events[outcome] != 0 {
				// Rows are inserted in order, and a trigger that runs before each sees the earlier ones.
				inOrder := (outcome == etl.Created && bits&before != 0) || bits&forEachRow == 0
				x.reactive = true
				x.singly[outcome] = x.singly[outcome] || !inOrder
			}
		}
	}
}

func (x *tx) planConstraints() {
	t := x.schema
	isExact := func(places []int) bool {
		return !slices.ContainsFunc(places, func(i int) bool { return !x.columns[i].exact })
	}
	for i := range t.Links {
		l := &t.Links[i]
		self := l.In && l.Out
		x.recursive = x.recursive || self
		x.reactive = x.reactive || (l.In && l.Cascades && slices.ContainsFunc(t.Links, func(l link) bool { return l.Out }))
		if l.In && !sqltable.SameSet(l.ParentColumns, x.load.Table.Key) {
			x.foreseen = false
		}
		r := reference{link: l, children: x.places(l.ChildColumns)}
		sound := r.children != nil && l.Visible && len(x.references) < 64 // a fact has a bit for each
		if self && sound {
			r.parents = x.places(l.ParentColumns)
			sound = slices.Equal(r.parents, x.key) && isExact(r.parents) && slices.EqualFunc(r.parents, r.children, func(a, b int) bool {
				return x.columns[a].Full == x.columns[b].Full
			})
		}
		if l.Out && sound {
			x.references = append(x.references, r)
		} else if l.Out {
			x.foreseen = false
			x.tangled = x.tangled || self
		}
	}
	for i := range t.Checks {
		if c := (condition{&t.Checks[i], x.places(t.Checks[i].Columns)}); c.Own && c.columns != nil && !x.reactive {
			x.checks = append(x.checks, c)
		} else {
			x.foreseen = false
		}
	}
	for i := range t.Indexes {
		u := unique{&t.Indexes[i], x.places(t.Indexes[i].Columns)}
		switch {
		case x.isKey(u.index):
		case u.Own && u.Exact && !u.Exclusion && !u.NullsEqual && u.columns != nil && !x.reactive && x.exactKey && t.Readable && !t.Secured:
			x.uniques = append(x.uniques, u)
		default:
			x.foreseen = false
			x.contested = x.contested || slices.ContainsFunc(x.assigned, func(i int) bool { return slices.Contains(u.Columns, x.columns[i].Name) }) ||
				slices.ContainsFunc(u.Columns, func(name string) bool { return t.attribute(name).Generated })
		}
	}
	x.foreseen = x.foreseen && !x.reactive
}

// isKey reports whether an index is that of the load's key, on the table or a partition.
func (x *tx) isKey(ix *index) bool {
	return x.Keys > 0 && !ix.Exclusion && !ix.Computed && ix.Predicate == "" && sqltable.SameSet(ix.Columns, x.load.Table.Key)
}

// list formats columns. It gives format each one's number among them, from 1.
func (x *tx) list(places []int, separator string, format func(n int, c *column) string) string {
	return sqltable.Join(places, separator, func(i, at int) string { return format(i+1, &x.columns[at]) })
}

// unnest spells the table s of arrays that are parameters. Its columns are c1, c2 and so on, and the row's number n.
func (x *tx) unnest(places []int) string {
	return "unnest(" + x.list(places, ", ", func(n int, c *column) string { return fmt.Sprintf("$%d::%s[]", n, c.wire) }) + ") WITH ORDINALITY AS s (" +
		x.list(places, ", ", func(n int, _ *column) string { return fmt.Sprint("c", n) }) + ", n)"
}

func (x *tx) arrays(places []int, rows [][]cell) (args [][]byte) {
	for _, at := range places {
		args = append(args, x.columns[at].array(rows, at))
	}
	return args
}

// fromSet and fromRow spell the nth value of a set and of a single row, for its column.
func fromSet(n int, c *column) string { return c.sent(fmt.Sprint("s.c", n)) }
func fromRow(n int, c *column) string { return c.sent(fmt.Sprintf("$%d::%s", n, c.wire)) }

// whereKey finds the row of t whose key is the first values.
func (x *tx) whereKey(from func(int, *column) string) string {
	return " WHERE " + x.list(x.key, " AND ", func(n int, c *column) string { return "t." + c.quoted + " = " + from(n, c) })
}

// compared are the columns whose stored values matter.
func (x *tx) compared() []int {
	if x.load.Mode.Updates() {
		return x.all[:x.Compared]
	}
	return x.key
}

func (x *tx) selectStored() string {
	return "SELECT " + x.list(x.compared(), ", ", func(_ int, c *column) string { return c.stored("t." + c.quoted) }) + " FROM " + x.schema.place.sql() + " AS t"
}
