package plain

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/reject"
)

// MaxDigits is the most digits that a number may have on either side of its point.
// It is the most that PostgreSQL lets a column declare.
const MaxDigits = 1000

// ErrNotPlain says that a text is not in the plain spelling that a function reads.
var ErrNotPlain = errors.New("not in plain form")

// ErrTooManyDigits is for a number past [MaxDigits].
var ErrTooManyDigits = &reject.Violation{Rule: "number_range", Message: "expected a number with at most 1000 digits on either side of the point"}

// AppendShifted appends the plain form of a number times ten to the power of places.
func AppendShifted(dst []byte, s string, places int) ([]byte, error) {
	var n number
	if !n.scan(s) {
		return dst, ErrNotPlain
	}
	n.exponent += places
	if before, after := n.size(); before > MaxDigits || after > MaxDigits {
		return dst, ErrTooManyDigits
	}
	return n.append(dst), nil
}

// Round rounds a decimal in plain form to some digits after the point, in
// place. A half goes away from zero. The result is in plain form.
func Round(b []byte, digits int) []byte {
	point := bytes.IndexByte(b, '.')
	end := point + 1 + digits
	if point < 0 || end >= len(b) {
		return b
	}
	up := b[end] >= '5'
	b = b[:end]
	if up {
		b = increment(b)
	}
	b = bytes.TrimSuffix(bytes.TrimRight(b, "0"), []byte("."))
	if string(b) == "-0" {
		return append(b[:0], '0')
	}
	return b
}

// increment adds one to a number's last digit, away from zero.
func increment(b []byte) []byte {
	i := len(b) - 1
	for ; i >= 0 && b[i] != '-'; i-- {
		switch b[i] {
		case '.':
		case '9':
			b[i] = '0'
		default:
			b[i]++
			return b
		}
	}
	return slices.Insert(b, i+1, '1')
}

// AppendRoundedTime appends a plain date or time with its seconds rounded as [Round] does. Its offset stays.
func AppendRoundedTime(dst []byte, s string, digits int) ([]byte, error) {
	if err := CheckTime(s); err != nil {
		return dst, err
	}
	if len(s) <= secondLen || s[secondLen] != '.' {
		return append(dst, s...), nil
	}
	end := digitsEnd(s, secondLen+1)
	var room [16]byte
	fraction := Round(append(append(room[:0], '0'), s[secondLen:end]...), digits)
	if fraction[0] == '0' {
		dst = append(dst, s[:secondLen]...)
		dst = append(dst, fraction[1:]...)
		return append(dst, s[end:]...), nil
	}
	next := Time(s[:secondLen]).Add(time.Second)
	if next.Year() > 9999 {
		return dst, ErrYear
	}
	return append(AppendTime(dst, next), s[end:]...), nil
}
