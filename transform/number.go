package transform

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/locale/localnumber"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/reject"
)

// Number reads a number with a local decimal mark, and a mark between groups of
// three digits, and writes it plainly: Number(",", ".") makes 1234.5 of 1.234,5.
// An empty decimal means a point, and an empty group that there is none.
//
// Groups may be left out, but misplaced ones fail the step. A space as the group
// stands for no-break spaces too, and ' for ’. The sign may come last, and brackets
// mean a negative number, as in 7,00- and (7,00).
//
// A cell that the file stores as a number has no local spelling, and is left alone.
func Number(decimal, group string) etl.Transformer {
	spelling, err := localnumber.New(decimal, group)
	if err != nil {
		return invalid(err)
	}
	decimal = cmp.Or(decimal, ".")
	violation := &reject.Violation{
		Rule:    "number",
		Args:    map[string]string{"decimal": decimal, "group": group},
		Message: "expected a number written like 1" + group + "234" + decimal + "5",
	}
	return &number{spelling, plain.NewNumberErrors(violation, "the number step's decimal and group name other marks")}
}

type number struct {
	spelling *localnumber.Spelling
	failures *plain.NumberErrors
}

func (n *number) Transform(c *etl.Cell) error {
	if c.Peek() == "" || c.IsNumber() {
		return nil
	}
	b, ok := n.spelling.Append(c.Buffer(), c.Peek())
	if !ok {
		return n.failures.For(c.Peek())
	}
	c.SetBytes(b)
	return nil
}

var (
	roundErrors = plain.NewPlainErrors("round", "expected a number with . as its point, or a time as yyyy-MM-dd HH:mm:ss")
	shiftErrors = plain.NewPlainErrors("shift", "expected a number with . as its point")
)

// Round rounds a plain number, or the seconds of a plain time, to some digits
// after the point. A half goes away from zero, and zeros at the end are dropped.
func Round(digits int) etl.Transformer {
	if digits < 0 || digits > plain.MaxDigits {
		return invalid(fmt.Errorf("round is %d, and must be from 0 to %d", digits, plain.MaxDigits))
	}
	return round{digits}
}

type round struct{ digits int }

func (r round) Transform(c *etl.Cell) error {
	if c.Peek() == "" {
		return nil
	}
	b, err := plain.AppendShifted(c.Buffer(), c.Peek(), 0)
	if err == nil {
		b = plain.Round(b, r.digits)
	} else if errors.Is(err, plain.ErrNotPlain) {
		b, err = plain.AppendRoundedTime(b, c.Peek(), r.digits)
	}
	return setPlain(c, b, err, roundErrors)
}

// Shift moves the point of a plain number some places to the right, or to the
// left if places is negative: Shift(-2) makes 12.34 of 0001234. No digit is lost.
func Shift(places int) etl.Transformer {
	if places < -plain.MaxDigits || places > plain.MaxDigits {
		return invalid(fmt.Errorf("shift is %d, and must be from -%d to %[2]d", places, plain.MaxDigits))
	}
	return shift{places}
}

type shift struct{ places int }

func (s shift) Transform(c *etl.Cell) error {
	if c.Peek() == "" {
		return nil
	}
	b, err := plain.AppendShifted(c.Buffer(), c.Peek(), s.places)
	return setPlain(c, b, err, shiftErrors)
}

// setPlain gives a cell the result of a function of package plain, or says why there is none.
func setPlain(c *etl.Cell, result []byte, err error, notPlain *plain.NumberErrors) error {
	switch {
	case err == nil:
		c.SetBytes(result)
	case errors.Is(err, plain.ErrNotPlain):
		return notPlain.For(c.Peek())
	}
	return err
}

var errLeadingZeros = &reject.Violation{
	Rule:    "leading_zeros",
	Message: "has a leading zero, which a number would lose",
	Hint:    "make the column text, or remove leading_zeros: reject",
}

// NoLeadingZeros changes nothing, and fails for a number that starts with a needless
// zero, such as 007. It keeps a column of numbers from taking what is really a code.
func NoLeadingZeros() etl.Transformer { return noLeadingZeros{} }

type noLeadingZeros struct{}

func (noLeadingZeros) Transform(c *etl.Cell) error {
	text := c.Peek()
	if text == "" || text[0]-'1' <= 8 {
		return nil
	}
	text = strings.TrimLeft(text, "+-−( ")
	if len(text) >= 2 && text[0] == '0' && text[1]-'0' <= 9 {
		return errLeadingZeros
	}
	return nil
}
