package dialplan

import _ "embed" // The automata are static data, so that they cost nothing at start-up.

// automata has the plans' regular expressions, worked out in advance. A state is
// eleven little-endian moves: one for each digit, then one for the end of the number.
//
//go:embed automata.bin
var automata string

// A move is the next state, or else a verdict: noMatch, or matched with three
// places of five bits. They are the end of the match, and the start and end of
// the expression's last group, which are equal if it took no part.
type move uint16

const (
	noMatch move = 0
	matched move = 1 << 15

	endOfNumber = 10
)

// run matches at the start of some ASCII digits.
func (m move) run(digits []byte) move {
	for i := 0; m != noMatch && m < matched; i++ {
		symbol := endOfNumber
		if i < len(digits) {
			symbol = int(digits[i] - '0')
		}
		at := 2 * (int(m)*(endOfNumber+1) + symbol)
		next := automata[at : at+2]
		m = move(next[0]) | move(next[1])<<8
	}
	return m
}

func (m move) end() int              { return int(m >> 10 & 31) }
func (m move) group() (from, to int) { return int(m >> 5 & 31), int(m & 31) }
