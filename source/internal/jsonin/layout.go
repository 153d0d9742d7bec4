package jsonin

import (
	"errors"
	"strings"

	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// A layout is how the rows of a file are set apart.
type layout uint8

const (
	// array has them as its items. Any fault in it fails the file.
	array layout = iota
	// lines is JSON Lines, in which a broken line is a malformed row.
	lines
	// objects follow each other, however they are spread over lines. Any fault fails the file.
	objects
	// objectsOrLines is objects, in a file that starts as JSON Lines does. A broken line is then a malformed row.
	objectsOrLines
)

// findLayout goes by the start of the file, and as far as the first row.
func (c *cutter) findLayout() error {
	first, err := c.next()
	if err != nil {
		return err
	}
	if c.Path != "" && first != atEnd {
		return c.descend()
	}
	head, err := c.head()
	if err != nil {
		return err
	}
	second := byteAt(head, skipSpace(head, 1))
	switch {
	case first == '[' && (!c.Lines || second == '{' || second == ']'):
		c.take(1)
		return nil
	case first == atEnd && !c.Lines:
		return errors.New("the file is empty: it has no JSON in it")
	case (first != '{' && !c.Lines) || first == 0 || (second == 0 && strings.Count(head, "\x00") > len(head)/3):
		return c.unexpected("an array of objects")
	}
	c.newline = '\n'
	if !strings.Contains(head, "\n") && strings.Contains(head, "\r") {
		c.newline = '\r'
	}
	if c.Lines {
		c.layout = c.layoutOfLines(head)
		return nil
	}
	c.layout, err = c.layoutOfObjects(head)
	return err
}

// head returns the text up to something that follows the first line and the first object, if the line limit allows.
// An array may be all on one line, so of that it returns only the start.
func (c *cutter) head() (string, error) {
	for size := 1 << 10; ; size *= 4 {
		text, last, err := c.input.Peek(size)
		if len(text) > size {
			text = text[:size]
			last = false
		}
		if err != nil || last || size > c.MaxLine || text[0] == '[' {
			return text, err
		}
		end := strings.IndexAny(text, "\r\n")
		if text[0] == '{' {
			end = closingBracket(text, 0)
		}
		if end >= 0 && skipSpace(text, end) < len(text) {
			return text, nil
		}
	}
}

// layoutOfLines takes a file for the JSON Lines that it was said to be, unless it starts with a sound object that has no line to itself.
func (c *cutter) layoutOfLines(head string) layout {
	c.checker.text = head
	if byteAt(head, 0) != '{' {
		return lines
	}
	end := c.checker.value(0, 0)
	if end == failed {
		return lines
	}
	next := skipSpace(head, end)
	switch {
	case hasLineBreak(head[:end]):
		return objects
	case byteAt(head, next) == '{' && !hasLineBreak(head[end:next]):
		return objectsOrLines
	}
	return lines
}

// layoutOfObjects is for a file that was to be an array, and starts with an object.
func (c *cutter) layoutOfObjects(head string) (layout, error) {
	end := closingBracket(head, 0)
	if end == failed && len(head) <= c.MaxLine {
		_, err := c.valueEnd(0)
		return objects, err
	}
	if end == failed || (skipSpace(head, end) == len(head) && mayHoldRows(head[:end])) {
		return 0, frame.Refusal("json.path", "the file is a JSON object, not an array: name the array in it with path, or set format to jsonl if the object is a row")
	}
	switch {
	case hasLineBreak(head[:end]) || !hasLineBreak(head[end:skipSpace(head, end)]):
		return objects, nil
	case c.newline == '\r':
		return lines, nil
	}
	return objectsOrLines, nil
}

// mayHoldRows reports whether a file's only object is more likely to be a wrapper around the rows than to be one.
func mayHoldRows(object string) bool {
	s := scanner{text: object}
	_, afterKey := s.key(skipSpace(object, 1))
	startsNested := afterKey != failed && byteAt(object, skipSpace(object, afterKey)) == '{'
	return strings.Contains(object, "[") || (startsNested && hasLineBreak(object))
}

func hasLineBreak(text string) bool { return strings.ContainsAny(text, "\r\n") }
