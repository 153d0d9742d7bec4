// Package csvout writes the cells of delimited text.
package csvout

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/swar"
)

// A Quoter knows which cells need quotes under one separator.
type Quoter struct {
	separators uint64 // the separator in each byte
}

// New returns the Quoter for a separator. Of a longer one, any cell with its first byte is quoted.
func New(separator string) Quoter { return Quoter{uint64(separator[0]) * swar.Ones} }

// Append appends a cell, in quotes only where a reader would otherwise split or trim it.
//
// It copies and checks in one go, a word at a time, since most cells are too
// short to repay the calls of a search and a copy.
func (q Quoter) Append(b []byte, cell string) []byte {
	n := len(cell)
	if n == 0 {
		return b
	}
	b = slices.Grow(b, n)
	to := b[len(b) : len(b)+n]
	var ordinary uint64
	switch {
	case n > 16:
		last := swar.Load(cell, n-8)
		ordinary = q.ordinary(last)
		for i := 0; i < n-8; i += 8 {
			word := swar.Load(cell, i)
			binary.LittleEndian.PutUint64(to[i:i+8], word)
			ordinary &= q.ordinary(word)
		}
		binary.LittleEndian.PutUint64(to[n-8:], last)
	case n >= 4:
		d := swar.Stride(n)
		w0, w1, w2, w3 := swar.Load4(cell, 0), swar.Load4(cell, d), swar.Load4(cell, n-4-d), swar.Load4(cell, n-4)
		binary.LittleEndian.PutUint32(to, uint32(w0))
		binary.LittleEndian.PutUint32(to[d:d+4], uint32(w1))
		binary.LittleEndian.PutUint32(to[n-4-d:n-d], uint32(w2))
		binary.LittleEndian.PutUint32(to[n-4:], uint32(w3))
		ordinary = q.ordinary(w0|w1<<32) & q.ordinary(w2|w3<<32)
	default:
		to[0], to[n/2], to[n-1] = cell[0], cell[n/2], cell[n-1]
		ordinary = q.ordinary(uint64(cell[0])*(swar.Ones&^0xffff) | uint64(cell[n/2])<<8 | uint64(cell[n-1]))
	}
	if ordinary&swar.High != swar.High || cell[0] == ' ' || cell[n-1] == ' ' {
		return q.appendCarefully(b, cell)
	}
	return b[:len(b)+n]
}

// ordinary leaves the high bit clear in each byte that is the separator, a quote, or at most CR.
func (q Quoter) ordinary(word uint64) uint64 {
	return swar.Above(word^q.separators, 0) & swar.Above(word^('"'*swar.Ones), 0) & swar.Above(word, '\r')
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
