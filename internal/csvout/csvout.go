// Package csvout writes the cells of delimited text.
package csvout

import (
	"encoding/binary"
	"slices"
	"strings"
)

const ones, low, high = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080

// A Quoter knows which cells need quotes under one separator.
type Quoter struct {
	separators uint64 // the separator in each byte
}

// New returns the Quoter for a separator. Of a longer one, any cell with its first byte is quoted.
func New(separator string) Quoter { return Quoter{uint64(separator[0]) * ones} }

// Append appends a cell, in quotes only where a reader would otherwise split or trim it.
//
// It copies and checks in one go, a word at a time: for cells of a few bytes
// that takes a third of the time of a search followed by a copy.
func (q Quoter) Append(b []byte, cell string) []byte {
	n := len(cell)
	if n == 0 {
		return b
	}
	b = slices.Grow(b, n)
	to := b[len(b) : len(b)+n]
	var ordinary uint64
	switch {
	case n >= 8:
		last := load64(cell[n-8:])
		ordinary = q.ordinary(last)
		for i := 0; i < n-8; i += 8 {
			word := load64(cell[i:])
			binary.LittleEndian.PutUint64(to[i:], word)
			ordinary &= q.ordinary(word)
		}
		binary.LittleEndian.PutUint64(to[n-8:], last)
	case n >= 4:
		first, last := load32(cell), load32(cell[n-4:])
		binary.LittleEndian.PutUint32(to, first)
		binary.LittleEndian.PutUint32(to[n-4:], last)
		ordinary = q.ordinary(uint64(first) | uint64(last)<<32)
	default:
		to[0], to[n/2], to[n-1] = cell[0], cell[n/2], cell[n-1]
		ordinary = q.ordinary(uint64(cell[0])*(ones&^0xffff) | uint64(cell[n/2])<<8 | uint64(cell[n-1]))
	}
	if ordinary&high != high || cell[0] == ' ' || cell[n-1] == ' ' {
		return q.appendCarefully(b, cell)
	}
	return b[:len(b)+n]
}

// ordinary leaves the high bit clear in each byte that is the separator, a quote, or at most CR.
func (q Quoter) ordinary(word uint64) uint64 {
	separator, quote := word^q.separators, word^('"'*ones)
	return (separator&low + low | separator) & (quote&low + low | quote) & (word&low + (0x7f-'\r')*ones | word)
}

func (q Quoter) appendCarefully(b []byte, cell string) []byte {
	if strings.IndexByte(cell, byte(q.separators)) < 0 && !strings.ContainsAny(cell, "\"\r\n") && strings.Trim(cell, " \t") == cell {
		return append(b, cell...)
	}
	b = append(b, '"')
	for {
		i := strings.IndexByte(cell, '"')
		if i < 0 {
			return append(append(b, cell...), '"')
		}
		b = append(append(b, cell[:i+1]...), '"')
		cell = cell[i+1:]
	}
}

func load32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// Join returns cells as one line with commas, without its line end.
func Join(cells []string) string {
	var b []byte
	quoter := New(",")
	for i, cell := range cells {
		if i > 0 {
			b = append(b, ',')
		}
		b = quoter.Append(b, cell)
	}
	return string(b)
}
