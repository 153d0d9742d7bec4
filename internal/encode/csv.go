package encode

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// A CSVStyle is how cells are written.
type CSVStyle struct {
	Separator string
	// Blank, if set, is a cell to write as an empty one. It must have a control character.
	Blank string
}

// AppendCSV appends each cell and a separator. A cell is in quotes only where a
// reader would otherwise split or trim it.
func AppendCSV[S ~string](b []byte, style *CSVStyle, cells []S) []byte {
	if len(style.Separator) > 1 || style.Separator[0] >= utf8.RuneSelf {
		for _, cell := range cells {
			b = style.appendCarefully(b, string(cell))
		}
		return b
	}
	for len(cells) > 0 {
		var done int
		b, done = appendPlain(b, style.Separator[0], cells)
		if cells = cells[done:]; len(cells) > 0 {
			b = style.appendCarefully(b, string(cells[0]))
			cells = cells[1:]
		}
	}
	return b
}

// appendPlain stops at a cell that may need quotes, or for which b has no room.
//
// Most cells are too short to repay the calls of a search and a copy, so it does
// both at once, a word at a time, with one bounds check a cell.
func appendPlain[S ~string](b []byte, separator byte, cells []S) (_ []byte, done int) {
	separators := uint64(separator) * swar.Ones
	// Some byte's top bit is set if one of them is the separator, a quote or a control character.
	// Flipping a bit puts the quote in the place of the space, right after the control characters.
	special := func(word uint64) uint64 {
		return (((word ^ separators) - swar.Ones) | ((word ^ 2*swar.Ones) - (' '+1)*swar.Ones)) &^ word
	}
	end := len(b)
	b = b[:cap(b)]
	for i, cell := range cells {
		n := len(cell)
		if n >= len(b)-end {
			return b[:end], i
		}
		from := unsafe.Pointer(unsafe.StringData(string(cell)))
		to := unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), end)
		var found uint64
		if n > 0 {
			found = uint64(mayEdgeSpace[*(*byte)(from)] | mayEdgeSpace[*(*byte)(unsafe.Add(from, n-1))])
		}
		switch {
		case n > 16:
			found |= special(move8(to, from, n-8))
			for i := 0; i < n-8; i += 8 {
				found |= special(move8(to, from, i))
			}
		case n >= 4:
			d := swar.Stride(n)
			found |= special(move4(to, from, 0) | move4(to, from, d)<<32)
			found |= special(move4(to, from, n-4-d) | move4(to, from, n-4)<<32)
		case n > 0:
			found |= special(move1(to, from, 0) | move1(to, from, n>>1)<<8 | move1(to, from, n-1)<<16 | 0xff*swar.Ones&^0xffffff)
		}
		if found&swar.High != 0 {
			return b[:end], i
		}
		*(*byte)(unsafe.Add(to, n)) = separator
		end += n + 1
	}
	return b[:end], len(cells)
}

// Each move copies so many bytes at an offset, and returns them.

func move8(to, from unsafe.Pointer, i int) uint64 {
	word := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(from, i))[:])
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(to, i))[:], word)
	return word
}

func move4(to, from unsafe.Pointer, i int) uint64 {
	word := binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(from, i))[:])
	binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(to, i))[:], word)
	return uint64(word)
}

func move1(to, from unsafe.Pointer, i int) uint64 {
	c := *(*byte)(unsafe.Add(from, i))
	*(*byte)(unsafe.Add(to, i)) = c
	return uint64(c)
}

// appendCarefully quotes a cell that has as much as the first byte of a longer separator.
func (s *CSVStyle) appendCarefully(b []byte, cell string) []byte {
	has := func(c byte) bool { return strings.IndexByte(cell, c) >= 0 }
	switch {
	case cell == s.Blank || cell == "":
	case has(s.Separator[0]) || has('"') || has('\n') || has('\r') || len(strings.Trim(cell, spaces)) < len(cell):
		b = append(b, '"')
		for i := strings.IndexByte(cell, '"'); i >= 0; i = strings.IndexByte(cell, '"') {
			b = append(append(b, cell[:i+1]...), '"')
			cell = cell[i+1:]
		}
		b = append(append(b, cell...), '"')
	default:
		b = append(b, cell...)
	}
	return append(b, s.Separator...)
}

// spaces are what a reader drops around a cell that has no quotes.
const spaces = " \t\u00a0\u2007\u202f"

// mayEdgeSpace marks the bytes with which one of the spaces starts or ends.
var mayEdgeSpace = [256]byte{' ': 0x80, 0xc2: 0x80, 0xa0: 0x80, 0xe2: 0x80, 0x87: 0x80, 0xaf: 0x80}

// JoinCSV returns cells as one line with commas, without its line end.
func JoinCSV(cells []string) string {
	return strings.TrimSuffix(string(AppendCSV(nil, &CSVStyle{Separator: ","}, cells)), ",")
}
