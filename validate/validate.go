// Package validate has the standard rules, which judge a cell once it has been
// transformed and given its type. A cell that breaks one rejects its row.
//
// Empty cells pass every rule but [Row]; [etl.Column.Required] is what refuses
// them. A constructor's bad argument comes back from [etl.Pipeline.Run] and [etl.Pipeline.Check].
//
// Every rule may be shared by columns, pipelines and goroutines.
package validate

import (
	"errors"
	"slices"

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

// All demands every rule, passing over any that is nil. The reject's detail has
// the fault of each one that is broken.
func All(rules ...etl.Validator) etl.Validator {
	return &all{rules: slices.DeleteFunc(slices.Clone(rules), func(rule etl.Validator) bool { return rule == nil })}
}

type all struct {
	rules []etl.Validator
	// joined has, once prepared, the last error that each rule's fault was added to
	// make. Where every row breaks the same rules, that saves making it again.
	joined []*faults
}

func (a *all) Prepare(env etl.Env) (etl.Validator, error) {
	prepared, err := stage.PrepareAll(a.rules, env)
	if len(prepared) == 1 {
		return prepared[0], err
	}
	return &all{prepared, make([]*faults, len(prepared))}, err
}

func (a *all) Validate(c *etl.Cell) (found error) {
	for i, rule := range a.rules {
		switch err := rule.Validate(c); {
		case err == nil:
		case etl.IsFatal(err):
			return err
		case found == nil:
			found = err
		default:
			found = a.join(i, found, err)
		}
	}
	return found
}

func (a *all) join(rule int, earlier, next error) error {
	first := earlier.Error()
	second := next.Error()
	if a.joined != nil {
		if last := a.joined[rule]; last != nil && last.first == first && last.second == second {
			return last
		}
	}
	joined := &faults{first, second, first + ", and " + second, []error{earlier, next}}
	if a.joined != nil {
		a.joined[rule] = joined
	}
	return joined
}

// faults is like the result of [errors.Join], on one line.
type faults struct {
	first, second, both string
	errs                []error
}

func (f *faults) Error() string   { return f.both }
func (f *faults) Unwrap() []error { return f.errs }

func invalid(err error) etl.Validator { return stage.Invalid[etl.Validator](err) }

func expected(what string) error { return errors.New("expected " + what) }
