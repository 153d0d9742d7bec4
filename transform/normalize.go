package transform

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/letters"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// Lower writes every letter in lower case, by the rules of no one language.
func Lower() etl.Transformer {
	return stage.PerWorker(func() etl.Transformer { return &recase{letters.Lower()} })
}

// Upper writes every letter in upper case, by the rules of no one language. ß becomes SS.
func Upper() etl.Transformer {
	return stage.PerWorker(func() etl.Transformer { return &recase{letters.Upper()} })
}

type recase struct{ to letters.Case }

func (r *recase) Transform(c *etl.Cell) error {
	c.SetBytes(r.to.Append(c.Buffer(), c.Peek()))
	return nil
}

// Title starts each word with a capital and writes the rest in lower case:
// Jean-Pierre, O'Brien, John's, 3rd.
func Title() etl.Transformer {
	return stage.PerWorker(func() etl.Transformer { return &title{letters.NewTitle()} })
}

type title struct{ to letters.Title }

func (t *title) Transform(c *etl.Cell) error {
	c.SetBytes(t.to.Append(c.Buffer(), c.Peek()))
	return nil
}

// Trim drops white space at both ends, line breaks and no-break spaces included.
func Trim() etl.Transformer { return trim{} }

type trim struct{}

func (trim) Transform(c *etl.Cell) error {
	c.SetText(strings.TrimSpace(c.Peek()))
	return nil
}

// CollapseSpaces is [Trim], and also makes each run of white space one plain space.
func CollapseSpaces() etl.Transformer { return collapseSpaces{} }

type collapseSpaces struct{}

func (collapseSpaces) Transform(c *etl.Cell) error {
	text := strings.TrimSpace(c.Peek())
	if isCollapsed(text) {
		c.SetText(text)
		return nil
	}
	b := c.Buffer()
	word := 0
	for i, r := range text {
		// No white space lies between these.
		if (r > ' ' && r < 0x85) || (r > 0xa0 && r < 0x1680) || !unicode.IsSpace(r) {
			continue
		}
		if word < i {
			b = append(append(b, text[word:i]...), ' ')
		}
		word = i + utf8.RuneLen(r)
	}
	c.SetBytes(append(b, text[word:]...))
	return nil
}

// isCollapsed is true only of text with no white space but single plain spaces.
func isCollapsed(s string) bool {
	var found uint64
	check := func(word uint64) {
		spaces := swar.Between(word, ' ', ' ')
		// Wider white space starts with C2, or with E1 to E3.
		wide := swar.Between(word^swar.High, 0xc2-0x80, 0xc2-0x80) | swar.Between(word^swar.High, 0xe1-0x80, 0xe3-0x80)
		found |= spaces&(spaces<<8) | swar.Between(word, '\t', '\r') | wide
	}
	if len(s) < 8 {
		var word uint64
		for i := range len(s) {
			word = word<<8 | uint64(s[i])
		}
		check(word)
		return found == 0
	}
	// Words overlap by a byte, so that each pair of neighbours is in one of them.
	for i := 0; i < len(s)-8; i += 7 {
		check(swar.Load(s, i))
	}
	check(swar.Load(s, len(s)-8))
	return found == 0
}

// StripAccents takes the accents off Latin, Greek and Cyrillic letters, and the
// stroke off such as ø and ł. Other letters (ß, æ) and other scripts stay as they are.
func StripAccents() etl.Transformer {
	return stage.PerWorker(func() etl.Transformer { return &stripAccents{letters.Mapper{Rule: letters.Unaccent}} })
}

type stripAccents struct{ mapper letters.Mapper }

func (s *stripAccents) Transform(c *etl.Cell) error {
	if !swar.IsASCII(c.Peek()) {
		c.SetBytes(s.mapper.Append(c.Buffer(), c.Peek()))
	}
	return nil
}

// NFC joins each letter and its accents into one character where Unicode has one
// (normalization form C), so that texts that look the same are the same.
func NFC() etl.Transformer {
	return stage.PerWorker(func() etl.Transformer { return &nfc{unstable: letters.Mapper{Rule: markUnstable}} })
}

type nfc struct {
	unstable letters.Mapper
	// segments is kept because the other ways to normalize allocate.
	segments norm.Iter
}

// markUnstable appends a byte for a character that may change, or join the one before it.
func markUnstable(dst []byte, r rune) []byte {
	start := len(dst)
	dst = utf8.AppendRune(dst, r)
	if char := dst[start:]; norm.NFC.Properties(char).BoundaryBefore() && norm.NFC.QuickSpan(char) == len(char) {
		return dst[:start]
	}
	return dst[:start+1]
}

func (n *nfc) Transform(c *etl.Cell) error {
	text := c.Peek()
	if swar.IsASCII(text) || len(n.unstable.Append(c.Buffer(), text)) == 0 {
		return nil
	}
	normal := norm.NFC.QuickSpanString(text)
	if normal == len(text) {
		return nil
	}
	b := append(c.Buffer(), text[:normal]...)
	for n.segments.InitString(norm.NFC, text[normal:]); !n.segments.Done(); {
		b = append(b, n.segments.Next()...)
	}
	c.SetBytes(b)
	return nil
}
