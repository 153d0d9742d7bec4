package delimited

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// mark returns a bit for each byte of text, set where a cell may end: at the
// first byte of the separator, and at the control characters up to CR. A mark
// is only a place to look: some other bytes get one too, as do the last
// 64 at most, so that eight bytes can be read at any bit.
//
// Finding these in one pass without branches spares a search for the end of
// each cell, whose length no processor can predict.
func mark(marks []byte, text string, separator byte) []byte {
	words := max(len(text)-1, 0) / 64 * 8
	marks = slices.Grow(marks[:0], words+16)[:words+16]
	ascii := separator
	if separator >= utf8.RuneSelf {
		ascii = '\n'
	}
	markWords(marks, text, uint64(ascii)*swar.Ones, swar.Ones, ('\r'+1)*swar.Ones, swar.High, 0x0002040810204081)
	for i := words; i < len(marks); i++ {
		marks[i] = 0xff
	}
	if ascii != separator {
		markEach(marks, text, separator)
	}
	return marks
}

// markWords finds only ASCII bytes. It takes its constants as arguments, which keeps them in registers.
//
//go:noinline
func markWords(marks []byte, text string, separators, ones, controls, high, gather uint64) {
	markWord := func(word uint64) byte {
		return byte((((word ^ separators) - ones) | (word - controls)) &^ word & high * gather >> 56)
	}
	for len(marks) > 8 && len(text) > 64 {
		marks[0] = markWord(swar.Load(text, 0))
		marks[1] = markWord(swar.Load(text, 8))
		marks[2] = markWord(swar.Load(text, 16))
		marks[3] = markWord(swar.Load(text, 24))
		marks[4] = markWord(swar.Load(text, 32))
		marks[5] = markWord(swar.Load(text, 40))
		marks[6] = markWord(swar.Load(text, 48))
		marks[7] = markWord(swar.Load(text, 56))
		marks = marks[8:]
		text = text[64:]
	}
}

func markEach(marks []byte, text string, c byte) {
	for pos := 0; ; pos++ {
		i := strings.IndexByte(text[pos:], c)
		if i < 0 {
			return
		}
		pos += i
		marks[pos/8] |= 1 << (pos % 8)
	}
}
