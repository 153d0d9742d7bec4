// Package jsonin reads JSON arrays, JSON Lines and objects that follow each other as rows, in chunks that can be split in parallel.
//
// It has a scanner of its own so that a value is a slice of its chunk, a number keeps
// its spelling, and invalid bytes reach the check that rejects them.
package jsonin

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

const ones, low, high = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080

// failed is the position that the scanner's methods return in place of an end.
const failed = -1

// A scanner checks JSON text.
type scanner struct {
	text     string
	maxDepth int
	arena    arena.Arena

	// After a failure, expected says what should have been at the position at. It is "" if the text is too deep.
	expected string
	at       int
}

func (s *scanner) fail(pos int, expected string) int {
	s.at = pos
	s.expected = expected
	return failed
}

// byteAt returns 0 past the end, which is as wrong there as a NUL would be.
func byteAt(text string, pos int) byte {
	if uint(pos) < uint(len(text)) {
		return text[pos]
	}
	return 0
}

func skipSpace(text string, pos int) int {
	for uint(pos) < uint(len(text)) && text[pos] <= ' ' && (1<<' '|1<<'\t'|1<<'\n'|1<<'\r')>>text[pos]&uint64(1) != 0 {
		pos++
	}
	return pos
}

func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// plainRun returns where the next quote, backslash or control character is, or the end of text.
func plainRun(text string, pos int) int {
	for ; pos+8 <= len(text); pos += 8 {
		// Flipping one bit moves the quote next to the control characters. A borrow can only mark a byte after the first.
		word := load64(text[pos : pos+8])
		if stops := ((word ^ 2*ones - 0x21*ones) | (word ^ '\\'*ones - ones)) &^ word & high; stops != 0 {
			return pos + bits.TrailingZeros64(stops)>>3
		}
	}
	for pos < len(text) && text[pos] >= ' ' && text[pos] != '"' && text[pos] != '\\' {
		pos++
	}
	return pos
}

// stringEnd checks the rest of a string, and returns the position after its closing quote.
func (s *scanner) stringEnd(pos int) int {
	for text := s.text; ; {
		switch pos = plainRun(text, pos); byteAt(text, pos) {
		case '"':
			return pos + 1
		case '\\':
			if strings.IndexByte(`"\/bfnrt`, byteAt(text, pos+1)) >= 0 {
				pos += 2
			} else if _, ok := codeUnit(text[pos:]); ok {
				pos += len(`\u0000`)
			} else {
				return s.fail(pos+1, `an escape such as \\ or \u00e9`)
			}
		default:
			return s.fail(pos, "a closing quote")
		}
	}
}

func codeUnit(text string) (rune, bool) {
	if len(text) < len(`\u0000`) || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}

// unescape decodes the inside of a string that has been checked. It is not sound if it has a NUL or half a surrogate pair.
func (s *scanner) unescape(raw string) (text string, sound bool) {
	b := s.arena.Buffer()
	sound = true
	for {
		i := strings.IndexByte(raw, '\\')
		if i < 0 {
			return s.arena.String(append(b, raw...)), sound
		}
		b = append(b, raw[:i]...)
		raw = raw[i:]
		if raw[1] != 'u' {
			b = append(b, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, raw[1])])
			raw = raw[2:]
			continue
		}
		c, _ := codeUnit(raw)
		raw = raw[6:]
		if utf16.IsSurrogate(c) {
			second, _ := codeUnit(raw)
			if c = utf16.DecodeRune(c, second); c == utf8.RuneError {
				sound = false
			} else {
				raw = raw[6:]
			}
		}
		b = utf8.AppendRune(b, c)
		sound = sound && c != 0
	}
}

// value checks a value that lies inside depth others, and returns its end.
func (s *scanner) value(pos, depth int) int {
	switch byteAt(s.text, pos) {
	case '"':
		return s.stringEnd(pos + 1)
	case '{':
		return s.container(pos, depth, '}')
	case '[':
		return s.container(pos, depth, ']')
	case 't':
		return s.literal(pos, "true")
	case 'f':
		return s.literal(pos, "false")
	case 'n':
		return s.literal(pos, "null")
	}
	return s.number(pos)
}

func (s *scanner) literal(pos int, word string) int {
	switch rest := s.text[pos:]; {
	case strings.HasPrefix(rest, word):
		return pos + len(word)
	case strings.HasPrefix(word, rest):
		pos = len(s.text)
	}
	return s.fail(pos, "a value")
}

func (s *scanner) number(pos int) int {
	text := s.text
	if byteAt(text, pos) == '-' {
		pos++
	}
	if byteAt(text, pos) == '0' {
		pos++
	} else {
		pos = s.digits(pos, "a value")
	}
	if byteAt(text, pos) == '.' {
		pos = s.digits(pos+1, "a digit")
	}
	if byteAt(text, pos)|0x20 == 'e' {
		pos++
		if byteAt(text, pos) == '+' || byteAt(text, pos) == '-' {
			pos++
		}
		pos = s.digits(pos, "a digit")
	}
	return pos
}

func (s *scanner) digits(start int, expected string) int {
	pos := start
	for byteAt(s.text, pos)-'0' <= 9 {
		pos++
	}
	if pos == start {
		return s.fail(pos, expected)
	}
	return pos
}

func (s *scanner) container(pos, depth int, closer byte) int {
	if depth >= s.maxDepth {
		return s.fail(pos, "")
	}
	if pos = skipSpace(s.text, pos+1); byteAt(s.text, pos) == closer {
		return pos + 1
	}
	for {
		if closer == '}' {
			if _, pos = s.key(pos); pos == failed {
				return failed
			}
		}
		if pos = s.value(skipSpace(s.text, pos), depth+1); pos == failed {
			return failed
		}
		switch pos = skipSpace(s.text, pos); byteAt(s.text, pos) {
		case closer:
			return pos + 1
		case ',':
			pos = skipSpace(s.text, pos+1)
		default:
			return s.fail(pos, "a comma or "+string(closer))
		}
	}
}

const expectedKey, expectedColon = "a key in double quotes", "a colon"

// key returns what stands between a key's quotes, and the position after its colon.
func (s *scanner) key(pos int) (raw string, next int) {
	if byteAt(s.text, pos) != '"' {
		return "", s.fail(pos, expectedKey)
	}
	end := s.stringEnd(pos + 1)
	if end == failed {
		return "", failed
	}
	if next = skipSpace(s.text, end); byteAt(s.text, next) != ':' {
		return "", s.fail(next, expectedColon)
	}
	return s.text[pos+1 : end-1], next + 1
}

// compact drops the space between the tokens of a value that has been checked,
// so that a file gives the same cells however it is indented.
func (s *scanner) compact(start, end int) string {
	text := s.text[:end]
	if !strings.ContainsAny(text[start:], " \t\r\n") {
		return text[start:]
	}
	b := s.arena.Buffer()
	for pos := start; pos < end; {
		next := pos + 1
		if text[pos] == '"' {
			next = s.stringEnd(next)
		}
		b = append(b, text[pos:next]...)
		pos = skipSpace(text, next)
	}
	return s.arena.String(b)
}

// looseEnd returns where the value at pos would end if it were sound, or failed if
// text ends first. It is all the scanning that is done before the workers'.
func looseEnd(text string, pos int) int {
	switch byteAt(text, pos) {
	case '{', '[':
		return closingBracket(text, pos)
	case '"':
		for pos++; pos < len(text); pos++ {
			if pos = plainRun(text, pos); byteAt(text, pos) == '"' {
				return pos + 1
			} else if byteAt(text, pos) == '\\' {
				pos++
			}
		}
	default:
		if n := strings.IndexAny(text[pos:], ",]} \t\r\n"); n >= 0 {
			return pos + n
		}
	}
	return failed
}

// closingBracket stops only at brackets and backslashes. Of quotes it keeps just the parity, a word at a time.
func closingBracket(text string, pos int) int {
	var quotes uint64
	for depth := 0; pos < len(text); pos++ {
		for ; pos+8 < len(text); pos += 8 {
			word := load64(text[pos : pos+8])
			other := word ^ '"'*ones
			folded := word&low | 0x20*ones
			found := ^(other&low + low | other) & high
			// With one bit set, [ \ ] are { | }, and those are neighbours.
			if stops := (folded + (0x80-'{')*ones) &^ (folded + (0x7f-'}')*ones) &^ word & high; stops != 0 {
				quotes ^= found & (stops - 1)
				pos += bits.TrailingZeros64(stops) >> 3
				break
			}
			quotes ^= found
		}
		switch c := text[pos]; {
		case c == '"':
			quotes ^= 1
		case c == '\\':
			pos++
		case bits.OnesCount64(quotes)%2 == 1:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return pos + 1
			}
		}
	}
	return failed
}
