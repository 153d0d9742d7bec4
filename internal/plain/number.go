// Package plain turns text into the one plain form that each type has, so that
// two values are equal exactly when their plain forms are.
//
// What is wrong with a text is a [reject.Violation]. None repeats the text, since
// they end up in records that hold no cell's value.
package plain

import (
	"math"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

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

// digit returns the digit at a position, counted from the first of whole. Beyond the digits that were written it is 0.
func (n *number) digit(i int) byte {
	if uint(i) < uint(len(n.whole)) {
		return n.whole[i]
	}
	if i -= len(n.whole); uint(i) < uint(len(n.fraction)) {
		return n.fraction[i]
	}
	return '0'
}

// span returns the positions of the first digit that is not 0, of the one after
// the last, and of the one after the point once the exponent has moved it.
func (n *number) span() (first, end, point int) {
	end = len(n.whole) + len(n.fraction)
	if end == 0 {
		return 0, 0, 0
	}
	for n.digit(first) == '0' {
		first++
	}
	for n.digit(end-1) == '0' {
		end--
	}
	return first, end, len(n.whole) + n.exponent
}

// size returns how many digits the number needs before its point, and after it.
func (n *number) size() (before, after int) {
	if n.exponent == 0 {
		return len(n.whole), len(n.fraction)
	}
	first, end, point := n.span()
	return max(point-first, 0), max(end-point, 0)
}

// append appends the plain form, whose size the caller has checked.
func (n *number) append(b []byte) []byte {
	if n.negative {
		b = append(b, '-')
	}
	first, end, point := n.span()
	for i := min(first, point-1); i < max(end, point); i++ {
		if i == point {
			b = append(b, '.')
		}
		b = append(b, n.digit(i))
	}
	return b
}

// text returns the plain form of the number that was scanned from s.
func (n *number) text(s string, a *arena.Arena) string {
	if n.prefix > 0 {
		return s[:n.prefix]
	}
	return a.String(n.append(a.Buffer()))
}

// Integer returns the plain form of a 64-bit integer: no plus, no leading zero, no point.
func Integer(s string, a *arena.Arena) (string, error) {
	if len(s) > 0 && len(s) < 19 && s[0] != '0' && digitsEnd(s, 0) == len(s) {
		return s, nil
	}
	var n number
	switch {
	case !n.scan(s):
		return "", integerErrors.For(s)
	case n.hasExponent:
		return "", errExponent
	case n.fraction != "" && n.whole != "" && len(n.whole) <= 3 && len(s)-strings.IndexByte(s, '.') == len(".000"):
		// Such as 1.250, where the point may be a mark between groups.
		return "", integerErrors.local
	case n.fraction != "":
		return "", errHasFraction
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
	errBefore, errAfter := digitsErrors(precision, scale)
	return func(s string, a *arena.Arena) (string, error) {
		if text, ok := shortDecimal(s, precision-scale, scale); ok {
			return text, nil
		}
		var n number
		if !n.scan(s) {
			return "", decimalErrors.For(s)
		}
		switch before, after := n.size(); {
		case before > precision-scale:
			return "", errBefore
		case after > scale:
			return "", errAfter
		}
		return n.text(s, a), nil
	}
}

// shortDecimal is a shortcut for the commonest decimals, whose plain form is their own start:
// they have no sign, exponent or leading zero, and digits that fit on both sides of a point.
func shortDecimal(s string, before, after int) (string, bool) {
	point := digitsEnd(s, 0)
	if point == 0 || point > before || s[0] == '0' {
		return "", false
	}
	if point == len(s) {
		return s, true
	}
	end := len(s)
	if s[point] != '.' || end-point-1 > after || digitsEnd(s, point+1) != end {
		return "", false
	}
	for s[end-1] == '0' {
		end--
	}
	if end == point+1 {
		end = point
	}
	return s[:end], true
}

// Float returns the shortest text that reads back as the same float64, with an
// exponent only outside 1e-6 to 1e21, as JSON has it.
func Float(s string, a *arena.Arena) (string, error) {
	var n number
	if !n.scan(s) {
		return "", floatErrors.For(s)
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
