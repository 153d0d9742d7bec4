package etl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Formula is code over a row whose names and types are checked before anything
// is read. Package transform/expr makes one from an expression.
type Formula interface {
	// Bind resolves the formula's names, and returns a function that one goroutine will use.
	// Its result is text for a column's type to read, so a time should have an offset.
	// A check or SkipIf gives "true", "false" or [Null]. Its error rejects the row.
	Bind(b *Binder) (func(Row) (Value, error), error)
}

// A Binder tells a [Formula] what its names stand for.
type Binder struct {
	columns []plannedColumn
	// self is the column that the formula computes, or noColumn.
	self int
	// open says that the table may have more columns than these.
	open bool
	// headers is nil until the input has been opened.
	headers *matcher
	zone    *time.Location

	usedColumns []int
	usedHeaders []string
}

// Column resolves the name of a column. Its type is zero where that is not known yet.
func (b *Binder) Column(name string) (Ref, Type, bool) {
	i := findColumn(b.columns, name)
	if i == noColumn {
		return Ref{noColumn, noField}, "", b.open
	}
	column := &b.columns[i]
	if i == b.self && column.From != "" {
		return Ref{column.own, noField}, column.ownType(), true
	}
	b.usedColumns = append(b.usedColumns, i)
	return Ref{i, noField}, column.readAs().Type, true
}

// Header resolves a header, whose cells are text as it was sent. A file without it fails the load.
func (b *Binder) Header(name string) Ref {
	b.usedHeaders = append(b.usedHeaders, name)
	field := noField
	if b.headers != nil {
		field, _ = b.headers.find(name) // the plan has made sure of it
	}
	return Ref{noColumn, field}
}

// Names lists the columns, from which to suggest one for a name that is wrong.
func (b *Binder) Names() []string {
	var names []string
	for i := range b.columns {
		names = append(names, b.columns[i].Name)
	}
	return names
}

// Result returns the type that will read the formula's result. It is zero where that is not known yet.
func (b *Binder) Result() Type {
	if b.self == noColumn {
		return Boolean
	}
	return b.columns[b.self].readAs().Type
}

// IsCondition reports whether the formula is a check or SkipIf, and so must be true or false.
func (b *Binder) IsCondition() bool { return b.self == noColumn }

// Zone returns the zone of times that have no offset.
func (b *Binder) Zone() *time.Location { return b.zone }

// A rowFunc is a computed column, a skip or a check, ready for one goroutine.
type rowFunc struct {
	call func(Row) (Value, error)
	// columns and headers are those that a formula reads. A Go function's are not known.
	columns []int
	headers []string
}

// rowFuncs are all of a pipeline's.
type rowFuncs struct {
	computed []rowFunc // by column; call is nil for one that is not computed
	skips    []rowFunc
	checks   []rowFunc // by check
}

// bind readies the pipeline's formulas and functions, over the columns of a binder.
func (p *Pipeline) bind(binder Binder) (funcs rowFuncs, err error) {
	binder.zone = p.Zone
	funcs.computed = make([]rowFunc, len(binder.columns))
	for i := range binder.columns {
		column := &binder.columns[i]
		if funcs.computed[i], err = binder.bind(i, column.Formula, column.Compute); err != nil {
			return funcs, badColumn(column.Name, "expr", err)
		}
	}
	if circle := funcs.findCircle(); circle != nil {
		names := binder.Names()
		var path []string
		for _, column := range circle {
			path = append(path, names[column])
		}
		return funcs, badColumn(path[0], "expr", fmt.Errorf("%w: %s", errCircle, strings.Join(path, " uses ")))
	}
	if p.Skip != nil {
		funcs.skips = append(funcs.skips, rowFunc{call: func(row Row) (Value, error) { return boolValue(p.Skip(row)), nil }})
	}
	if p.SkipIf != nil {
		skip, err := binder.bind(noColumn, p.SkipIf, nil)
		if err != nil {
			return funcs, asInvalid(fmt.Errorf("skip_if: %w", &SettingError{Setting: "skip_if", Err: err}))
		}
		funcs.skips = append(funcs.skips, skip)
	}
	for i, check := range p.Checks {
		bound, err := binder.bind(noColumn, check.Rule, check.call)
		if err != nil {
			return funcs, badCheck(i, err)
		}
		funcs.checks = append(funcs.checks, bound)
	}
	return funcs, nil
}

// bind works on a copy of the binder, so that each formula's names are noted apart.
func (b Binder) bind(self int, formula Formula, function func(Row) (Value, error)) (rowFunc, error) {
	if formula == nil {
		return rowFunc{call: function}, nil
	}
	b.self = self
	call, err := formula.Bind(&b)
	return rowFunc{call, b.usedColumns, b.usedHeaders}, err
}

func (c Check) call(row Row) (Value, error) { return Null, c.Func(row) }

func badCheck(index int, cause error) error {
	return asInvalid(fmt.Errorf("check %d: %w", index+1, &SettingError{Setting: "checks", Index: index, Err: cause}))
}

func boolValue(b bool) Value {
	if b {
		return "true"
	}
	return "false"
}

var errCircle = errors.New("it is computed from itself, in a circle")

// findCircle returns a path of formulas that leads back to its first, or nil.
func (f *rowFuncs) findCircle() []int {
	done := make([]bool, len(f.computed))
	var visit func(path []int, column int) []int
	visit = func(path []int, column int) []int {
		if start := slices.Index(path, column); start >= 0 {
			return append(path[start:], column)
		}
		if done[column] {
			return nil
		}
		done[column] = true
		for _, used := range f.computed[column].columns {
			if circle := visit(append(path, column), used); circle != nil {
				return circle
			}
		}
		return nil
	}
	for column := range f.computed {
		if circle := visit(nil, column); circle != nil {
			return circle
		}
	}
	return nil
}
