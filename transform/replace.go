package transform

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/letters"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// Replace puts with in the place of every occurrence of old. Both are literal text.
func Replace(old, with string) etl.Transformer {
	switch {
	case old == "":
		return invalid(errors.New("replace needs the old text; the map step can fill an empty cell"))
	case !plain.IsText(old) || !plain.IsText(with):
		return invalid(errors.New("replace takes valid UTF-8 with no NUL"))
	}
	return &replace{old, with}
}

type replace struct{ old, with string }

func (r *replace) Transform(c *etl.Cell) error {
	text := c.Peek()
	i := strings.Index(text, r.old)
	if i < 0 {
		return nil
	}
	if growth := int64(len(r.with) - len(r.old)); growth > 0 {
		if err := c.CheckGrowth(int64(len(text)) + growth*int64(strings.Count(text[i:], r.old))); err != nil {
			return err
		}
	}
	b := c.Buffer()
	for i >= 0 {
		b = append(append(b, text[:i]...), r.with...)
		text = text[i+len(r.old):]
		i = strings.Index(text, r.old)
	}
	c.SetBytes(append(b, text...))
	return nil
}

// RemoveChars drops every occurrence of each character of chars. None has a special meaning.
func RemoveChars(chars string) etl.Transformer {
	if chars == "" || !utf8.ValidString(chars) {
		return invalid(errors.New("remove_chars needs at least one character, in valid UTF-8"))
	}
	if !swar.IsASCII(chars) {
		rule := func(dst []byte, r rune) []byte {
			if strings.ContainsRune(chars, r) {
				return dst
			}
			return utf8.AppendRune(dst, r)
		}
		return stage.PerWorker(func() etl.Transformer { return &removeRunes{letters.Mapper{Rule: rule}} })
	}
	step := new(removeBytes)
	for i := range len(chars) {
		step.drops[chars[i]] = 1
	}
	return step
}

type removeBytes struct{ drops [256]uint8 }

// Transform copies every byte and moves on only past those that stay, so it has no branch on the text.
func (r *removeBytes) Transform(c *etl.Cell) error {
	text := c.Peek()
	b := slices.Grow(c.Buffer(), len(text))[:len(text)]
	n := 0
	for i := range len(text) {
		b[n] = text[i]
		n += 1 - int(r.drops[text[i]])
	}
	c.SetBytes(b[:n])
	return nil
}

type removeRunes struct{ mapper letters.Mapper }

func (r *removeRunes) Transform(c *etl.Cell) error {
	c.SetBytes(r.mapper.Append(c.Buffer(), c.Peek()))
	return nil
}
