// Package validate has the standard rules, which judge a cell once it has been
// transformed and given its type. A cell that breaks one rejects its row,
// and a [github.com/flatfeed/flatfeed/reject.Violation] says why.
//
// Empty cells pass every rule but [Row]; [etl.Column.Required] is what refuses
// them. A constructor's bad argument comes back from [etl.Pipeline.Run] and [etl.Pipeline.Check].
//
// Every rule may be shared by columns, pipelines and goroutines.
package validate

import (
	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/stage"
)

// A Func is a rule written as a function. It is called from several goroutines at
// once, and not for empty cells. Its error becomes the reject's detail, and should
// say what was expected without repeating the value; one that is [etl.Fatal] fails the load.
type Func func(value etl.Value) error

// Validate implements [etl.Validator].
func (f Func) Validate(c *etl.Cell) error {
	if c.Value() == etl.Null {
		return nil
	}
	return f(c.Value())
}

// A Row is a rule across columns, given to the column that is to take the blame.
// It is like a [Func], but sees the whole row, transformed and typed, and is
// called for empty cells too. A cell that is already at fault reads as [etl.Null].
type Row func(row etl.Row) error

// Validate implements [etl.Validator].
func (f Row) Validate(c *etl.Cell) error { return f(c.Row()) }

// Warn makes a rule one that rejects nothing: a row that breaks it loads, and is
// counted in [etl.Counters.Warned]. An error that is [etl.Fatal] still fails the load.
func Warn(rule etl.Validator) etl.Validator {
	switch rule := rule.(type) {
	case nil:
		return nil
	case *all:
		// Each rule warns by itself, so that each warning keeps its id.
		var warnings []etl.Validator
		for _, inner := range rule.rules {
			warnings = append(warnings, Warn(inner))
		}
		return All(warnings...)
	}
	return warn{rule}
}

type warn struct{ rule etl.Validator }

func (w warn) Prepare(env etl.Env) (etl.Validator, error) {
	prepared, err := etl.Prepare(w.rule, env)
	return warn{prepared}, err
}

func (w warn) Validate(c *etl.Cell) error {
	err := w.rule.Validate(c)
	if err == nil || etl.IsFatal(err) {
		return err
	}
	return etl.Warning(err)
}

func invalid(err error) etl.Validator { return stage.Invalid[etl.Validator](err) }
