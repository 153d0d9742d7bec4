package exact

import (
	"errors"

	"github.com/cockroachdb/apd/v3"
)

// MaxDigits bounds the digits of a number, and how far from them its point may be, and so the cost of an operation.
const MaxDigits = 1000

// The reasons for which an operation has no result.
var (
	ErrOverflow       = errors.New("too many digits")
	ErrDivisionByZero = errors.New("division by zero")
	ErrEndless        = errors.New("the digits never end")
)

// A fraction is top / bottom, where bottom is above 0. It is not reduced.
type fraction struct{ top, bottom apd.Decimal }

// A Register does operations, and has the room for a result that is too wide for 64 bits.
// Such a result lasts until its next operation. The zero value is ready to use, by one goroutine.
type Register struct{ room *room }

// room is apart from the Register, so that it is made only once a number is wide.
type room struct {
	result, a, b fraction
	x, y         apd.Decimal
	// context has no limit on digits, so it never rounds.
	context apd.Context
	err     error
}

func (r *Register) ready() *room {
	if r.room == nil {
		r.room = &room{context: apd.BaseContext}
	}
	r.room.err = nil
	return r.room
}

// load copies two operands, either of which may be the last result.
func (r *Register) load(a, b Number) *room {
	m := r.ready()
	m.a.set(a)
	m.b.set(b)
	return m
}

func (f *fraction) set(n Number) {
	if n.wide == nil {
		f.top.SetFinite(n.coefficient, int32(-n.scale))
		f.bottom.SetInt64(1)
		return
	}
	f.top.Set(&n.wide.top)
	f.bottom.Set(&n.wide.bottom)
}

// check notes a failure of apd, which can only be that of an exponent out of its range.
func (m *room) check(_ apd.Condition, err error) {
	if err != nil {
		m.err = ErrOverflow
	}
}

// crossMultiply sets x and y to the tops of a and b over a common bottom, which it gives to the result.
func (m *room) crossMultiply() {
	m.check(m.context.Mul(&m.x, &m.a.top, &m.b.bottom))
	m.check(m.context.Mul(&m.y, &m.b.top, &m.a.bottom))
	m.check(m.context.Mul(&m.result.bottom, &m.a.bottom, &m.b.bottom))
}

// dividing returns a context for a quotient of so many digits.
func (m *room) dividing(digits int64) apd.Context {
	context := m.context
	context.Precision = uint32(digits)
	return context
}

// truncate sets q to the whole part of x / y.
func (m *room) truncate(q, x, y *apd.Decimal) {
	context := m.dividing(10 * MaxDigits)
	m.check(context.QuoInteger(q, x, y))
}

func tooWide(d *apd.Decimal) bool {
	// A digit is over three bits, so most numbers need no count of their digits.
	return d.Exponent > MaxDigits || d.Exponent < -MaxDigits || (d.Coeff.BitLen() > 3*MaxDigits && d.NumDigits() > MaxDigits)
}

// done returns the result, in 64 bits if it fits there.
func (m *room) done() (Number, error) {
	top := &m.result.top
	bottom := &m.result.bottom
	if m.err != nil || tooWide(top) || tooWide(bottom) {
		return Nil, ErrOverflow
	}
	if top.IsZero() {
		return Number{}, nil
	}
	if !m.result.isDecimal() || top.Coeff.BitLen() > 63 || top.Exponent > 0 || top.Exponent < -maxScale {
		return Number{wide: &m.result}, nil
	}
	return Number{coefficient: int64(top.Sign()) * top.Coeff.Int64(), scale: int(-top.Exponent)}, nil
}

// isDecimal reports whether the bottom is written as 1.
func (f *fraction) isDecimal() bool { return f.bottom.Exponent == 0 && f.bottom.Coeff.BitLen() == 1 }

// Parse reads a number that is known to be well formed. It may have an exponent.
func (r *Register) Parse(text string) (Number, error) {
	if n, ok := parseNarrow(text); ok {
		return n, nil
	}
	m := r.ready()
	_, _, m.err = m.result.top.SetString(text)
	m.result.bottom.SetInt64(1)
	return m.done()
}

// Add returns a + b.
func (r *Register) Add(a, b Number) (Number, error) {
	if sum, ok := addNarrow(a, b); ok {
		return sum, nil
	}
	m := r.load(a, b)
	m.crossMultiply()
	m.check(m.context.Add(&m.result.top, &m.x, &m.y))
	return m.done()
}

// Subtract returns a - b.
func (r *Register) Subtract(a, b Number) (Number, error) {
	if difference, ok := addNarrow(a, Number{-b.coefficient, b.scale, b.wide}); ok {
		return difference, nil
	}
	m := r.load(a, b)
	m.crossMultiply()
	m.check(m.context.Sub(&m.result.top, &m.x, &m.y))
	return m.done()
}

// Multiply returns a * b.
func (r *Register) Multiply(a, b Number) (Number, error) {
	if product, ok := multiplyNarrow(a, b); ok {
		return product, nil
	}
	m := r.load(a, b)
	m.check(m.context.Mul(&m.result.top, &m.a.top, &m.b.top))
	m.check(m.context.Mul(&m.result.bottom, &m.a.bottom, &m.b.bottom))
	return m.done()
}

// Divide returns a / b, exactly: a third times three is one.
func (r *Register) Divide(a, b Number) (Number, error) {
	if b.Sign() == 0 {
		return Nil, ErrDivisionByZero
	}
	if x, y, ok := align(a, b); ok {
		if quotient, ends := divideNarrow(x, y); ends {
			return quotient, nil
		}
		result := &r.ready().result
		result.top.SetInt64(x * int64(b.Sign()))
		result.bottom.SetInt64(abs(y))
		return Number{wide: result}, nil
	}
	m := r.load(a, b)
	m.crossMultiply()
	m.result.top.Set(&m.x)
	m.result.top.Negative = m.x.Negative != m.y.Negative
	m.result.bottom.Abs(&m.y)
	return m.done()
}

// Remainder returns what is left of a once b has been taken from it as often as it fits. It has the sign of a.
func (r *Register) Remainder(a, b Number) (Number, error) {
	if b.Sign() == 0 {
		return Nil, ErrDivisionByZero
	}
	if x, y, ok := align(a, b); ok {
		return Number{coefficient: x % y, scale: max(a.scale, b.scale)}, nil
	}
	m := r.load(a, b)
	m.crossMultiply()
	top := &m.result.top
	m.truncate(top, &m.x, &m.y)
	m.check(m.context.Mul(top, top, &m.y))
	m.check(m.context.Sub(top, &m.x, top))
	return m.done()
}

// Round rounds to some digits after the point, from 0 to [MaxDigits]. A half goes away from zero.
func (r *Register) Round(n Number, digits int) (Number, error) {
	if n.wide == nil {
		return roundNarrow(n, digits), nil
	}
	if rounded, ok := n.wide.roundShort(digits); ok {
		return rounded, nil
	}
	m := r.load(n, Number{})
	if m.a.isDecimal() && int(-m.a.top.Exponent) <= digits {
		return n, nil
	}
	// The digits are the whole part of (2 * top * 10^digits + bottom) / (2 * bottom), signs aside.
	m.x.Abs(&m.a.top)
	m.x.Exponent += int32(digits)
	m.check(m.context.Add(&m.x, &m.x, &m.x))
	m.check(m.context.Add(&m.x, &m.x, &m.a.bottom))
	m.check(m.context.Add(&m.y, &m.a.bottom, &m.a.bottom))
	m.truncate(&m.result.top, &m.x, &m.y)
	m.result.top.Exponent = int32(-digits)
	m.result.top.Negative = m.a.top.Negative
	m.result.bottom.SetInt64(1)
	return m.done()
}

// roundShort is a shortcut for a fraction of two whole numbers in 64 bits, as most quotients are.
func (f *fraction) roundShort(digits int) (Number, bool) {
	isShort := func(d *apd.Decimal) bool { return d.Exponent == 0 && d.Coeff.BitLen() < 64 }
	if digits > maxScale || !isShort(&f.top) || !isShort(&f.bottom) {
		return Number{}, false
	}
	x, ok := multiply(int64(f.top.Sign())*f.top.Coeff.Int64(), powersOfTen[digits])
	return Number{coefficient: nearest(x, f.bottom.Coeff.Int64()), scale: digits}, ok
}

// Sign returns -1, 0 or +1.
func (n Number) Sign() int {
	if n.wide != nil {
		return n.wide.top.Sign()
	}
	return int(min(max(n.coefficient, -1), 1))
}

// Int returns the number as an int, and whether it is a whole one of at most 18 digits.
func (n Number) Int() (int, bool) {
	unit := powersOfTen[n.scale]
	return int(n.coefficient / unit), n.wide == nil && n.coefficient%unit == 0
}

// Compare returns -1, 0 or +1, as a is below, equal to or above b.
func (r *Register) Compare(a, b Number) int {
	if order, ok := compareNarrow(a, b); ok {
		return order
	}
	m := r.load(a, b)
	m.crossMultiply()
	return m.x.Cmp(&m.y)
}

// Append appends a number's digits, with no exponent and no needless zero. Digits that never end
// give [ErrEndless], unless approximate is set, which cuts them to more than a float64 holds.
func (r *Register) Append(dst []byte, n Number, approximate bool) ([]byte, error) {
	if n.wide == nil {
		return appendNarrow(dst, n), nil
	}
	m := r.load(n, Number{})
	if m.a.isDecimal() {
		m.x.Set(&m.a.top)
	} else {
		// A quotient that ends does so within these digits, since the bottom then divides a power of ten.
		context := m.dividing(max(m.a.top.NumDigits()+3*m.a.bottom.NumDigits(), 36))
		condition, err := context.Quo(&m.x, &m.a.top, &m.a.bottom)
		if err != nil {
			return dst, ErrOverflow
		}
		if condition.Inexact() && !approximate {
			return dst, ErrEndless
		}
	}
	m.x.Reduce(&m.x)
	return m.x.Append(dst, 'f'), nil
}
