package sqliteconn

import (
	"database/sql/driver"
	"encoding/binary"
	"math"
	"time"

	lib "modernc.org/sqlite/lib"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// A Value is the payload of a cell: its [Kind], and then a number in eight bytes, or its text.
type Value []byte

// A Kind is a storage class other than NULL.
type Kind byte

// The kinds.
const (
	Int   Kind = lib.SQLITE_INTEGER
	Float Kind = lib.SQLITE_FLOAT
	Text  Kind = lib.SQLITE_TEXT
	Blob  Kind = lib.SQLITE_BLOB
)

const numberSize = 1 + 8

// KeepSQL is the value that a [cell.Keep] is bound as. No other is, since none has a NUL.
const KeepSQL = "x'00'"

// AppendInt appends a value.
func AppendInt(b []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(append(b, byte(Int)), uint64(n))
}

// AppendFloat appends a value.
func AppendFloat(b []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(append(b, byte(Float)), math.Float64bits(f))
}

// AppendBytes appends a value of [Text] or [Blob].
func AppendBytes[T ~string | ~[]byte](b []byte, kind Kind, content T) []byte {
	return append(append(b, byte(kind)), content...)
}

// AppendCell appends a value of database/sql as a whole cell.
func AppendCell(b []byte, value driver.Value) []byte {
	switch v := value.(type) {
	case int64:
		return AppendInt(cell.AppendHeader(b, numberSize), v)
	case float64:
		return AppendFloat(cell.AppendHeader(b, numberSize), v)
	case string:
		return AppendBytes(cell.AppendHeader(b, 1+len(v)), Text, v)
	case []byte:
		return AppendBytes(cell.AppendHeader(b, 1+len(v)), Blob, v)
	case time.Time:
		return AppendCell(b, string(plain.AppendTime(nil, v.UTC())))
	case bool:
		if v {
			return AppendCell(b, int64(1))
		}
		return AppendCell(b, int64(0))
	}
	return append(b, cell.Null...)
}

// driverValue is the reverse of [AppendCell].
func driverValue(c cell.Cell) driver.Value {
	switch v := Value(c.Payload()); {
	case c.IsKeep():
		return []byte{0}
	case v == nil:
		return nil
	case v.Kind() == Int:
		return v.Int()
	case v.Kind() == Float:
		return v.Float()
	case v.Kind() == Text:
		return string(v.Bytes())
	default:
		return append([]byte{}, v.Bytes()...)
	}
}

// Kind returns the value's kind.
func (v Value) Kind() Kind { return Kind(v[0]) }

// Int returns an [Int].
func (v Value) Int() int64 { return int64(binary.LittleEndian.Uint64(v[1:])) }

// Float returns a [Float].
func (v Value) Float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(v[1:])) }

// Bytes returns a [Text] or a [Blob].
func (v Value) Bytes() []byte { return v[1:] }
