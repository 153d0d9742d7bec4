package validate

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// Min demands a value that is not below a bound. The bound is read and compared
// as the column's type: "0", "9.95", "2024-01-01". A time with no offset is in the pipeline's zone.
//
// In a column of text, a bound that is a number or a date demands one, and compares
// as one: 9 is below 10. Any other text is ordered by its bytes.
func Min(bound string) etl.Validator { return limit("min", "at least", bound, -1) }

// Max demands a value that is not above a bound, which is read as [Min] reads its own.
func Max(bound string) etl.Validator { return limit("max", "at most", bound, +1) }

func limit(name, words, text string, beyond int) etl.Validator {
	if text == "" {
		return invalid(errors.New(name + " needs a value"))
	}
	fault := violation(name, text, words+" "+text)
	return stage.FromEnv(func(env etl.Env) (etl.Validator, error) {
		b := &bound{kind: env.Column.Type, text: text, beyond: beyond, fault: fault}
		if b.kind == "" || b.kind == etl.String {
			b.kind, b.read = readerOfText(text, env.Zone)
			env.Column.Type = b.kind
		}
		var err error
		b.value, err = typed(name, text, env)
		return b, err
	})
}

// readerOfText returns the type that a bound has by its looks, and the function that reads cells as that. Text needs none.
func readerOfText(bound string, zone *time.Location) (etl.Type, func(string, *arena.Arena) (string, error)) {
	if _, err := etl.Decimal.Parse(bound, nil); err == nil {
		return etl.Decimal, plain.Decimal(2*plain.MaxDigits, plain.MaxDigits)
	}
	if _, err := etl.DateTime.Parse(bound, zone); err == nil {
		return etl.DateTime, plain.DateTime(cmp.Or(zone, time.UTC))
	}
	return etl.String, nil
}

type bound struct {
	kind etl.Type
	// text is the bound as it was given, and value is that as its kind.
	text  string
	value etl.Value
	// beyond is how a value that breaks the rule compares with the bound: -1 for min, and +1 for max.
	beyond int
	fault  error
	// read is set where the column is text and the bound is not.
	read  func(string, *arena.Arena) (string, error)
	texts arena.Arena
}

func (b *bound) Validate(c *etl.Cell) error {
	text := c.Peek()
	if text == "" {
		return nil
	}
	if b.read != nil {
		var err error
		if text, err = b.read(text, &b.texts); err != nil {
			return b.fault
		}
	}
	if b.kind.Compare(etl.Value(text), b.value) == b.beyond {
		return b.fault
	}
	return nil
}

// checkBounds refuses a min that is above a max, among prepared rules.
func checkBounds(rules []etl.Validator) error {
	var bounds []*bound
	for _, rule := range rules {
		if b, ok := rule.(*bound); ok {
			bounds = append(bounds, b)
		}
	}
	for _, low := range bounds {
		for _, high := range bounds {
			if low.beyond < high.beyond && low.kind == high.kind && low.kind.Compare(low.value, high.value) > 0 {
				return fmt.Errorf("min is %s, which is above max, %s, so no value could pass", low.text, high.text)
			}
		}
	}
	return nil
}
