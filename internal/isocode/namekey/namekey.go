// Package namekey gives the same key to spellings of a country's or a language's
// name that differ only in case, accents, punctuation and articles.
package namekey

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/letters"
)

// CodeLength is the longest that a code is.
const CodeLength = 3

// A Maker makes keys. The zero value is ready to use, and belongs to one goroutine.
type Maker struct {
	fold       letters.Mapper
	words, key []byte
}

// Key returns the key of a name or a code. It expires at the next call.
//
// A key as short as a code ends in a dot if anything was left out of it, so that
// neither N.A. nor 5-6 is taken for one.
func (m *Maker) Key(name string) []byte {
	m.fold.Rule = fold
	name = strings.TrimSpace(name)
	m.words = m.fold.Append(m.words[:0], name)
	m.key = m.key[:0]
	words := m.words
	// Such as "Gambie (la)", which may have a footnote's mark.
	if strings.HasSuffix(strings.TrimRight(name, "* "), ")") {
		last := bytes.TrimRight(words, " ")
		if space := bytes.LastIndexByte(last, ' '); space > 0 && isArticle(last[space+1:]) {
			words = last[:space]
		}
	}
	for len(words) > 0 {
		word := words
		if space := bytes.IndexByte(words, ' '); space >= 0 {
			word = words[:space]
			words = words[space+1:]
		} else {
			words = nil
		}
		switch {
		case string(word) == "the", len(m.key) == 0 && len(words) > 0 && isArticle(word):
		case string(word) == "st" && len(words) > 0:
			m.key = append(m.key, "saint"...)
		default:
			m.key = append(m.key, word...)
		}
	}
	if len(m.key) <= CodeLength && len(m.key) != len(name) {
		m.key = append(m.key, '.')
	}
	return m.key
}

func isArticle(word []byte) bool {
	switch string(word) {
	case "l", "la", "le", "les", "el", "los", "las":
		return true
	}
	return false
}

// fold makes a space of what may stand between words. Other punctuation, such as ? and /, stays and so fails to match.
func fold(dst []byte, r rune) []byte {
	switch r = letters.Bare(r); {
	case r < 0, r == 'ـ', r >= 0x64b && r <= 0x652, unicode.Is(unicode.Cf, r): // Arabic's stretching and short vowels
		return dst
	case unicode.IsSpace(r), unicode.Is(unicode.Dash, r), strings.ContainsRune(".,*_()'’‘`´ʼʻ（），、·・", r):
		return append(dst, ' ')
	}
	switch unicode.ToLower(r) {
	case '&':
		return append(dst, " and "...)
	case 'æ':
		return append(dst, "ae"...)
	case 'œ':
		return append(dst, "oe"...)
	case 'أ', 'إ', 'آ':
		return utf8.AppendRune(dst, 'ا')
	case 'ى':
		return utf8.AppendRune(dst, 'ي')
	case 'ة':
		return utf8.AppendRune(dst, 'ه')
	}
	return letters.Fold(dst, r)
}
