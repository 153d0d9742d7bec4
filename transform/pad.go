package transform

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
)

const widestPad = 1000

// Pad fills a text up on the left to a width in characters: Pad(5, "0") makes
// 00420 of 420. With is one character, and "" means "0". A longer text stays as it is.
func Pad(width int, with string) etl.Transformer {
	with = cmp.Or(with, "0")
	switch {
	case width < 1 || width > widestPad:
		return invalid(fmt.Errorf("pad's width is %d, and must be from 1 to %d", width, widestPad))
	case !plain.IsText(with) || utf8.RuneCountInString(with) != 1:
		return invalid(fmt.Errorf("pad's with is %q, and must be one character", with))
	}
	return &pad{width, with, strings.Repeat(with, width)}
}

type pad struct {
	width int
	with  string
	// filling is with, width times.
	filling string
}

func (p *pad) Transform(c *etl.Cell) error {
	text := c.Peek()
	missing := p.width - utf8.RuneCountInString(text)
	if text == "" || missing <= 0 {
		return nil
	}
	b := append(c.Buffer(), p.filling[:missing*len(p.with)]...)
	c.SetBytes(append(b, text...))
	return nil
}
