// Package exact does arithmetic that never rounds unless it is told to. A number is
// a decimal in 64 bits where it fits, which is nearly always, and otherwise a fraction of two apd decimals.
package exact

import (
	"cmp"
	"math"
	"math/bits"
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
	var coefficient int64
	scale := 0
	for i := range len(s) {
		switch digit := s[i] - '0'; {
		case digit <= 9:
			coefficient = coefficient*10 + int64(digit)
		case s[i] == '.':
			scale = len(s) - 1 - i
		default:
			return Number{}, false
		}
	}
	if negative {
		coefficient = -coefficient
	}
	return Number{coefficient: coefficient, scale: scale}, len(s)-min(scale, 1) <= maxScale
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
func divideNarrow(x, y int64) (Number, bool) {
	// They end only if x takes care of every factor of y but the 2s and the 5s.
	others := y >> bits.TrailingZeros64(uint64(y))
	for others%5 == 0 {
		others /= 5
	}
	ok := x%others == 0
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
	return Number{coefficient: nearest(n.coefficient, powersOfTen[n.scale-digits]), scale: digits}
}

// nearest returns the whole number that is nearest to x / y, where y is above 0. A half goes away from zero.
func nearest(x, y int64) int64 {
	if rest := abs(x % y); rest >= y-rest {
		return x/y + int64(cmp.Compare(x, 0))
	}
	return x / y
}

func appendNarrow(dst []byte, n Number) []byte {
	digits := uint64(abs(n.coefficient))
	scale := n.scale
	for scale > 0 && digits%10 == 0 {
		digits /= 10
		scale--
	}
	// The text is written from its end.
	var text [len("-0.") + 19]byte
	i := len(text)
	for ; digits > 0 || scale >= 0; scale-- {
		i--
		text[i] = '0' + byte(digits%10)
		digits /= 10
		if scale == 1 {
			i--
			text[i] = '.'
		}
	}
	if n.coefficient < 0 {
		dst = append(dst, '-')
	}
	return append(dst, text[i:]...)
}
