// Package exact does arithmetic that never rounds unless it is told to. A number is
// a decimal in 64 bits where it fits, which is nearly always, and otherwise a fraction of two apd decimals.
package exact

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// A Number is a rational number, or [Nil]. The zero value is 0.
type Number struct {
	// Unless wide is set, the number is coefficient / 10^scale. The coefficient is never math.MinInt64.
	coefficient int64
	scale       int
	// wide belongs to the Register that made the number.
	wide *fraction
}

// Nil is no number. It must not be given to any operation.
var Nil = Number{scale: -1}

// IsNil reports whether the number is [Nil].
func (n Number) IsNil() bool { return n.scale < 0 }

// Int returns a whole number.
func Int(i int) Number { return Number{coefficient: int64(i)} }

const maxScale = 18

var powersOfTen = [maxScale + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// parseNarrow reads a number in plain form, if it has no exponent and at most 18 digits.
func parseNarrow(s string) (Number, bool) {
	negative := s[0] == '-'
	if negative {
		s = s[1:]
	}
	var n Number
	digits := len(s)
	for i := range len(s) {
		switch digit := s[i] - '0'; {
		case digit <= 9:
			n.coefficient = n.coefficient*10 + int64(digit)
		case s[i] == '.':
			n.scale = len(s) - 1 - i
			digits--
		default:
			return n, false
		}
	}
	if negative {
		n.coefficient = -n.coefficient
	}
	return n, digits <= maxScale
}

func abs(i int64) int64 { return max(i, -i) }

// multiply reports whether the product fits.
func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(abs(a)), uint64(abs(b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

// align returns the coefficients of two numbers at the scale of the finer, if both fit in 64 bits.
func align(a, b Number) (x, y int64, ok bool) {
	switch {
	case a.wide != nil || b.wide != nil:
		return 0, 0, false
	case a.scale < b.scale:
		x, ok = multiply(a.coefficient, powersOfTen[b.scale-a.scale])
		return x, b.coefficient, ok
	}
	y, ok = multiply(b.coefficient, powersOfTen[a.scale-b.scale])
	return a.coefficient, y, ok
}

func addNarrow(a, b Number) (Number, bool) {
	x, y, ok := align(a, b)
	sum := x + y
	fits := (sum > x) == (y > 0) && sum != math.MinInt64
	return Number{coefficient: sum, scale: max(a.scale, b.scale)}, ok && fits
}

func multiplyNarrow(a, b Number) (Number, bool) {
	product, ok := multiply(a.coefficient, b.coefficient)
	scale := a.scale + b.scale
	return Number{coefficient: product, scale: scale}, ok && scale <= maxScale && a.wide == nil && b.wide == nil
}

// divideNarrow is long division, by a number that is not 0. It fails if the digits do not end in time.
func divideNarrow(a, b Number) (Number, bool) {
	x, y, ok := align(a, b)
	for scale := 0; ok && scale <= maxScale; scale++ {
		if x%y == 0 {
			return Number{coefficient: x / y, scale: scale}, true
		}
		x, ok = multiply(x, 10)
	}
	return Number{}, false
}

func compareNarrow(a, b Number) (int, bool) {
	x, y, ok := align(a, b)
	return cmp.Compare(x, y), ok
}

func roundNarrow(n Number, digits int) Number {
	if n.scale <= digits {
		return n
	}
	unit := powersOfTen[n.scale-digits]
	rounded := n.coefficient / unit
	if 2*abs(n.coefficient%unit) >= unit {
		rounded += int64(cmp.Compare(n.coefficient, 0))
	}
	return Number{coefficient: rounded, scale: digits}
}

func appendNarrow(dst []byte, n Number) []byte {
	for n.scale > 0 && n.coefficient%10 == 0 {
		n.coefficient /= 10
		n.scale--
	}
	if n.coefficient < 0 {
		dst = append(dst, '-')
	}
	for scale := n.scale; scale > 0 && abs(n.coefficient) < powersOfTen[scale]; scale-- {
		dst = append(dst, '0')
	}
	dst = strconv.AppendInt(dst, abs(n.coefficient), 10)
	if n.scale == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-n.scale, '.')
}
