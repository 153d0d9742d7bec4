// Package plain turns text into the one plain form that each type has, so that
// two values are equal exactly when their plain forms are.
//
// No error repeats the text: errors end up in records that hold no cell's value.
package plain

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

const numberHint = "; the number step reads a local spelling such as 1.234,5, and remove_chars drops a currency sign"

var (
	errInteger      = errors.New("expected a whole number" + numberHint)
	errExponent     = errors.New("expected a whole number in full digits: with an exponent, as a spreadsheet shortens it, its last digits may be gone")
	errIntegerRange = errors.New("expected a whole number that fits in 64 bits")
	errNumber       = errors.New("expected a number with . as its point" + numberHint)
	errNoDigit      = errors.New("expected a number; null_values names texts such as N/A that mean empty")
	errFloatRange   = errors.New("expected a number that a 64-bit float can hold")
	errBoolean      = errors.New("expected true/false, t/f, yes/no, y/n or 1/0; the map step reads other words")
)

// unreadable points to the setting that is likely to help.
func unreadable(s string, ifDigits error) error {
	if strings.ContainsAny(s, "0123456789") {
		return ifDigits
	}
	return errNoDigit
}

// A number is text taken apart. Leading zeros of whole and trailing zeros of fraction are gone.
type number struct {
	negative        bool
	whole, fraction string
	exponent        int
	hasExponent     bool
	// prefix is the length of the plain form if the text starts with it, and otherwise 0.
	prefix int
}

// maxExponent is far past any precision, and keeps sums of exponents from overflowing.
const maxExponent = 1 << 28

func digitsEnd(s string, i int) int {
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}

// sign returns the position after the sign at i, if there is one.
func sign(s string, i int) (next int, negative bool) {
	if i < len(s) && (s[i] == '-' || s[i] == '+') {
		return i + 1, s[i] == '-'
	}
	return i, false
}

func (n *number) scan(s string) bool {
	start, negative := sign(s, 0)
	i := digitsEnd(s, start)
	whole := s[start:i]
	fraction := ""
	if i < len(s) && s[i] == '.' {
		end := digitsEnd(s, i+1)
		fraction = s[i+1 : end]
		i = end
	}
	if len(whole)+len(fraction) == 0 || (i < len(s) && !n.scanExponent(s[i:])) {
		return false
	}
	for fraction != "" && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	if !n.hasExponent && s[0] != '+' && (len(whole) == 1 || (len(whole) > 1 && whole[0] != '0')) {
		n.prefix = start + len(whole)
		if fraction != "" {
			n.prefix += 1 + len(fraction)
		}
	}
	for whole != "" && whole[0] == '0' {
		whole = whole[1:]
	}
	if negative && len(whole)+len(fraction) == 0 {
		negative = false
		n.prefix = 0
	}
	n.negative = negative
	n.whole = whole
	n.fraction = fraction
	return true
}

func (n *number) scanExponent(s string) bool {
	start, negative := sign(s, 1)
	if s[0]|0x20 != 'e' || start == len(s) || digitsEnd(s, start) != len(s) {
		return false
	}
	for _, c := range []byte(s[start:]) {
		n.exponent = min(n.exponent, maxExponent/10)*10 + int(c-'0')
	}
	if negative {
		n.exponent = -n.exponent
	}
	n.hasExponent = true
	return true
}

// shift moves the point by the exponent, unless that takes more digits than are allowed on either side.
func (n *number) shift(before, after int) bool {
	all := n.whole + n.fraction
	digits := strings.TrimLeft(all, "0")
	point := len(n.whole) + n.exponent - (len(all) - len(digits))
	digits = strings.TrimRight(digits, "0")
	switch {
	case digits == "":
	case point > before || len(digits)-point > after:
		return false
	case point <= 0:
		n.whole = ""
		n.fraction = strings.Repeat("0", -point) + digits
	case point >= len(digits):
		n.whole = digits + strings.Repeat("0", point-len(digits))
		n.fraction = ""
	default:
		n.whole = digits[:point]
		n.fraction = digits[point:]
	}
	return true
}

// text returns the plain form of the number that was scanned from s.
func (n *number) text(s string, a *arena.Arena) string {
	if n.prefix > 0 {
		return s[:n.prefix]
	}
	b := a.Buffer()
	if n.negative {
		b = append(b, '-')
	}
	b = append(b, n.whole...)
	if n.whole == "" {
		b = append(b, '0')
	}
	if n.fraction != "" {
		b = append(append(b, '.'), n.fraction...)
	}
	return a.String(b)
}

// Integer returns the plain form of a 64-bit integer: no plus, no leading zero, no point.
func Integer(s string, a *arena.Arena) (string, error) {
	if len(s) > 0 && len(s) < 19 && s[0] != '0' && digitsEnd(s, 0) == len(s) {
		return s, nil
	}
	var n number
	switch {
	case !n.scan(s):
		return "", unreadable(s, errInteger)
	case n.hasExponent:
		return "", errExponent
	case n.fraction != "":
		return "", errInteger
	}
	limit := "9223372036854775807"
	if n.negative {
		limit = "9223372036854775808"
	}
	if len(n.whole) > len(limit) || (len(n.whole) == len(limit) && n.whole > limit) {
		return "", errIntegerRange
	}
	return n.text(s, a), nil
}

// Decimal returns the parser for decimals of a precision and scale. Their plain
// form has no exponent, no plus, and no zero that can be left out but the one before a point.
func Decimal(precision, scale int) func(string, *arena.Arena) (string, error) {
	before := precision - scale
	errDigits := fmt.Errorf("expected a number with at most %d digits before the point and %d after it (precision and scale); it is never rounded", before, scale)
	return func(s string, a *arena.Arena) (string, error) {
		var n number
		if !n.scan(s) {
			return "", unreadable(s, errNumber)
		}
		if (n.hasExponent && !n.shift(before, scale)) || len(n.whole) > before || len(n.fraction) > scale {
			return "", errDigits
		}
		return n.text(s, a), nil
	}
}

// Float returns the shortest text that reads back as the same float64, with an
// exponent only outside 1e-6 to 1e21, as JSON has it.
func Float(s string, a *arena.Arena) (string, error) {
	var n number
	if !n.scan(s) {
		return "", unreadable(s, errNumber)
	}
	digits := len(n.whole) + len(n.fraction)
	// Up to 15 digits always survive a float64, so they are already the shortest form.
	if digits == 0 || (digits <= 15 && !n.hasExponent && (n.whole != "" || !strings.HasPrefix(n.fraction, "000000"))) {
		return n.text(s, a), nil
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || f == 0 {
		return "", errFloatRange
	}
	return a.String(AppendFloat(a.Buffer(), f)), nil
}

// AppendFloat appends the plain form of a float.
func AppendFloat(b []byte, f float64) []byte {
	if f == 0 {
		return append(b, '0')
	}
	if abs := math.Abs(f); abs < 1e-6 || abs >= 1e21 {
		return strconv.AppendFloat(b, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(b, f, 'f', -1, 64)
}

// Boolean returns "true" or "false".
func Boolean(s string, _ *arena.Arena) (string, error) {
	var lower [len("false")]byte
	if len(s) > len(lower) {
		return "", errBoolean
	}
	for i, c := range []byte(s) {
		if c >= 'A' {
			c |= 0x20
		}
		lower[i] = c
	}
	switch string(lower[:len(s)]) {
	case "true", "t", "yes", "y", "1":
		return "true", nil
	case "false", "f", "no", "n", "0":
		return "false", nil
	}
	return "", errBoolean
}

// CompareNumbers orders two integers or decimals in plain form.
func CompareNumbers(a, b string) int {
	a, aNegative := strings.CutPrefix(a, "-")
	b, bNegative := strings.CutPrefix(b, "-")
	switch {
	case aNegative && bNegative:
		return compareUnsigned(b, a)
	case aNegative:
		return -1
	case bNegative:
		return 1
	}
	return compareUnsigned(a, b)
}

func compareUnsigned(a, b string) int {
	if longer := digitsEnd(a, 0) - digitsEnd(b, 0); longer != 0 {
		return min(max(longer, -1), 1)
	}
	return strings.Compare(a, b)
}
