package validate

import (
	"fmt"
	"reflect"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/stage"
)

// All demands every rule, passing over any that is nil. The reject has a fault for
// each one that is broken. A [Min] that is above a [Max] is a bad argument,
// and so is a standard rule that the column's Value or IfEmpty breaks.
func All(rules ...etl.Validator) etl.Validator {
	var flat []etl.Validator
	for _, rule := range rules {
		if inner, nested := rule.(*all); nested {
			flat = append(flat, inner.rules...)
		} else if rule != nil {
			flat = append(flat, rule)
		}
	}
	return &all{rules: flat}
}

type all struct {
	rules []etl.Validator
	// joined is set once the rules are prepared. It has, for each rule, the last error that joined its
	// fault to earlier ones, so that rows which break the same rules share one.
	joined []*faults
}

func (a *all) Prepare(env etl.Env) (etl.Validator, error) {
	prepared, err := stage.PrepareAll(a.rules, env)
	if err != nil {
		return nil, err
	}
	if err := checkConstants(prepared, env); err != nil {
		return nil, err
	}
	if len(prepared) == 1 {
		return prepared[0], nil
	}
	return &all{prepared, make([]*faults, len(prepared))}, checkBounds(prepared)
}

// checkConstants refuses a constant that would reject every row that gets it.
// It tries only the standard rules, which need no row and do nothing else.
func checkConstants(rules []etl.Validator, env etl.Env) error {
	column := &env.Column
	if column.Type == "" || column.Lookup != (etl.Lookup{}) {
		return nil
	}
	constants := []string{column.IfEmpty.Text()}
	if column.Transform == nil {
		constants = append(constants, column.Value)
	}
	for _, constant := range constants {
		value, _ := column.Type.Parse(constant, env.Zone) // the pipeline refuses one that is not of the type
		var cell etl.Cell
		cell.SetText(value.Text())
		for _, rule := range rules {
			if !isStandard(rule) {
				continue
			}
			if err := rule.Validate(&cell); err != nil {
				return fmt.Errorf("its constant %q breaks its own rule: %w", constant, err)
			}
		}
	}
	return nil
}

func isStandard(rule etl.Validator) bool {
	switch rule.(type) {
	case *bound, *email, phone, *code, *pattern, *oneOf:
		return true
	}
	return false
}

func (a *all) Validate(c *etl.Cell) error {
	var found error
	for i, rule := range a.rules {
		switch err := rule.Validate(c); {
		case err == nil:
		case etl.IsFatal(err):
			return err
		case found == nil:
			found = err
		case etl.IsWarning(found) == etl.IsWarning(err):
			found = a.join(i, found, err)
		case etl.IsWarning(found):
			// A row that is rejected has no warnings.
			found = err
		}
	}
	return found
}

func (a *all) join(rule int, earlier, next error) error {
	if a.joined == nil {
		return &faults{earlier, next}
	}
	if last := a.joined[rule]; last == nil || !isSame(last[0], earlier) || !isSame(last[1], next) {
		a.joined[rule] = &faults{earlier, next}
	}
	return a.joined[rule]
}

// isSame compares only pointers, since == panics for some types of error.
func isSame(a, b error) bool {
	return reflect.TypeOf(a).Kind() == reflect.Pointer && a == b //nolint:errorlint // identity is what is asked
}

// faults is like the result of [errors.Join], on one line.
type faults [2]error

func (f *faults) Error() string   { return f[0].Error() + ", and " + f[1].Error() }
func (f *faults) Unwrap() []error { return f[:] }
