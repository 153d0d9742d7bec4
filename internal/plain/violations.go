package plain

import (
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/internal/locale/localnumber"
	"github.com/flatfeed/flatfeed/reject"
)

// The hints that several violations give.
const (
	// NullHint is for a text that has no digit at all.
	NullHint = "null_values names texts such as N/A that mean empty"
	// SymbolHint is for a number with a currency sign or a unit.
	SymbolHint = "the remove_chars step drops a currency sign or a unit"

	numberHint = "the number step reads a local spelling such as 1.234,5 or 7.00-"
)

// What is wrong with a date or a time, whether a type or the date step reads it.
var (
	ErrNoSuchDay  = &reject.Violation{Rule: "no_such_day", Message: "expected a real date, and the calendar has no such day"}
	ErrNoSuchTime = &reject.Violation{Rule: "no_such_time", Message: "expected a time of day from 00:00:00 to 23:59:59"}
	ErrYear       = &reject.Violation{Rule: "year_range", Message: "expected a time in the years 1 to 9999, in UTC"}
	// ErrZeroDate is for 0000-00-00, which some programs write for an empty date.
	ErrZeroDate = WithHint(ErrNoSuchDay, "null_values names texts such as 0000-00-00 that mean empty")
)

var (
	integerErrors = NewPlainErrors("integer", "expected a whole number")
	decimalErrors = NewPlainErrors("decimal", "expected a number with . as its point")
	floatErrors   = NewPlainErrors("float", "expected a number with . as its point")

	errHasFraction = WithHint(integerErrors.other, "the round step drops a fraction, and the type decimal keeps it")
	errExponent    = &reject.Violation{
		Rule:    "integer_exponent",
		Message: "expected a whole number in full digits: with an exponent, as a spreadsheet shortens it, its last digits may be gone",
	}
	errIntegerRange = &reject.Violation{Rule: "integer_range", Message: "expected a whole number that fits in 64 bits", Hint: "the type decimal holds more digits"}
	errFloatRange   = &reject.Violation{Rule: "float_range", Message: "expected a number that a 64-bit float can hold"}
	errBoolean      = &reject.Violation{Rule: "boolean", Message: "expected true/false, t/f, yes/no, y/n or 1/0", Hint: "the map step reads other words"}

	dateErrors     = newTimeErrors("date", "expected a date as yyyy-MM-dd", "dd/MM/yyyy")
	dateTimeErrors = newTimeErrors("datetime", "expected a date and time as yyyy-MM-dd HH:mm:ss", "dd/MM/yyyy HH:mm")

	errMidnight = &reject.Violation{Rule: "date_has_time", Message: "expected a date, and its time of day would be lost", Hint: "the type datetime keeps it"}
	errFraction = &reject.Violation{Rule: "time_precision", Message: "expected a time to the microsecond at most", Hint: "it is never rounded, unless by the step round: 6"}
	errSkipped  = &reject.Violation{
		Rule:    "time_skipped",
		Message: "expected a time that exists in the timezone: clocks moved forward past this one",
		Hint:    "if the file's times are in another zone, such as UTC, name it with timezone",
	}
)

// WithHint returns a violation like another, but for its hint.
func WithHint(v *reject.Violation, hint string) *reject.Violation {
	hinted := *v
	hinted.Hint = hint
	return &hinted
}

// NumberErrors are one violation with each of the hints that a text may earn by not being a plain number.
type NumberErrors struct{ noDigit, local, symbol, other *reject.Violation }

// NewNumberErrors gives a violation its hints. The one given is for a number in another spelling.
func NewNumberErrors(v *reject.Violation, spellingHint string) *NumberErrors {
	return &NumberErrors{WithHint(v, NullHint), WithHint(v, spellingHint), WithHint(v, SymbolHint), v}
}

// NewPlainErrors is [NewNumberErrors] for a reader of plain numbers, which the number step can help.
func NewPlainErrors(rule, message string) *NumberErrors {
	return NewNumberErrors(&reject.Violation{Rule: rule, Message: message}, numberHint)
}

// For returns the violation whose hint would mend a text, or one with no hint.
func (e *NumberErrors) For(text string) error {
	switch {
	case !HasDigit(text):
		return e.noDigit
	case localnumber.IsCommon(text):
		return e.local
	case localnumber.HasSymbol(text):
		return e.symbol
	}
	return e.other
}

// HasDigit reports whether a text has a digit, and so may be meant as a number or a date.
func HasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// timeErrors are the same for a text that is not a plain date or time.
type timeErrors struct{ noDigit, local *reject.Violation }

func newTimeErrors(rule, message, example string) timeErrors {
	v := &reject.Violation{Rule: rule, Message: message}
	return timeErrors{WithHint(v, NullHint), WithHint(v, "the date step reads a local spelling such as "+example)}
}

// explain says why a text is not a plain date or time.
func (e timeErrors) explain(text string) error {
	switch {
	case !HasDigit(text):
		return e.noDigit
	case strings.HasPrefix(text, "0000-00-00"):
		return ErrZeroDate
	}
	if err := CheckTime(text); err != nil && err != ErrNotPlain { //nolint:errorlint // CheckTime wraps nothing
		return err
	}
	return e.local
}

// digitsErrors returns the violations of a decimal that has too many digits before its point, and after it.
func digitsErrors(precision, scale int) (before, after *reject.Violation) {
	args := map[string]string{"precision": strconv.Itoa(precision), "scale": strconv.Itoa(scale)}
	before = &reject.Violation{
		Rule:    "precision",
		Args:    args,
		Message: "expected a number with at most " + strconv.Itoa(precision-scale) + " digits before the point (precision and scale)",
	}
	after = &reject.Violation{
		Rule:    "scale",
		Args:    args,
		Message: "expected a number with at most " + args["scale"] + " digits after the point (scale)",
		Hint:    "it is never rounded, unless by round",
	}
	return before, after
}
