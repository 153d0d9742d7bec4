package expr

import (
	"errors"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/transform/expr/internal/exact"
)

// Why an expression has no result for a row.
var (
	errDivisionByZero = &reject.Violation{Rule: "division_by_zero", Message: "cannot be computed, since that would divide by zero"}
	errOverflow       = &reject.Violation{Rule: "overflow", Message: "cannot be computed, since a number would have over 1000 digits"}
	errEndless        = &reject.Violation{
		Rule:    "endless_fraction",
		Message: "is computed as a fraction whose digits never end",
		Hint:    "it is never rounded, unless by round() in the expression",
	}
	errRoundDigits = &reject.Violation{Rule: "round_digits", Message: "cannot be computed, since round() needs a whole number of digits from 0 to 1000"}
	errLongText    = &reject.Violation{Rule: "text_too_long", Message: "cannot be computed, since that would write over 1 MiB of text"}
)

// An evaluation is the state of an expression while it works on one row. A part
// that fails notes its error here and gives nil, so no other part looks for errors.
type evaluation struct {
	err error
	// written counts the bytes of new text.
	written int
}

func (e *evaluation) fail(err error) {
	switch {
	case e.err != nil:
	case errors.Is(err, exact.ErrDivisionByZero):
		e.err = errDivisionByZero
	case errors.Is(err, exact.ErrOverflow):
		e.err = errOverflow
	case errors.Is(err, exact.ErrEndless):
		e.err = errEndless
	default:
		e.err = err
	}
}

// number takes the result of an operation of package exact, which is nil if it failed.
func (e *evaluation) number(n exact.Number, err error) exact.Number {
	if err != nil {
		e.fail(err)
	}
	return n
}

// mayWrite counts some bytes of new text, and reports whether they are within the limit.
func (e *evaluation) mayWrite(size int) bool {
	e.written += size
	if e.written > longestText {
		e.fail(errLongText)
	}
	return e.written <= longestText
}

// nilText is nil among texts, dates and times. No real text has a NUL.
const nilText = "\x00"

// A truth is a value of SQL's logic. In this order, "and" is the least of two and "or" the greatest.
type truth int8

const (
	no truth = iota - 1
	undecided
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

var truthTexts = [...]string{"false", nilText, "true"}

func (t truth) text() string { return truthTexts[t-no] }

func truthOfText(text string) truth {
	if text == nilText {
		return undecided
	}
	return truthOf(text == "true")
}

// The compiled forms of a part of an expression.
type (
	numberFunc = func(etl.Row) exact.Number
	textFunc   = func(etl.Row) string
	truthFunc  = func(etl.Row) truth
)
