package transform

import (
	"fmt"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// KeepLeft keeps the first n characters. Like the other crops it counts Unicode
// code points, as [etl.Column.MaxLength] does, and never fails.
func KeepLeft(n int) etl.Transformer { return checked("keep_left", n, &crop{n: n, keepHead: true}) }

// KeepRight keeps the last n characters.
func KeepRight(n int) etl.Transformer { return checked("keep_right", n, &crop{n: n, fromEnd: true}) }

// RemoveLeft drops the first n characters. A shorter text becomes empty.
func RemoveLeft(n int) etl.Transformer { return checked("remove_left", n, &crop{n: n}) }

// RemoveRight drops the last n characters. A shorter text becomes empty.
func RemoveRight(n int) etl.Transformer {
	return checked("remove_right", n, &crop{n: n, fromEnd: true, keepHead: true})
}

func checked(name string, n int, step *crop) etl.Transformer {
	if n < 0 {
		return invalid(fmt.Errorf("%s is %d, and cannot be negative", name, n))
	}
	return step
}

// A crop cuts text n characters from its start or its end, and keeps one side.
type crop struct {
	n                 int
	fromEnd, keepHead bool
}

func (k *crop) Transform(c *etl.Cell) error {
	text := c.Peek()
	cut := min(k.n, len(text))
	if k.fromEnd {
		if cut = len(text) - cut; !swar.IsASCII(text[cut:]) {
			cut = beforeLast(text, k.n)
		}
	} else if !swar.IsASCII(text[:cut]) {
		cut = afterFirst(text, k.n)
	}
	if k.keepHead {
		c.SetText(text[:cut])
	} else {
		c.SetText(text[cut:])
	}
	return nil
}

func afterFirst(text string, n int) int {
	for i := range len(text) {
		if utf8.RuneStart(text[i]) {
			n--
		}
		if n < 0 {
			return i
		}
	}
	return len(text)
}

func beforeLast(text string, n int) int {
	i := len(text)
	for ; i > 0 && n > 0; i-- {
		if utf8.RuneStart(text[i-1]) {
			n--
		}
	}
	return i
}
