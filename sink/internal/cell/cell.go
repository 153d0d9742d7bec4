// Package cell frames values for a database. The frame is that of PostgreSQL's binary COPY,
// so that rows go there as they are. What is inside a frame is up to each dialect.
package cell

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// A Cell is a length in four bytes, and then a payload of that length.
type Cell []byte

// Header is the size of a cell's length.
const Header = 4

const keepLength = math.MaxUint32 - 1

var (
	// Null is SQL's NULL.
	Null = Cell{0xff, 0xff, 0xff, 0xff}
	// Keep stands for the stored value, or in a new row for the default. It is never sent.
	Keep = Cell{0xff, 0xff, 0xff, 0xfe}
)

// IsSet reports whether the cell is neither [Null] nor [Keep].
func (c Cell) IsSet() bool { return c[0] != 0xff }

// IsKeep reports whether the cell is [Keep].
func (c Cell) IsKeep() bool { return binary.BigEndian.Uint32(c) == keepLength }

// Payload returns what is inside the frame, or nil if the cell is not set.
func (c Cell) Payload() []byte {
	if !c.IsSet() {
		return nil
	}
	return c[Header:]
}

// Append appends a cell. A nil payload makes [Null].
func Append(b, payload []byte) []byte {
	if payload == nil {
		return append(b, Null...)
	}
	return append(AppendHeader(b, len(payload)), payload...)
}

// AppendHeader starts a cell, whose payload of so many bytes the caller then appends.
func AppendHeader(b []byte, size int) []byte { return binary.BigEndian.AppendUint32(b, uint32(size)) }

// Length returns how many bytes the first cells of b take.
func Length(b []byte, cells int) (n int) {
	for range cells {
		if size := binary.BigEndian.Uint32(b[n:]); size < keepLength {
			n += int(size)
		}
		n += Header
	}
	return n
}

// Split appends the first cells of b to a list.
func Split(list []Cell, b []byte, cells int) []Cell {
	for range cells {
		n := Length(b, 1)
		list = append(list, b[:n:n])
		b = b[n:]
	}
	return list
}

// Equal reports whether two lists have the same cells.
func Equal(a, b []Cell) bool {
	return slices.EqualFunc(a, b, func(a, b Cell) bool { return bytes.Equal(a, b) })
}

// Join appends cells to b, one after the other.
func Join(b []byte, cells []Cell) []byte {
	for _, c := range cells {
		b = append(b, c...)
	}
	return b
}
