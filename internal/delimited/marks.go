package delimited

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// mark returns a bit for each byte of text, set where a cell may end: at the
// first byte of the separator, and at the control characters up to CR. The bit
// after the last byte is set too, and eight bytes can be read at any bit.
//
// Finding these in one pass without branches, eight bytes at a time, is about
// twice as fast as looking for the end of each cell, which no processor can predict.
func mark(marks []byte, text string, separator byte) []byte {
	const ones, low, high = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	words := len(text) / 8
	marks = slices.Grow(marks[:0], words+16)[:words+16]
	bytes := unsafe.Slice(unsafe.StringData(text), len(text))
	separators := uint64(separator) * ones
	for i := range marks[:words] {
		word := binary.LittleEndian.Uint64(bytes[i*8 : i*8+8])
		other := word ^ separators
		// A byte's high bit is left clear if it is the separator, or else at most CR.
		neither := (other&low + low | other) & (word&low + (0x7f-'\r')*ones | word)
		marks[i] = byte((^neither & high) * 0x0002040810204081 >> 56)
	}
	// The last few bytes are all marked: a mark is only ever a place to look.
	for i := words; i < len(marks); i++ {
		marks[i] = 0xff
	}
	return marks
}
