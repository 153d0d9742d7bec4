package validate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/validate/internal/fullmatch"
)

// Pattern demands that the whole value match a regular expression, in the syntax
// of package regexp. A value that is not text is matched in its plain form.
func Pattern(expr string) etl.Validator {
	compiled, err := fullmatch.Compile(expr)
	if err != nil {
		return invalid(fmt.Errorf("pattern: %w", err))
	}
	fault := violation("pattern", expr, "a value that matches "+expr)
	return stage.PerWorker(func() etl.Validator { return &pattern{compiled.Matcher(), fault} })
}

type pattern struct {
	matcher *fullmatch.Matcher
	fault   error
}

func (p *pattern) Validate(c *etl.Cell) error {
	if c.Peek() == "" || p.matcher.Match(c.Peek()) {
		return nil
	}
	return p.fault
}

// OneOf demands one of some values. They are read as the column's type, so that
// 1.50 is 1.5 in a decimal column. Text must match exactly, in the same case.
func OneOf(values ...string) etl.Validator {
	if len(values) == 0 {
		return invalid(errors.New("one_of needs at least one value"))
	}
	values = append([]string(nil), values...)
	fault := violation("one_of", listed(values), "one of "+listed(values))
	return stage.FromEnv(func(env etl.Env) (etl.Validator, error) {
		rule := &oneOf{make(map[etl.Value]bool), fault}
		for _, text := range values {
			value, err := typed("one_of", text, env)
			if err != nil {
				return nil, err
			}
			rule.allowed[value] = true
		}
		return rule, nil
	})
}

// listed cuts a long list short, since every reject repeats it.
func listed(values []string) string {
	const most = 20
	quoted := make([]string, min(len(values), most))
	for i := range quoted {
		quoted[i] = strconv.Quote(values[i])
	}
	if len(values) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(values)-most)
	}
	return strings.Join(quoted, ", ")
}

type oneOf struct {
	allowed map[etl.Value]bool
	fault   error
}

func (o *oneOf) Validate(c *etl.Cell) error {
	if c.Peek() == "" || o.allowed[etl.Value(c.Peek())] {
		return nil
	}
	return o.fault
}

// violation returns that of a rule with one setting, whose name is also the rule's id.
func violation(setting, value, expected string) error {
	return &reject.Violation{
		Rule:    setting,
		Args:    map[string]string{setting: value},
		Message: "expected " + expected + " (" + setting + ")",
	}
}

func typed(setting, text string, env etl.Env) (etl.Value, error) {
	value, err := env.Column.Type.Parse(text, env.Zone)
	if v, ok := errors.AsType[*reject.Violation](err); ok {
		// The hint is left out, since it is about steps, which do not apply to settings.
		return "", fmt.Errorf("%s has %q, which is not of the type %s: %s", setting, text, env.Column.Type, v.Message)
	}
	return value, err
}
