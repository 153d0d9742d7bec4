package transform

import (
	"errors"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/locale/datepattern"
	"github.com/flatfeed/flatfeed/internal/locale/localnumber"
	"github.com/flatfeed/flatfeed/internal/stage"
)

var (
	errDate   = errors.New("not a real date in any of the patterns")
	errNumber = errors.New("not a number in this spelling")
)

// Date reads a date by the first pattern that fits all of it, and writes
// yyyy-MM-dd, or yyyy-MM-dd HH:mm:ss with the fraction and offset if they were read.
//
// Patterns are in Java's letters:
//
//	yyyy, yy    year; yy falls from 80 years before the run date to 20 after it
//	M, MM       month
//	MMM, MMMM   month's English name, short or whole, in any case
//	d, dd       day
//	E           weekday's English name, which must be that of the date
//	H, HH       hour of 24; so is h without a
//	h, hh, a    hour of 12, and AM or PM
//	m, mm       minute
//	s, ss       second
//	S           fraction of a second
//	X, Z        offset: Z, +01, +0100, +01:00, GMT or UTC+01:00
//	'text'      the text itself
//
// YYYY and DD mean yyyy and dd. Between separators dd, MM and HH take one digit too.
// A pattern with no day or no month gives the first.
func Date(patterns ...string) etl.Transformer {
	if len(patterns) == 0 {
		return invalid(errors.New("date needs a pattern, such as dd/MM/yyyy"))
	}
	compiled := make([]*datepattern.Pattern, len(patterns))
	for i, pattern := range patterns {
		var err error
		if compiled[i], err = datepattern.Compile(pattern); err != nil {
			return invalid(err)
		}
	}
	if !slices.ContainsFunc(compiled, (*datepattern.Pattern).NeedsRunDate) {
		return &date{patterns: compiled}
	}
	return stage.FromEnv(func(env etl.Env) (etl.Transformer, error) {
		return &date{compiled, datepattern.WindowOf(env.RunDate)}, nil
	})
}

type date struct {
	patterns []*datepattern.Pattern
	window   datepattern.Window
}

func (d *date) Transform(c *etl.Cell) error {
	if c.Text() == "" {
		return nil
	}
	for _, pattern := range d.patterns {
		if b, ok := pattern.Append(c.Buffer(), c.Text(), d.window); ok {
			c.SetBytes(b)
			return nil
		}
	}
	return errDate
}

// Number reads a number with a local decimal mark, and a mark between groups of
// three digits, and writes it plainly: Number(",", ".") makes 1234.5 of 1.234,5.
// An empty decimal means a point, and an empty group that there is none.
//
// Groups may be left out, but misplaced ones fail the step. A space as the group
// stands for no-break spaces too, and ' for ’.
func Number(decimal, group string) etl.Transformer {
	spelling, err := localnumber.New(decimal, group)
	if err != nil {
		return invalid(err)
	}
	return number{spelling}
}

type number struct{ spelling *localnumber.Spelling }

func (n number) Transform(c *etl.Cell) error {
	if c.Text() == "" {
		return nil
	}
	b, ok := n.spelling.Append(c.Buffer(), c.Text())
	if !ok {
		return errNumber
	}
	c.SetBytes(b)
	return nil
}
