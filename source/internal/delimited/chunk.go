package delimited

import (
	"fmt"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
)

// A chunk is whole rows of text, and the line on which they start.
type chunk struct {
	*dialect
	text     string
	line     int64
	scanners *sync.Pool
}

// Split implements [etl.Chunk].
func (c *chunk) Split(rows *etl.Rows) error {
	s, ok := c.scanners.Get().(*scanner)
	if !ok {
		s = new(scanner)
	}
	defer c.scanners.Put(s)
	s.reset(c.dialect, c.text, true)
	rows.CutFrom(c.text)
	// Giving back a row's cells costs the header's width, so after a line that was no row, the next is looked at first.
	wary := false
	for line := c.line; s.pos < len(c.text); line += 1 + int64(s.breaks) {
		var found kind
		var cells []string
		if wary {
			if found = s.next(nil); found == whole && s.fields >= c.width {
				s.pos = s.start
				wary = false
			}
		}
		if !wary {
			cells = rows.Add(line)
			found = s.next(cells)
		}
		blank := found == whole && s.isBlank(cells)
		if found == whole && !blank && c.fits(s.fields, s.spilled) {
			continue
		}
		if !wary {
			rows.Undo()
		}
		wary = true
		if blank {
			continue
		}
		if found == tooLong {
			return limits.Line(line, c.MaxLine)
		}
		fault := c.fault(found, s.fields)
		if c.Strict {
			return fmt.Errorf("line %d: %s, which strict does not allow", line, fault)
		}
		rows.Malformed(line, c.text[s.start:s.end], fault)
	}
	return nil
}

// fits reports whether a row has the header's fields, given whether any beyond them is filled.
func (d *dialect) fits(fields int, spilled bool) bool {
	return fields == d.width || (fields == d.width+d.extra && !spilled)
}

func (d *dialect) fault(found kind, fields int) string {
	switch {
	case found == strayQuote:
		return "a cell has a quote in it and is not quoted"
	case found == broken:
		return "a quote opens a cell and does not close at its end; inside quotes, a quote is written twice, unless escape says otherwise"
	case fields > d.width:
		return fmt.Sprintf("the row has %d fields, not %d; a cell with the separator in it needs quotes", fields, d.width)
	}
	return fmt.Sprintf("the row has %d of its %d fields", fields, d.width)
}
