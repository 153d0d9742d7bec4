package xlsx

import (
	"fmt"
	"io"
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
)

// A cutter cuts the XML of a sheet between rows.
type cutter struct {
	*part
	// rowStart is how a row's tag begins, with the prefix that this sheet uses.
	rowStart string
	// number is that of the last row taken.
	number int64
	ended  bool
}

// A run is the XML of whole rows, with the numbers of the row before them and of their last.
// Where the row that follows states its own number, last need not be right.
type run struct {
	text         string
	before, last int64
}

// openSheet goes as far as the first row. The size that the sheet states is never looked at: it is often wrong.
func (b *book) openSheet(name string) (*cutter, error) {
	p, err := b.openPart(name)
	if err != nil {
		return nil, err
	}
	c := &cutter{part: p}
	found, err := p.visit(func(s *scanner, found token) token {
		if s.name != "sheetData" || found == closing {
			return found
		}
		prefix, _, _ := strings.Cut(s.text[s.start:], s.name)
		c.rowStart = prefix + "row"
		c.ended = found == empty
		if !c.ended {
			c.depth++
		}
		return done
	})
	if err == nil && !found {
		err = corrupt(name, "the sheet has no place for rows")
	}
	return c, err
}

func (c *cutter) take(n int, last int64) {
	c.part.take(n)
	c.number = last
}

// skipTo goes to a place that an earlier pass over the sheet has found.
func (c *cutter) skipTo(to place) error {
	for c.taken < to.offset {
		rest := int(min(to.offset-c.taken, 64<<10))
		text, _, err := c.part.peek(rest)
		if err != nil {
			return err
		}
		if len(text) < rest {
			return corrupt(c.name, "it has changed while it was read")
		}
		c.take(rest, to.number)
	}
	return nil
}

// peek returns about size bytes of rows, or io.EOF after the last.
func (c *cutter) peek(size int) (run, error) {
	for !c.ended {
		text, last, err := c.part.peek(size)
		if err != nil {
			return run{}, err
		}
		if len(text) > size {
			text = text[:size]
			last = false
		}
		if n := c.certainCut(text); n > 0 {
			return run{text[:n], c.number, c.number}, nil
		}
		rows, stop := c.scan(text)
		place := fmt.Sprintf("line %d", c.number+1)
		switch {
		case rows.text != "":
			return rows, nil
		case stop == invalid:
			return run{}, c.fault(place, brokenXML)
		case stop == closing:
			c.ended = true
		case last:
			return run{}, corrupt(place, "the sheet is cut short")
		case size > c.longest():
			return run{}, limits.Line(c.number+1, c.maxLine)
		}
		size = min(2*size, c.longest()+1)
	}
	return run{}, io.EOF
}

// certainCut returns where the last row in text starts, if that row states its number, or else 0. It looks
// only at the end of text, unless there is a comment or a CDATA section, in which anything may look like a row.
func (c *cutter) certainCut(text string) int {
	for _, mark := range [...]byte{'!', '?'} {
		for rest := text; ; {
			i := strings.IndexByte(rest, mark)
			if i < 0 {
				break
			}
			if i > 0 && rest[i-1] == '<' {
				return 0
			}
			rest = rest[i+1:]
		}
	}
	for range 2 { // the last tag may not be all there
		start := strings.LastIndex(text, c.rowStart+" ")
		if start <= 0 {
			break
		}
		if s := (scanner{text: text, pos: start}); s.tag() != short && s.attribute("r") != "" {
			return start
		}
		text = text[:start]
	}
	return 0
}

// scan goes through every tag, and returns the whole rows that it passed and the
// token that stopped it, which is closing at the end of the rows.
func (c *cutter) scan(text string) (rows run, stop token) {
	rows = run{before: c.number, last: c.number}
	s := scanner{text: text}
	number := c.number
	for inRow := false; ; {
		found := s.tag()
		switch {
		case found == short || found == invalid:
			return rows, found
		case s.name == "sheetData" && found == closing && !inRow:
			return rows, closing
		case s.name != "row" && inRow:
			continue
		case s.name != "row" || inRow != (found == closing):
			return rows, invalid
		case found != closing:
			number, _ = s.rowNumber(number) // parsing finds any fault in it
		}
		inRow = found == opening
		if !inRow {
			rows.text = text[:s.pos]
			rows.last = number
		}
	}
}
