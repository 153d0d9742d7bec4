package jsonin

import (
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// descend goes into the array at the path. What stands around it is checked as it
// streams by, since it may be of any size, and a broken file loads nothing.
func (c *cutter) descend() error {
	for rest := c.Path; ; {
		opener := '{'
		shape := "an object"
		if rest == "" {
			opener = '['
			shape = "an array"
		}
		next, err := c.next()
		switch {
		case err != nil:
			return err
		case next == atEnd:
			return cutShort(c.line)
		case next != int(opener):
			return frame.Refusal("json.path", "line %d: path %q leads to something that is not %s", c.line, c.Path, shape)
		}
		c.take(1)
		if rest == "" {
			return nil
		}
		key, err := c.find(rest)
		if err != nil {
			return err
		}
		c.around = append(c.around, key)
		rest = strings.TrimPrefix(rest[len(key):], ".")
	}
}

// find goes to the value of the key that starts a path. A key may have dots of its own.
func (c *cutter) find(path string) (string, error) {
	const mostNamed = 11
	var others []string
	for isFirst := true; ; isFirst = false {
		key, more, err := c.nextKey(isFirst)
		switch {
		case err != nil:
			return "", err
		case !more:
			return "", frame.Refusal("json.path", "line %d: path %q leads nowhere: the object that ends there has the keys %s", c.line, c.Path, archive.Some(others))
		case key == path || strings.HasPrefix(path, key+"."):
			return key, nil
		case len(others) < mostNamed:
			others = append(others, key)
		}
		if err := c.skip(len(c.around) + 1); err != nil {
			return "", err
		}
	}
}

// ascend checks all that follows the array.
func (c *cutter) ascend() error {
	c.items = 0
	for depth := len(c.around); depth > 0; {
		key, more, err := c.nextKey(false)
		switch {
		case err != nil:
		case !more:
			depth--
		case key == c.around[depth-1]:
			err = fmt.Errorf("line %d: the key %q comes twice, so path could mean either", c.line, key)
		default:
			err = c.skip(depth)
		}
		if err != nil {
			return err
		}
	}
	if next, err := c.next(); err != nil || next == atEnd {
		return err
	}
	return c.unexpected("the end of the file")
}

// nextKey goes to the value of the next member, or else out of the object.
func (c *cutter) nextKey(isFirst bool) (key string, more bool, err error) {
	if more, err = c.more('}', isFirst); !more || err != nil {
		return "", false, err
	}
	if next, _ := c.next(); next != '"' { // any error has come up in more
		return "", false, c.unexpected(expectedKey)
	}
	if key, err = c.scalar(); err != nil {
		return "", false, err
	}
	next, err := c.next()
	if err != nil {
		return "", false, err
	}
	if next != ':' {
		return "", false, c.unexpected(expectedColon)
	}
	c.take(1)
	key, _ = c.checker.unescape(key[1 : len(key)-1])
	return key, true, nil
}

func (c *cutter) scalar() (string, error) {
	end, err := c.valueEnd(0)
	if err != nil {
		return "", err
	}
	s := &c.checker
	s.text = c.input.Take(end)
	switch checked := s.value(0, 0); checked {
	case end:
		return s.text, nil
	case failed:
	default:
		s.fail(checked, "a comma")
	}
	return "", s.broken(c.line, 0)
}

// skip checks a value that lies inside depth others.
func (c *cutter) skip(depth int) error {
	opener, err := c.next()
	switch {
	case err != nil:
		return err
	case opener != '{' && opener != '[':
		_, err := c.scalar()
		return err
	case depth >= c.MaxDepth:
		return limits.Depth(c.line, c.MaxDepth)
	}
	c.take(1)
	for isFirst := true; err == nil; isFirst = false {
		var more bool
		if opener == '{' {
			_, more, err = c.nextKey(isFirst)
		} else {
			more, err = c.more(']', isFirst)
		}
		if err != nil || !more {
			break
		}
		err = c.skip(depth + 1)
	}
	return err
}
