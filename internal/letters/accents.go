package letters

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Unicode does not take these apart, but people write them without their stroke or dot.
const (
	stroked   = "ØøŁłĐđĦħŦŧĿŀıİ"
	unstroked = "OoLlDdHhTtLliI"
)

// isAccent leaves out the marks that spell, such as the vowels of Thai and Hindi and Japanese voicing.
func isAccent(r rune) bool {
	const negation = 0x338 // the stroke of ≠
	return (r >= 0x300 && r <= 0x36f && r != negation) || (r >= 0x1ab0 && r <= 0x1aff) || (r >= 0x1dc0 && r <= 0x1dff)
}

// Bare returns a letter without its accents, -1 for an accent by itself, and any other character as it is.
func Bare(r rune) rune {
	switch {
	case r < utf8.RuneSelf || r > 0xffff:
		return r
	case isAccent(r):
		return -1
	case !unicode.IsLetter(r):
		return r
	}
	var encoded [utf8.UTFMax]byte
	parts := norm.NFD.Properties(utf8.AppendRune(encoded[:0], r)).Decomposition()
	if last, _ := utf8.DecodeLastRune(parts); isAccent(last) {
		r, _ = utf8.DecodeRune(parts)
	}
	if strings.ContainsRune(stroked, r) {
		return rune(unstroked[slices.Index([]rune(stroked), r)])
	}
	return r
}

// Unaccent appends what [Bare] gives. It is a [Mapper]'s rule.
func Unaccent(dst []byte, r rune) []byte {
	if r = Bare(r); r < 0 {
		return dst
	}
	return utf8.AppendRune(dst, r)
}
