package etl

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A Value is a typed cell, held as text in the one plain form that its [Type]
// has. So two values of a column are equal exactly when == says so, and a Value
// can be a map's key. It never changes, and may be kept.
type Value string

const (
	// Null is an empty cell.
	Null Value = ""
	// Keep stands for "leave what is stored". In a new row, that is the column's default.
	// No text is mistaken for it, since a cell with a NUL is rejected.
	Keep Value = "\x00"

	// EmptyText is a text of no characters, which a NOT NULL column takes. It comes
	// only from [Column.IfEmpty], and from tables that have stored it.
	EmptyText Value = "\x00\x00"

	// faulty marks, in a row that is to be rejected, a cell that needs no further checks.
	faulty Value = "\x00!"
)

// IsSet reports whether the value is none of [Null], [Keep] and [EmptyText].
func (v Value) IsSet() bool { return v != "" && v[0] != 0 }

// isMark reports whether the value is one of those that start with a NUL, and so has no text to work on.
func (v Value) isMark() bool { return v != "" && v[0] == 0 }

// Text returns the value's plain form, or "" if it is not set.
func (v Value) Text() string {
	if !v.IsSet() {
		return ""
	}
	return string(v)
}

// Int returns the value of an [Integer] column, or 0 if it is not set.
func (v Value) Int() int64 {
	n, _ := strconv.ParseInt(string(v), 10, 64)
	return n
}

// Float returns the value of a [Float], [Decimal] or [Integer] column, or 0 if it is not set.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(string(v), 64)
	return f
}

// Bool returns the value of a [Boolean] column, or false if it is not set.
func (v Value) Bool() bool { return v == "true" }

// Time returns the value of a [Date] or [DateTime] column in UTC, or the zero time if it is not set.
func (v Value) Time() time.Time { return plain.Time(string(v)) }

// A Type is the kind of values that a column holds. The zero Type means that of
// the existing table's column, or else [String].
type Type string

// The types, each with its plain form.
const (
	String   Type = "string"   // any UTF-8 text without a NUL
	Integer  Type = "integer"  // 64 bits: -7
	Decimal  Type = "decimal"  // exact, with no exponent or trailing zero: 0.5
	Float    Type = "float"    // finite, in the fewest digits that read back the same: 0.1, 1e+21
	Boolean  Type = "boolean"  // true, false
	Date     Type = "date"     // 2024-03-15
	DateTime Type = "datetime" // in UTC: 2024-03-15 14:30:00, or with six digits of fraction
)

// Types lists every type.
func Types() []Type { return []Type{String, Integer, Decimal, Float, Boolean, Date, DateTime} }

// maxDigits bounds decimals where no column does. It is the most that PostgreSQL lets a column declare.
const maxDigits = 1000

// Parse reads text as a load would. A time with no offset is local to zone, or to UTC if zone is nil.
func (t Type) Parse(text string, zone *time.Location) (Value, error) {
	convert := t.converter(2*maxDigits, maxDigits, cmp.Or(zone, time.UTC))
	if text == "" || convert == nil {
		return Value(text), nil
	}
	s, err := convert(text, new(arena.Arena))
	return Value(s), err
}

// Compare orders two set values of the type: it returns -1, 0 or +1.
func (t Type) Compare(a, b Value) int {
	switch t {
	case Integer, Decimal:
		return plain.CompareNumbers(string(a), string(b))
	case Float:
		// Without an exponent, the shortest digits are in the order of the floats, and need no parsing.
		if strings.IndexByte(string(a), 'e') < 0 && strings.IndexByte(string(b), 'e') < 0 {
			return plain.CompareNumbers(string(a), string(b))
		}
		return cmp.Compare(a.Float(), b.Float())
	default:
		return strings.Compare(string(a), string(b))
	}
}

// A converter returns the plain form of text that is not empty. It belongs to one goroutine.
type converter = func(string, *arena.Arena) (string, error)

// converter returns nil for text, which needs none.
func (t Type) converter(precision, scale int, zone *time.Location) converter {
	switch t {
	case "", String:
		return nil
	case Integer:
		return plain.Integer
	case Decimal:
		return plain.Decimal(precision, scale)
	case Float:
		return plain.Float
	case Boolean:
		return plain.Boolean
	case Date:
		return plain.Date
	case DateTime:
		return plain.DateTime(zone)
	}
	return func(string, *arena.Arena) (string, error) { return "", fmt.Errorf("no such type: %q", t) }
}
