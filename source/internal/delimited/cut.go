package delimited

import (
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// A cutter is the [lines.Syntax] of delimited text.
type cutter struct {
	*dialect
	scanner scanner
}

// Cut implements [lines.Syntax].
func (c *cutter) Cut(text string, size int, last bool) int {
	if c.ShortRows {
		// A short row takes more memory than bytes.
		most := limits.Rows(4*size, c.width)
		for size > 1 && lines.Count(text[:min(size, len(text))]) > most {
			size /= 2
		}
	}
	if last && len(text) <= size {
		return len(text)
	}
	if n := c.certainCut(text[:min(size, len(text))]); n > 0 {
		return n
	}
	// The text is far longer than size where a quote stays open, and the rows after that one must not come with it.
	s := &c.scanner
	s.reset(c.dialect, text, last)
	for s.pos < min(size, len(text)) {
		if found := s.next(nil); found == tooLong || found == unfinished {
			return s.start
		}
	}
	return s.pos
}

// RowStart implements [lines.Syntax].
func (c *cutter) RowStart(text string, at int) int {
	s := &c.scanner
	s.reset(c.dialect, text, true)
	for s.pos < at {
		if s.next(nil) == tooLong {
			break // which fails the file
		}
		if s.pos > at {
			return s.start
		}
	}
	return at
}

// certainCut looks only at the end of text for a line that starts a row however
// the rest is read, and returns where it starts, or 0. That keeps the one goroutine
// that cuts from scanning what the workers will scan again.
//
// Inside a quoted cell, quotes come in pairs, back to the run with the opening
// one, which is odd and starts a cell. So where the last odd run before a line
// starts no cell, or there is none, that line is not inside quotes.
func (d *dialect) certainCut(text string) int {
	const tries = 8
	if d.Escape != 0 && strings.IndexByte(text, d.Escape) >= 0 {
		return 0
	}
	// A CR at the end may be half of a CRLF.
	text = strings.TrimSuffix(text, "\r")
	for range tries {
		text = text[:lines.LastStart(text)]
		if d.Quote == 0 {
			return len(text)
		}
		run := d.lastOddRun(text)
		if run < 0 || !d.mayStartCell(text[:run]) {
			return len(text)
		}
		text = text[:run]
	}
	return 0
}

// lastOddRun returns where the last run of an odd number of quotes starts, or -1.
func (d *dialect) lastOddRun(text string) int {
	for {
		last := lines.LastIndexByte(text, d.Quote)
		if last < 0 {
			return -1
		}
		first := last
		for first > 0 && text[first-1] == d.Quote {
			first--
		}
		if (last-first)%2 == 0 {
			return first
		}
		text = text[:first]
	}
}

// mayStartCell reports whether a cell may start right after text.
func (d *dialect) mayStartCell(text string) bool {
	trimmed := strings.TrimRight(text, d.spaces)
	if trimmed == "" || d.class[trimmed[len(trimmed)-1]]&ends != 0 {
		return true
	}
	// A separator of several bytes may itself end in a space.
	return len(d.Separator) > 1 && strings.Contains(text[max(len(trimmed)-len(d.Separator), 0):], d.Separator)
}
