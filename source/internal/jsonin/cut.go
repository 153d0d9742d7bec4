package jsonin

import (
	"fmt"
	"io"
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/textbuf"
)

// atEnd is the byte that follows the last.
const atEnd = -1

// A cutter finds the rows of a file, and cuts between them.
type cutter struct {
	Settings
	input   *textbuf.Buffer
	line    int64
	checker scanner
	layout  layout
	// newline is what ends the lines of JSON Lines.
	newline byte
	// items is the number of the last item or object that has been cut, and lastItems counts those of the last chunk.
	items     int64
	lastItems int
	// around has the keys that lead to the array.
	around []string
	done   bool
}

// newCutter goes as far as the first row.
func newCutter(input io.Reader, settings Settings) (*cutter, error) {
	c := &cutter{Settings: settings, input: textbuf.New(input), line: 1, checker: scanner{maxDepth: settings.MaxDepth}}
	return c, c.findLayout()
}

// take goes past n bytes that are of no further use.
func (c *cutter) take(n int) {
	text, _, _ := c.input.Peek(0) // any error has come up on the way here
	c.line += int64(strings.Count(text[:n], "\n"))
	c.input.Skip(n)
}

// give makes the next n bytes a chunk's text.
func (c *cutter) give(cut *chunk, n int) {
	cut.text, cut.loan = c.input.Lend(n)
	c.line += int64(strings.Count(cut.text, "\n"))
}

// next goes past space, and returns the byte that follows without taking it.
func (c *cutter) next() (int, error) {
	for size := 1; ; size = 64 << 10 {
		text, last, err := c.input.Peek(size)
		if err != nil {
			return 0, err
		}
		n := skipSpace(text, 0)
		c.take(n)
		if n < len(text) {
			return int(text[n]), nil
		}
		if last {
			return atEnd, nil
		}
	}
}

// unexpected is the error of whatever comes next.
func (c *cutter) unexpected(expected string) error {
	text, _, _ := c.input.Peek(len("-Infinity")) // any error has come up on the way here
	if text == "" {
		return cutShort(c.line)
	}
	s := scanner{text: text, expected: expected, at: max(strings.IndexByte(text[:min(len(text), 2)], 0), 0)}
	if c.layout != array {
		return s.broken(c.line, 0)
	}
	return s.broken(c.line, c.items)
}

func cutShort(line int64) error {
	return fmt.Errorf("line %d: the JSON is cut short (truncated): have the file sent again", line)
}

// cut returns about size bytes of rows, and no more than most of them.
func (c *cutter) cut(size, most int) (*chunk, error) {
	switch c.layout {
	case array:
		return c.cutItems(size, most)
	case lines:
		return c.cutLines(size, most)
	default:
		return c.cutObjects(size, most)
	}
}

func (c *cutter) cutLines(size, most int) (*chunk, error) {
	for ; ; size *= 2 {
		text, last, err := c.input.Peek(size)
		switch {
		case err != nil:
			return nil, err
		case text == "":
			return nil, io.EOF
		case !last || len(text) > size:
			text = text[:strings.LastIndexByte(text[:size], c.newline)+1]
		}
		if text == "" {
			if size > c.MaxLine+len("\r\n") {
				return nil, limits.Line(c.line, c.MaxLine)
			}
			continue
		}
		n := len(text)
		count := strings.Count(text, string(rune(c.newline)))
		if count > most {
			count = most
			n = 0
			for range most {
				n += strings.IndexByte(text[n:], c.newline) + 1
			}
		}
		cut := &chunk{line: c.line, layout: lines, newline: c.newline}
		cut.text, cut.loan = c.input.Lend(n)
		ending := strings.TrimRight(cut.text, " \t")
		cut.unterminated = ending != "" && !hasLineBreak(ending[len(ending)-1:])
		c.line += int64(count)
		return cut, nil
	}
}

func (c *cutter) cutItems(size, most int) (*chunk, error) {
	if c.done {
		return nil, io.EOF
	}
	more, err := c.more(']', c.items == 0)
	if err == nil && !more {
		err = c.ascend()
		if err == nil {
			c.done = true
			err = io.EOF
		}
	}
	if err != nil {
		return nil, err
	}
	end, err := c.valueEnd(c.items + 1)
	if err != nil {
		return nil, err
	}
	text, _, err := c.input.Peek(size)
	if err != nil {
		return nil, err
	}
	// Whatever is out of the ordinary ends the chunk, and is met again at the start of the next.
	text = text[:max(end, min(len(text), size))]
	items := append(make([]item, 0, c.lastItems+c.lastItems/8+1), item{span{0, end}, c.items + 1})
	for len(items) < most {
		comma := skipSpace(text, end)
		if byteAt(text, comma) != ',' {
			break
		}
		start := skipSpace(text, comma+1)
		next := looseEnd(text, start)
		if next <= start || next-start > c.MaxLine {
			break
		}
		items = append(items, item{span{start, next}, c.items + int64(len(items)) + 1})
		end = next
	}
	cut := &chunk{line: c.line, items: items}
	c.give(cut, end)
	c.items += int64(len(items))
	c.lastItems = len(items)
	return cut, nil
}

// more goes to the next member or item, or else past the bracket that closes them.
func (c *cutter) more(closer int, isFirst bool) (bool, error) {
	next, err := c.next()
	switch {
	case err != nil:
		return false, err
	case next == closer:
		c.take(1)
		return false, nil
	case isFirst:
		return true, nil
	case next != ',':
		return false, c.unexpected("a comma or " + string(rune(closer)))
	}
	c.take(1)
	_, err = c.next()
	return true, err
}

// valueEnd reads the whole of the next value, and returns its length. It checks the value only if it finds no end.
func (c *cutter) valueEnd(item int64) (int, error) {
	for size := 1; ; size *= 2 {
		text, last, err := c.input.Peek(size)
		if err != nil {
			return 0, err
		}
		if len(text) > c.MaxLine+1 {
			text = text[:c.MaxLine+1]
			last = false
		}
		end := looseEnd(text, 0)
		if end > 0 && end <= c.MaxLine {
			return end, nil
		}
		size = max(size, len(text))
		if end == failed && !last && len(text) <= c.MaxLine {
			continue
		}
		s := &c.checker
		s.text = text
		if s.value(0, 0) == failed && s.at < len(text) && (s.at+len("u0000") <= len(text) || text[max(s.at, 1)-1] != '\\') {
			return 0, s.broken(c.line, item)
		}
		if len(text) > c.MaxLine {
			return 0, limits.Line(c.line, c.MaxLine)
		}
		return 0, cutShort(c.line + int64(strings.Count(text, "\n")))
	}
}
