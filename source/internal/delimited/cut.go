package delimited

import (
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
)

// cut returns the length of a run of whole rows at the start of text, which
// starts with a row and goes on in the file. It is 0 if the first row is not all there.
func (r *Reader) cut(text string) (int, error) {
	if n := r.dialect.certainCut(text); n > 0 {
		return n, nil
	}
	s := &r.cutter
	s.reset(r.dialect, text, false)
	for {
		start := s.pos
		switch found := s.next(nil); {
		case found == tooLong && start == 0:
			return 0, limits.Line(r.line, r.MaxLine)
		case found == tooLong || found == unfinished:
			return start, nil
		}
	}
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
	// A CR at the end may be half of a CRLF.
	text = strings.TrimSuffix(text, "\r")
	for range tries {
		text = text[:lastLineStart(text)]
		if d.Quote == 0 {
			return len(text)
		}
		run := d.lastOddRun(text)
		if d.Escape != 0 && strings.IndexByte(text, d.Escape) >= 0 {
			return 0
		}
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
		last := lastIndexByte(text, d.Quote)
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
	for !strings.HasSuffix(text, d.Separator) {
		if text == "" {
			return true
		}
		if class := d.class[text[len(text)-1]]; class&trimmed == 0 {
			return class&ends != 0
		}
		text = text[:len(text)-1]
	}
	return true
}
