package jsonin

import (
	"io"
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
)

// cutObjects cuts objects that follow each other with nothing but space between. An object's number is
// the line on which it starts. Where several share a line they count on from it, so that no two have one number.
func (c *cutter) cutObjects(size, most int) (*chunk, error) {
	next, err := c.next()
	if err != nil {
		return nil, err
	}
	if next == atEnd {
		return nil, io.EOF
	}
	text, last, end, err := c.firstObject(size)
	if err != nil {
		return nil, err
	}
	cut := &chunk{line: c.line, layout: c.layout, items: make([]item, 0, c.lastItems+c.lastItems/8+1)}
	line := c.line
	counted := 0
	for start := 0; ; {
		line += int64(strings.Count(text[counted:start], "\n"))
		counted = start
		c.items = max(line, c.items+1)
		cut.items = append(cut.items, item{span{start, end}, c.items})

		// Whatever is out of the ordinary ends the chunk, and is met again at the start of the next.
		start = skipSpace(text, end)
		if start >= min(size, len(text)) || len(cut.items) == most {
			break
		}
		following := c.objectEnd(text, start, last)
		if following == failed || following-start > c.MaxLine {
			break
		}
		end = following
	}
	cut.unterminated = last && strings.Trim(text[end:], " \t") == ""
	c.give(cut, end)
	c.lastItems = len(cut.items)
	return cut, nil
}

// firstObject reads at least size bytes, and as many more as it takes to find the end of the next row.
func (c *cutter) firstObject(size int) (text string, last bool, end int, err error) {
	for ; ; size = 2 * len(text) {
		text, last, err = c.input.Peek(size)
		if err != nil {
			return "", false, 0, err
		}
		if c.layout == objects && text[0] != '{' {
			return "", false, 0, c.unexpected("an object")
		}
		end = c.objectEnd(text, 0, last)
		if end != failed && end <= c.MaxLine && (last || skipSpace(text, end) < len(text) || strings.Contains(text[end:], "\n")) {
			return text, last, end, nil
		}
		if end > c.MaxLine || last || len(text) > c.MaxLine+len("\r\n") {
			return "", false, 0, c.endless()
		}
	}
}

// endless is the error of a row whose end cannot be found.
func (c *cutter) endless() error {
	if c.layout == objects {
		if _, err := c.valueEnd(0); err != nil {
			return err
		}
	}
	return limits.Line(c.line, c.MaxLine)
}

// objectEnd returns the end of the row at pos, or failed if the text does not show it.
func (c *cutter) objectEnd(text string, pos int, last bool) int {
	if c.layout == objectsOrLines {
		return c.objectOrLineEnd(text, pos, last)
	}
	if text[pos] != '{' {
		return failed
	}
	end := closingBracket(text, pos)
	if end == len(text) && !last {
		return failed
	}
	return end
}

// objectOrLineEnd returns the end of the object at pos or, if there is none, that of the line, which is then malformed.
func (c *cutter) objectOrLineEnd(text string, pos int, last bool) int {
	lineEnd := endOfLine(text, pos)
	end := failed
	if text[pos] == '{' {
		end = closingBracket(text[:lineEnd], pos)
	}
	if text[pos] == '{' && end == failed { // it may go on over other lines
		c.checker.text = text
		end = c.checker.value(pos, 0)
		if end == failed && !last && c.checker.at+len(`\u0000`) >= len(text) {
			return failed
		}
		lineEnd = endOfLine(text, max(end, pos))
	}
	if end != failed && byteAt(text, skipSpace(text[:lineEnd], end)) == '{' {
		return end
	}
	if lineEnd == len(text) && !last {
		return failed
	}
	return len(strings.TrimRight(text[:lineEnd], " \t\r"))
}

func endOfLine(text string, pos int) int {
	if n := strings.IndexByte(text[pos:], '\n'); n >= 0 {
		return pos + n
	}
	return len(text)
}
