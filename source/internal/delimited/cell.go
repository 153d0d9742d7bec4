package delimited

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// specialCell reads the nth cell, which starts with a space, a quote or an equals sign, and returns where it ends.
func (s *scanner) specialCell(start, n int) (cell string, end int, found kind) {
	if s.class[s.text[start]]&opens == 0 {
		start = s.skipSpaces(start)
	}
	if start < len(s.text) && s.class[s.text[start]]&opens != 0 {
		s.mayBreak = true
		cell, end, found = s.quoted(start+1, n)
	} else {
		cell, end, found = s.unquoted(start)
	}
	if cell != "" && cell[0] == '=' && !s.Strict {
		cell = unguard(cell)
	}
	return cell, end, found
}

// unguard returns the text of ="0012", the formula by which exports keep Excel from reading text as a number.
func unguard(cell string) string {
	rest, starts := strings.CutPrefix(cell, `="`)
	text, ends := strings.CutSuffix(rest, `"`)
	if !starts || !ends || strings.Contains(text, `"`) {
		return cell
	}
	return text
}

// unquoted reads a cell that no quote opens, and returns where it ends.
func (s *scanner) unquoted(start int) (cell string, end int, found kind) {
	text := s.text
	for end = start; ; end++ {
		window := binary.LittleEndian.Uint64(s.marks[end>>3:]) >> (end & 7)
		if window == 0 {
			end += 55
			continue
		}
		end += bits.TrailingZeros64(window)
		if end >= len(text) || s.class[text[end]]&ends != 0 || (len(s.Separator) > 1 && strings.HasPrefix(text[end:], s.Separator)) {
			break
		}
	}
	cell = text[start:end]
	switch {
	case s.simple:
	case s.Escape != 0 && strings.IndexByte(cell, s.Escape) >= 0:
		cell, end = s.escaped(start)
		if end == len(text) && strings.ContainsAny(text[end-1:], "\r\n") {
			return "", 0, s.cutShort()
		}
	case s.Strict && s.Quote != 0 && strings.IndexByte(cell, s.Quote) >= 0:
		return "", 0, strayQuote
	}
	if cell != "" && s.class[cell[len(cell)-1]]&special != 0 {
		cell = strings.TrimRight(cell, s.spaces)
	}
	return cell, end, whole
}

// escaped reads an unquoted cell that has an escape in it.
func (s *scanner) escaped(start int) (cell string, end int) {
	s.mayBreak = true
	for end = start; !s.atCellEnd(end); end++ {
		if strings.HasPrefix(s.text[end+1:], "\r\n") && s.text[end] == s.Escape {
			end += 2
		} else if s.escapes(s.text[end:]) {
			end++
		}
	}
	return s.unescape(s.text[start:end], false), end
}

func (s *scanner) skipSpaces(pos int) int {
	if pos == len(s.text) || s.class[s.text[pos]]&special == 0 {
		return pos
	}
	return len(s.text) - len(strings.TrimLeft(s.text[pos:], s.spaces))
}

// atCellEnd reports whether the text, a line or a cell ends at pos.
func (s *scanner) atCellEnd(pos int) bool {
	return pos == len(s.text) || s.class[s.text[pos]]&ends != 0 || strings.HasPrefix(s.text[pos:], s.Separator)
}

// quoted reads the nth cell from just after its opening quote, and returns where it ends.
func (s *scanner) quoted(start, n int) (cell string, end int, found kind) {
	closing, escaped := s.closingQuote(start)
	if closing < 0 {
		return "", 0, s.cutShort()
	}
	cell = s.text[start:closing]
	end = s.skipSpaces(closing + 1)
	if !s.atCellEnd(end) {
		const longestSpace = len("\u202f")
		if rest := s.text[end:]; len(rest) < max(len(s.Separator), longestSpace) && !strings.ContainsAny(rest, "\r\n") {
			return "", 0, s.cutShort() // the text may end in the middle of either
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
	return cell, end, whole
}

// closingQuote returns where the quote stands that ends a cell, or -1, and whether there is an escape or a doubled quote before it.
func (s *scanner) closingQuote(start int) (pos int, escaped bool) {
	text := s.text
	for pos = start; ; escaped = true {
		i := strings.IndexByte(text[pos:], s.Quote)
		if i < 0 {
			return -1, false
		}
		before := text[pos : pos+i]
		pos += i
		if s.Escape != 0 && strings.IndexByte(before, s.Escape) >= 0 {
			escaped = true
			escapes := len(before) - len(strings.TrimRight(before, string(rune(s.Escape))))
			if escapes%2 == 1 {
				pos++
				continue
			}
		}
		if pos+1 == len(text) || text[pos+1] != s.Quote {
			return pos, escaped
		}
		pos += 2
	}
}

func (s *scanner) cutShort() kind {
	if s.final {
		return broken
	}
	return unfinished
}

// escapes reports whether text starts with an escape and something that needs one. Before anything else, as in \N, it is text.
func (s *scanner) escapes(text string) bool {
	if s.Escape == 0 || len(text) < 2 || text[0] != s.Escape {
		return false
	}
	c := text[1]
	return c == s.Escape || s.class[c]&(opens|ends) != 0 || c == s.Separator[0]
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
