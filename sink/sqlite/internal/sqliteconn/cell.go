package sqliteconn

import (
	"encoding/binary"
	"math"

	lib "modernc.org/sqlite/lib"
)

// A Cell is one of SQLite's values in bytes: its [Kind], and then a number, or
// a length and as many bytes. A row is its cells, one after the other.
type Cell []byte

// A Kind is a storage class.
type Kind byte

// The kinds.
const (
	Int   Kind = lib.SQLITE_INTEGER
	Float Kind = lib.SQLITE_FLOAT
	Text  Kind = lib.SQLITE_TEXT
	Blob  Kind = lib.SQLITE_BLOB
	Null  Kind = lib.SQLITE_NULL
)

const (
	numberSize = 1 + 8
	textHeader = 1 + 4
)

// AppendInt appends a cell.
func AppendInt(b []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(append(b, byte(Int)), uint64(n))
}

// AppendFloat appends a cell.
func AppendFloat(b []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(append(b, byte(Float)), math.Float64bits(f))
}

// AppendBytes appends a cell of [Text] or [Blob].
func AppendBytes(b []byte, kind Kind, s string) []byte {
	return append(binary.LittleEndian.AppendUint32(append(b, byte(kind)), uint32(len(s))), s...)
}

// Length returns how many bytes the first cells of a row take.
func Length(row []byte, cells int) (n int) {
	for range cells {
		switch Kind(row[n]) {
		case Null:
			n++
		case Int, Float:
			n += numberSize
		default:
			n += textHeader + int(binary.LittleEndian.Uint32(row[n+1:]))
		}
	}
	return n
}

// Cut returns a row's first cell, and the others.
func Cut(row []byte) (first Cell, rest []byte) {
	n := Length(row, 1)
	return row[:n], row[n:]
}

// Kind returns the cell's kind.
func (c Cell) Kind() Kind { return Kind(c[0]) }

// Int returns the value of an [Int].
func (c Cell) Int() int64 { return int64(binary.LittleEndian.Uint64(c[1:])) }

// Float returns the value of a [Float].
func (c Cell) Float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(c[1:])) }

// Bytes returns the value of a [Text] or a [Blob].
func (c Cell) Bytes() []byte { return c[textHeader:] }
