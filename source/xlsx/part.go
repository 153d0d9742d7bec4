package xlsx

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/charset"
	"github.com/flatfeed/flatfeed/source/internal/textbuf"
)

// markup is about how many times longer than its text a row's XML may be.
const markup = 2

// A part is one XML file of a workbook, as it is inflated.
type part struct {
	ctx         context.Context
	name        string
	input       *textbuf.Buffer
	size, taken int64
	maxLine     int
	// depth counts the elements that visits have left open.
	depth int
}

// find returns the position of a part in the archive, or -1. Its name may be in any case.
func (b *book) find(name string) int {
	return slices.IndexFunc(b.zip.Names(), func(entry string) bool { return strings.EqualFold(entry, name) })
}

func (b *book) openPart(name string) (*part, error) {
	return b.openThrough(name, func(content io.Reader) io.Reader { return content })
}

// openThrough opens a part with a reader around its inflated bytes.
func (b *book) openThrough(name string, around func(io.Reader) io.Reader) (*part, error) {
	i := b.find(name)
	if i < 0 {
		return nil, corrupt(name, "this part is missing")
	}
	content, size, err := b.zip.Open(i)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(around(content), charset.LongestMark)
	head, err := buffered.Peek(charset.LongestMark)
	if err != nil && err != io.EOF { //nolint:errorlint // only io.EOF itself is the end
		return nil, err
	}
	content = buffered
	if e, _ := charset.Marked(head); e != nil {
		content = charset.NewReader(content, e)
	}
	return &part{ctx: b.ctx, name: name, input: textbuf.New(content), size: size, maxLine: b.maxLine}, nil
}

// longest is the most XML that one row or string may take.
func (p *part) longest() int { return markup*p.maxLine + 1<<20 }

func (p *part) peek(size int) (text string, last bool, err error) {
	if err := p.ctx.Err(); err != nil {
		return "", false, err
	}
	return p.input.Peek(size)
}

func (p *part) take(n int) {
	p.input.Take(n)
	p.taken += int64(n)
}

// fault is the error of broken XML. Damage to the archive shows only at the part's end, and is the likelier cause.
func (p *part) fault(place, problem string) error {
	if p.size-p.taken < 64<<20 {
		if err := p.drain(); err != nil {
			return err
		}
	}
	return corrupt(place, problem)
}

// drain reads to the end, where the checksum is held against the content.
func (p *part) drain() error {
	for {
		text, last, err := p.peek(64 << 10)
		p.take(len(text))
		if last || err != nil {
			return err
		}
	}
}

// done is what a visitor returns to stop, just after the tag that it was given.
const done = invalid + 1

// visit calls each for every tag. That may scan on to the end of the element, and
// returns the last token. If that is short, it is called again with more of the text.
func (p *part) visit(each func(s *scanner, found token) token) (stopped bool, err error) {
	const window = 32 << 10
	var s scanner
	for size := window; ; {
		text, last, err := p.peek(size)
		if err != nil {
			return false, err
		}
		s.text = text
		s.pos = 0
		whole := 0
		for {
			found := s.tag()
			if found != short && found != invalid {
				found = each(&s, found)
			}
			if found == invalid {
				return false, p.fault(p.name, "its XML is broken")
			}
			if found == short {
				break
			}
			whole = s.pos
			if found == done {
				p.take(whole)
				return true, nil
			}
			switch found {
			case opening:
				p.depth++
			case closing:
				p.depth--
			default:
			}
		}
		p.take(whole)
		switch rest := len(text) - whole; {
		case last && (p.depth != 0 || p.taken == 0):
			return false, corrupt(p.name, "its XML is cut short")
		case last:
			return false, nil
		case rest > p.longest():
			return false, fmt.Errorf("a text in %s is %w of %s a line (max_line)", p.name, limits.ErrExceeded, limits.Size(int64(p.maxLine)))
		default:
			size = min(max(window, 2*rest), p.longest()+1)
		}
	}
}

// visitPart calls each for every start tag and end tag of a small part.
func (b *book) visitPart(name string, each func(s *scanner, found token)) error {
	p, err := b.openPart(name)
	if err == nil {
		_, err = p.visit(func(s *scanner, found token) token {
			each(s, found)
			return found
		})
	}
	return err
}
