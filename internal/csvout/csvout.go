// Package csvout writes the cells of delimited text.
package csvout

import "strings"

// A Quoter knows which cells need quotes under one separator.
type Quoter struct {
	special [256]bool
}

// New returns the Quoter for a separator. Of a longer one, any cell with its first byte is quoted.
func New(separator string) *Quoter {
	q := new(Quoter)
	for _, c := range [...]byte{'"', '\r', '\n', separator[0]} {
		q.special[c] = true
	}
	return q
}

// Append appends a cell, in quotes only where a reader would otherwise split or trim it.
func (q *Quoter) Append(b []byte, cell string) []byte {
	if !q.needsQuotes(cell) {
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

func (q *Quoter) needsQuotes(cell string) bool {
	for _, c := range []byte(cell) {
		if q.special[c] {
			return true
		}
	}
	return cell != "" && (isSpace(cell[0]) || isSpace(cell[len(cell)-1]))
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }
