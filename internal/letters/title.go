package letters

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// A Title starts each word with a capital, and writes the rest in lower case.
// It belongs to one goroutine.
type Title struct {
	initial Mapper
	lower   Case
}

// NewTitle returns title case.
func NewTitle() Title { return Title{Mapper{Rule: appendTitle}, Lower()} }

// Append appends s in title case.
func (t *Title) Append(dst []byte, s string) []byte {
	if swar.IsASCII(s) && strings.IndexByte(s, '\'') < 0 {
		start := len(dst)
		dst = t.lower.Append(dst, s)
		raiseInitials(dst[start:])
		return dst
	}
	for i := 0; i < len(s); {
		_, size := utf8.DecodeRuneInString(s[i:])
		end := wordEnd(s, i)
		if end == i {
			dst = append(dst, s[i:i+size]...)
			i += size
			continue
		}
		dst = t.lower.appendLower(t.initial.Append(dst, s[i:i+size]), s, i+size, end)
		i = end
	}
	return dst
}

// raiseInitials takes ASCII in lower case. It has no branch on the text.
func raiseInitials(text []byte) {
	var inWord uint32
	for i, c := range text {
		letter := (uint32(c-'a') - 26) >> 31
		digit := (uint32(c-'0') - 10) >> 31
		text[i] = c ^ byte(letter&^inWord<<5)
		inWord = letter | digit
	}
}

// wordEnd returns the end of the word that starts at i, or i if none does. An
// apostrophe is inside a word (John's, I'll), except after an elision (O'Brien, L'Église).
func wordEnd(s string, i int) int {
	end, length := runEnd(s, i)
	for length > 0 {
		r, size := utf8.DecodeRuneInString(s[end:])
		if r != '\'' && r != '’' {
			break
		}
		next, following := runEnd(s, end+size)
		if following == 0 || (length == 1 && following > 2) {
			break
		}
		end = next
		length += following
	}
	return end
}

// runEnd returns the end of the letters and digits from i, and how many they are.
func runEnd(s string, i int) (end, length int) {
	for at, r := range s[i:] {
		if !IsLetter(r) && !unicode.IsDigit(r) {
			return i + at, length
		}
		length++
	}
	return len(s), length
}
