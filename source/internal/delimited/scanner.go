package delimited

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/flatfeed/flatfeed/internal/text/arena"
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
	found, quoted := s.cells(cells)
	if found == unfinished && len(s.text)-s.start <= s.MaxLine+1 {
		return unfinished
	}
	if found == whole && s.end-s.start <= s.MaxLine {
		if quoted {
			s.breaks = countBreaks(s.text[s.start:s.end])
		}
		if s.breaks == 0 || s.fields >= s.width {
			return whole
		}
	}
	end, next := firstLine(s.text[s.start:])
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

// cells is the loop that every byte of a file goes through.
func (s *scanner) cells(cells []string) (found kind, quoted bool) {
	text := s.text
	marks := s.marks
	class := &s.class
	pos := s.pos
	separator := s.Separator[0]
	separatorLen := len(s.Separator)
	picky := s.Strict || s.Escape != 0
	for n := 0; ; n++ {
		if separatorLen == 1 && !picky && pos > 0 && n < len(cells) {
			n, pos = s.bare(cells, n, pos)
		}
		var cell string
		if pos < len(text) && class[text[pos]]&(trimmed|opens) != 0 {
			if pos = s.skipSpaces(pos); pos < len(text) && class[text[pos]]&opens != 0 {
				if cell, pos, found = s.quoted(pos+1, n); found != whole {
					return found, true
				}
				quoted = true
				goto store
			}
		}
		{
			start := pos
			for {
				window := binary.LittleEndian.Uint64(marks[pos>>3:]) >> (pos & 7)
				if window == 0 {
					pos += 56
					continue
				}
				pos += bits.TrailingZeros64(window)
				if pos >= len(text) || class[text[pos]]&ends != 0 || (separatorLen > 1 && strings.HasPrefix(text[pos:], s.Separator)) {
					break
				}
				pos++
			}
			cell = text[start:pos]
			if picky {
				if cell, pos, found = s.picky(start, pos); found != whole {
					return found, quoted
				}
			}
			for cell != "" && class[cell[len(cell)-1]]&trimmed != 0 {
				cell = cell[:len(cell)-1]
			}
		}
	store:
		if n < len(cells) {
			cells[n] = cell
		} else if cell != "" {
			s.spilled = true
		}
		if pos == len(text) || text[pos] != separator {
			s.fields = n + 1
			return s.endRow(pos), quoted
		}
		pos += separatorLen
	}
}

// bare takes the cells from the nth on for as long as there is nothing to them: a separator
// ends each, with no space or quote at either end. That is most cells, and this loop
// has the registers to itself. It returns the next cell and its position, which must not be 0.
func (s *scanner) bare(cells []string, n, pos int) (int, int) {
	text := s.text
	class := &s.class
	separator := s.Separator[0]
	for {
		// Each window serves several cells: to load one for each would make it wait for the one before.
		base := pos
		window := binary.LittleEndian.Uint64(s.marks[base>>3:]) >> (base & 7)
		for ; window != 0; window &= window - 1 {
			end := base + bits.TrailingZeros64(window)
			if uint(n) >= uint(len(cells)) || uint(end) >= uint(len(text)) || text[end] != separator {
				return n, pos
			}
			first := unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), pos)
			if (class[*(*byte)(first)]|class[*(*byte)(unsafe.Add(first, end-pos-1))])&(trimmed|opens) != 0 {
				return n, pos
			}
			cells[n] = unsafe.String((*byte)(first), end-pos)
			n = n + 1
			pos = end + 1
		}
		if pos == base {
			return n, pos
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

func (s *scanner) skipSpaces(pos int) int {
	for pos < len(s.text) && s.class[s.text[pos]]&trimmed != 0 {
		pos++
	}
	return pos
}

// atCellEnd reports whether the text, a line or a cell ends at pos.
func (s *scanner) atCellEnd(pos int) bool {
	return pos == len(s.text) || s.class[s.text[pos]]&ends != 0 || strings.HasPrefix(s.text[pos:], s.Separator)
}

// quoted reads the nth cell from just after its opening quote, and returns where it ends.
func (s *scanner) quoted(start, n int) (cell string, pos int, found kind) {
	text := s.text
	escaped := false
	for pos = start; ; pos += 2 {
		i := strings.IndexByte(text[pos:], s.Quote)
		if i < 0 {
			return "", 0, s.cutShort()
		}
		from := pos
		if pos += i; s.Escape != 0 && strings.IndexByte(text[from:pos], s.Escape) >= 0 {
			escaped = true
			if (pos-from-len(strings.TrimRight(text[from:pos], string(rune(s.Escape)))))%2 == 1 {
				pos--
				continue
			}
		}
		if pos+1 == len(text) || text[pos+1] != s.Quote {
			break
		}
		escaped = true
	}
	cell = text[start:pos]
	pos = s.skipSpaces(pos + 1)
	if !s.atCellEnd(pos) {
		if len(text)-pos < len(s.Separator) {
			return "", 0, s.cutShort()
		}
		return "", 0, broken
	}
	// Stray quotes can chain line to line through a whole file, and each line would start that scan again.
	if s.width > 0 && n > 2*s.width && strings.ContainsAny(cell, "\r\n") {
		return "", 0, broken
	}
	if escaped {
		cell = s.unescape(cell, true)
	}
	return cell, pos, whole
}

func (s *scanner) cutShort() kind {
	if s.final {
		return broken
	}
	return unfinished
}

// picky looks again at an unquoted cell, for the settings under which more than its end matters.
func (s *scanner) picky(start, end int) (cell string, pos int, found kind) {
	cell = s.text[start:end]
	if s.Escape != 0 && strings.IndexByte(cell, s.Escape) >= 0 {
		for end = start; !s.atCellEnd(end); end++ {
			if s.escapes(s.text[end:]) {
				end++
			}
		}
		return s.unescape(s.text[start:end], false), end, whole
	}
	if s.Strict && s.Quote != 0 && strings.IndexByte(cell, s.Quote) >= 0 {
		return "", 0, strayQuote
	}
	return cell, end, whole
}

// escapes reports whether text starts with an escape and something that needs one. Before anything else, as in \N, it is text.
func (s *scanner) escapes(text string) bool {
	return s.Escape != 0 && len(text) > 1 && text[0] == s.Escape && (text[1] == s.Escape || text[1] == s.Quote || text[1] == s.Separator[0])
}

func (s *scanner) unescape(cell string, quoted bool) string {
	b := s.arena.Buffer()
	for i := 0; i < len(cell); i++ {
		if (quoted && cell[i] == s.Quote) || s.escapes(cell[i:]) {
			i++
		}
		b = append(b, cell[i])
	}
	return s.arena.String(b)
}

// isBlank reports whether the whole row just read into cells is no row at all. A lone "" is
// how a file of one column spells an empty cell; "","" is how some programs write a blank line.
func (s *scanner) isBlank(cells []string) bool {
	if len(cells) > 0 && cells[0] != "" && s.class[cells[0][0]]&blank == 0 {
		return false
	}
	if s.trimBlank(s.text[s.start:s.end]) == "" {
		return true
	}
	for _, cell := range cells[:min(len(cells), s.fields)] {
		if cell != "" {
			return false
		}
	}
	return !s.spilled && (s.fields > 1 || s.width > 1)
}
