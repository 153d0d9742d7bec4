package delimited

import (
	"fmt"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// A chunk is whole rows of text.
type chunk struct {
	*layout
	table *frame.Table
	run   lines.Run
	// footer is the line from which rows are no data.
	footer   int64
	scanners *sync.Pool
}

// Split implements [etl.Chunk].
func (c *chunk) Split(rows *etl.Rows) error {
	s, ok := c.scanners.Get().(*scanner)
	if !ok {
		s = new(scanner)
	}
	defer c.scanners.Put(s)
	s.reset(c.dialect, c.run.Text, true)
	rows.CutFrom(c.run.Text)
	c.run.Report(rows)
	filters := c.Frame.Filters()
	// To take a row back costs the header's width, so after a line that was no row, the next is measured before it is added.
	measureFirst := false
	for line := c.run.Line; s.pos < len(s.text); line += 1 + int64(s.breaks) {
		var cells []string
		found := whole
		if measureFirst {
			found, measureFirst = s.measure()
		}
		if !measureFirst {
			cells = rows.Add(line)
			found = s.next(cells)
		}
		if found == tooLong {
			return limits.Line(line, c.MaxLine)
		}
		blank := found == whole && s.isBlank(cells)
		skipped := filters && !blank && c.Frame.Skips(s.firstLine())
		if found == whole && !blank && !skipped && c.fits(s.fields, s.spilled) {
			if c.table.IsPlain(cells, line, c.footer) {
				continue
			}
			if err := c.table.Judge(rows, frame.Row{Cells: cells, Line: line}, c.blankAbove(s, line), c.footer); err != nil {
				return err
			}
			continue
		}
		if !measureFirst {
			rows.Undo()
		}
		measureFirst = true
		if skipped {
			rows.SkipLines(1)
		} else if !blank {
			if err := c.malformed(rows, s, found, line); err != nil {
				return err
			}
		}
	}
	return nil
}

// Recycle lets the text's memory be filled again.
func (c *chunk) Recycle() { c.run.Recycle() }

// blankAbove returns the last blank line above the row that a scanner has just read.
func (c *chunk) blankAbove(s *scanner, line int64) frame.Blank {
	blank := c.run.BlankAbove(s.start, line, c.dialect)
	if blank.Title != "" {
		under := sampler{scanner: new(scanner)}
		under.start(c.dialect, blank.Title, blank.Line+1, true)
		row, _ := under.next()
		blank.Title = row.Alone()
	}
	return blank
}

// measure reads the next row without its cells. If it has fields enough to be a row, it is left unread.
func (s *scanner) measure() (found kind, tooFew bool) {
	found = s.next(nil)
	if found == whole && (s.fields >= s.width || (s.ShortRows && s.spilled)) {
		s.pos = s.start
		return found, false
	}
	return found, true
}

// malformed rejects the row that a scanner has just read.
func (c *chunk) malformed(rows *etl.Rows, s *scanner, found kind, line int64) error {
	text := s.text[s.start:s.end]
	if c.Strict {
		return frame.Refusal("csv.strict", "line %d: %s, which strict does not allow", line, c.breach(found, s.fields))
	}
	reason := c.reason(found, s.fields, text, line)
	if reason.Rule == shortRow || reason.Rule == longRow {
		cells := make([]string, min(s.fields, c.MaxColumns))
		s.pos = s.start
		s.next(cells)
		if better, ok := c.table.Explain(frame.Row{Cells: cells, Line: line}, c.blankAbove(s, line), reason.Rule == shortRow); ok {
			reason = better
		}
	}
	rows.Malformed(line, text, reason.Detail)
	rows.Rule(reason.Rule)
	return nil
}

func (d *dialect) breach(found kind, fields int) string {
	switch {
	case found == strayQuote:
		return "a cell has a quote in it and is not quoted"
	case found == broken:
		return "a quote opens a cell and does not close at its end"
	case fields > d.width:
		return fmt.Sprintf("the row has %d fields, not %d", fields, d.width)
	}
	due := d.width
	if d.needsExtra {
		due += d.extra
	}
	return fmt.Sprintf("the row has %d of its %d fields", fields, due)
}

var (
	unclosedQuote = frame.Reason{
		Rule:   "stray_quote",
		Detail: "a quote opens a cell and does not close at its end; inside quotes, a quote is written twice, and if the file quotes no cell, set quote to none",
	}
	backslashQuote = frame.Reason{Rule: "escape", Detail: `a quote inside quotes has a backslash before it; set escape to \ to read that`}
)

const shortRow, longRow = "short_row", "long_row"

// reason says what is wrong with a row, and which setting would mend it.
func (c *chunk) reason(found kind, fields int, text string, line int64) frame.Reason {
	unescaped := c.Escape == 0
	rule := shortRow
	advice := "short_rows lets a row end early"
	switch {
	case line >= c.footer:
		return frame.MalformedFooter
	case found == broken && unescaped && strings.Contains(text, `\`+string(rune(c.Quote))):
		return backslashQuote
	case found == broken:
		return unclosedQuote
	case unescaped && (strings.HasSuffix(text, `\`) || (fields > c.width && strings.Contains(text, `\`+c.Separator))):
		rule = "escape"
		advice = `it has a backslash before a separator or a line break: set escape to \ to read that`
	case line < c.firstLine:
		rule = "preamble"
		advice = "if it stands above the table, skip_rows passes over it"
	case c.width == 1:
		rule = longRow
		advice = "if the file has one column, set separator to a character that it lacks"
	case fields > c.width && c.misfits > max(c.fitting, 1) && len(c.headers) > 0:
		rule = longRow
		advice = fmt.Sprintf("most rows do not fit line %d, so if that is a title and not the header, skip_rows passes over it; if not, a cell with the separator in it needs quotes", c.headers[0].Line)
	case fields > c.width && fields == c.width+c.extra:
		rule = longRow
		advice = "it has a value past the last column that the first rows fill"
	case fields > c.width && strings.HasSuffix(text, c.Separator):
		rule = longRow
		advice = "it ends in a separator too many, or a cell with the separator in it needs quotes"
	case fields > c.width:
		rule = longRow
		advice = "a cell with the separator in it needs quotes"
	}
	return frame.Reason{Rule: rule, Detail: c.breach(found, fields) + "; " + advice}
}
