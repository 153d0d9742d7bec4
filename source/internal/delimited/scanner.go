package delimited

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// A kind is what the scanner found where a row was to start.
type kind uint8

const (
	whole      kind = iota // a row, with any number of fields
	broken                 // a line with a quote that does not close as it should
	strayQuote             // under Strict, a line with a quote inside an unquoted cell
	tooLong                // a line past the limit
	unfinished             // a row that the rest of the file is needed for
)

// A scanner splits text into rows. The cutter uses it too, so that the two cannot disagree.
type scanner struct {
	*dialect
	text string
	// final says that no row goes on past the text.
	final bool
	marks []byte
	arena arena.Arena

	// pos is where the next row starts. The last one ran from start to end, without its line end.
	pos, start, end int
	fields, breaks  int
	// spilled says that a field for which there was no cell was not empty.
	spilled bool
	// mayBreak says that the row has a quoted cell or an escape, and so perhaps a line break.
	mayBreak bool
}

func (s *scanner) reset(d *dialect, text string, final bool) {
	s.dialect = d
	s.text = text
	s.final = final
	s.pos = 0
	s.marks = mark(s.marks, text, d.Separator[0])
}

// next reads a row into as many cells as there are. A row that is not whole is
// only its first line, so that a stray quote swallows none of its neighbours.
func (s *scanner) next(cells []string) kind {
	s.start = s.pos
	s.breaks = 0
	s.spilled = false
	s.mayBreak = false
	found := s.cells(cells)
	if found == unfinished && len(s.text)-s.start <= s.MaxLine+1 {
		return unfinished
	}
	if found == whole && s.end-s.start <= s.MaxLine {
		if s.mayBreak {
			s.breaks = lines.Count(s.text[s.start:s.end])
		}
		if s.breaks == 0 || (s.fields >= s.width && !s.mergesRows()) {
			return whole
		}
	}
	end, next := lines.First(s.text[s.start:])
	switch {
	case end > s.MaxLine:
		return tooLong
	case s.start+next == len(s.text) && !s.final:
		return unfinished
	}
	s.end = s.start + end
	s.pos = s.start + next
	s.breaks = 0
	if found == strayQuote {
		return strayQuote
	}
	return broken
}

// mergesRows reports whether the row just read is more likely rows of their own, joined by two stray quotes:
// each of its lines has the header's number of fields, and they are three or more, or tabs separate them.
func (s *scanner) mergesRows() bool {
	if s.width < 2 || s.trustsQuotes || (s.breaks < 2 && s.Separator != "\t") {
		return false
	}
	for text := s.text[s.start:s.end]; text != ""; {
		end, next := lines.First(text)
		escaped := end > 0 && s.Escape != 0 && text[end-1] == s.Escape
		if escaped || strings.Count(text[:end], s.Separator)+1 != s.fields {
			return false
		}
		text = text[next:]
	}
	return s.fields <= s.width+s.extra
}

// cells reads the cells of a row.
func (s *scanner) cells(cells []string) kind {
	pos := s.pos
	for n := 0; ; n++ {
		if s.simple && pos > 0 && n < len(cells) {
			var ended bool
			n, pos, ended = s.plainCells(cells, n, pos)
			if ended {
				s.fields = n
				return s.endRow(pos - 1)
			}
		}
		var cell string
		var found kind
		if pos < len(s.text) && s.class[s.text[pos]]&special != 0 {
			cell, pos, found = s.specialCell(pos, n)
		} else {
			cell, pos, found = s.unquoted(pos)
		}
		if found != whole {
			return found
		}
		if n < len(cells) {
			cells[n] = cell
		} else if cell != "" {
			s.spilled = true
		}
		if pos == len(s.text) || s.text[pos] != s.Separator[0] {
			s.fields = n + 1
			return s.endRow(pos)
		}
		pos += len(s.Separator)
	}
}

// plainCells takes the cells from the nth on for as long as a separator or a line's end ends each, with no special
// byte at either end. That is most cells, and this loop has the registers to itself.
// It returns the next cell and its position, which must not be 0, and whether the line has ended.
func (s *scanner) plainCells(cells []string, n, pos int) (int, int, bool) {
	text := s.text
	class := &s.class
	for {
		// Each window serves several cells: to load one for each would make it wait for the one before.
		base := pos
		window := binary.LittleEndian.Uint64(s.marks[base>>3:]) >> (base & 7)
		for ; window != 0; window &= window - 1 {
			end := base + bits.TrailingZeros64(window)
			if uint(n) >= uint(len(cells)) || uint(end) >= uint(len(text)) {
				return n, pos, false
			}
			after := class[text[end]]
			if after&ends == 0 || (class[text[pos]]|class[text[end-1]])&special != 0 {
				return n, pos, false
			}
			cells[n] = text[pos:end]
			n++
			pos = end + 1
			if after&endsLine != 0 {
				return n, pos, true
			}
		}
		if pos == base {
			return n, pos, false
		}
	}
}

// endRow takes the line end at pos.
func (s *scanner) endRow(pos int) kind {
	s.end = pos
	rest := s.text[pos:]
	switch {
	case !s.final && (rest == "" || rest == "\r"):
		return unfinished
	case strings.HasPrefix(rest, "\r\n"):
		pos += 2
	case rest != "":
		pos++
	}
	s.pos = pos
	return whole
}

// isBlank reports whether the whole row just read into cells is no row at all. A lone "" is
// how a file of one column spells an empty cell; "","" is how some programs write a blank line.
func (s *scanner) isBlank(cells []string) bool {
	if len(cells) > 0 && cells[0] != "" && s.class[cells[0][0]]&(blank|special) == 0 {
		return false
	}
	if s.TrimBlank(s.text[s.start:s.end]) == "" {
		return true
	}
	for _, cell := range cells[:min(len(cells), s.fields)] {
		if cell != "" {
			return false
		}
	}
	return !s.spilled && (s.fields > 1 || s.width > 1)
}
