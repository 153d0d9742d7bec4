package delimited

import (
	"slices"

	"github.com/flatfeed/flatfeed/internal/swar"
)

// mark returns a bit for each byte of text, set where a cell may end: at the
// first byte of the separator, and at the control characters up to CR. The bit
// after the last byte is set too, and eight bytes can be read at any bit.
//
// Finding these in one pass without branches spares a search for the end of
// each cell, whose length no processor can predict.
func mark(marks []byte, text string, separator byte) []byte {
	words := len(text) / 32 * 4
	marks = slices.Grow(marks[:0], words+16)[:words+16]
	separators := uint64(separator) * swar.Ones
	bits := func(word uint64) byte {
		ends := ^(swar.Above(word^separators, 0) & swar.Above(word, '\r')) & swar.High
		return byte(ends * 0x0002040810204081 >> 56)
	}
	rest := marks
	for ; len(text) >= 32 && len(rest) >= 4; text, rest = text[32:], rest[4:] {
		rest[0], rest[1], rest[2], rest[3] = bits(swar.Load(text, 0)), bits(swar.Load(text, 8)), bits(swar.Load(text, 16)), bits(swar.Load(text, 24))
	}
	// The last few bytes are all marked: a mark is only ever a place to look.
	for i := range rest {
		rest[i] = 0xff
	}
	return marks
}
