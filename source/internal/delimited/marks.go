package delimited

import (
	"slices"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// mark returns a bit for each byte of text, set where a cell may end: at the
// first byte of the separator, and at the control characters up to CR. A mark
// is only a place to look: some other bytes get one too, as do all past the last
// whole 32 bytes, so that eight bytes can be read at any bit.
//
// Finding these in one pass without branches spares a search for the end of
// each cell, whose length no processor can predict.
func mark(marks []byte, text string, separator byte) []byte {
	words := len(text) / 32 * 4
	marks = slices.Grow(marks[:0], words+16)[:words+16]
	keep := ^uint64(0)
	if separator >= utf8.RuneSelf {
		keep &^= swar.High // so that the separator is ASCII, as the test below needs
	}
	markWords(marks, text, keep, keep&(uint64(separator)*swar.Ones), swar.Ones, ('\r'+1)*swar.Ones, swar.High, 0x0002040810204081)
	for i := words; i < len(marks); i++ {
		marks[i] = 0xff
	}
	return marks
}

// markWords takes its constants as arguments, which keeps them in registers.
//
//go:noinline
func markWords(marks []byte, text string, keep, separators, ones, controls, high, gather uint64) {
	markWord := func(word uint64) byte {
		word &= keep
		return byte((((word ^ separators) - ones) | (word - controls)) &^ word & high * gather >> 56)
	}
	for len(marks) >= 4 && len(text) >= 32 {
		marks[0] = markWord(swar.Load(text, 0))
		marks[1] = markWord(swar.Load(text, 8))
		marks[2] = markWord(swar.Load(text, 16))
		marks[3] = markWord(swar.Load(text, 24))
		marks = marks[4:]
		text = text[32:]
	}
}
