package lines

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/textbuf"
)

// footerBytes is how much of a file's end a footer is looked for in.
const footerBytes = 16 << 10

// An end is what is known of a file's end.
type end struct {
	// unterminated says that the text so far ends in the middle of a line that is not blank.
	unterminated bool
	// stopped says that a line has matched stop_at. afterStop counts those from there on that are not blank, and lastStopped is the last run of them.
	stopped     bool
	afterStop   int
	lastStopped Run

	trailerLine  int64
	trailerCount string
}

// see takes note of the latest text that was taken.
func (e *end) see(text string) {
	last := text[len(text)-1]
	e.unterminated = last != '\n' && last != '\r' && strings.TrimSpace(text[LastStart(text):]) != ""
}

// stop returns the rows of a run that stand above the first to match stop_at.
func (r *Reader) stop(run Run) Run {
	if r.Frame.StopAt == "" {
		return run
	}
	at := 0
	if !r.end.stopped {
		at = r.findStop(run.Text)
		r.end.stopped = at < len(run.Text)
	}
	if n := r.countFilled(run.Text[at:]); n > 0 {
		r.end.afterStop += n
		run.loan = textbuf.Loan{} // the trailer is looked for in it at the end
		r.end.lastStopped = run
	}
	run.Text = run.Text[:at]
	return run
}

// findStop returns where the first row that matches stop_at starts, or the length of the text.
func (r *Reader) findStop(text string) int {
	row := 0 // a position at which one is known to start
	for pos := 0; pos < len(text); {
		end, next := First(text[pos:])
		if r.Frame.Stops(text[pos : pos+end]) {
			row += r.Syntax.RowStart(text[row:], pos-row)
			if row == pos {
				return pos
			}
		}
		pos += next
	}
	return len(text)
}

// countFilled counts the lines that are not blank.
func (r *Reader) countFilled(text string) (n int) {
	for text = r.Syntax.TrimBlank(text); text != ""; n++ {
		text = r.Syntax.TrimBlank(text[:LastStart(text)])
	}
	return n
}

// footerLines returns how many last lines are no rows. The trailer is one of them.
func (r *Reader) footerLines() int {
	if r.Frame.Trailer != "" {
		return max(r.Frame.SkipFooter, 1)
	}
	return r.Frame.SkipFooter
}

func (r *Reader) seeksFooter() bool { return r.AtEnd != nil && r.Frame.SeeksFooter() }

// hold queues a run behind as much as the end of the file may need.
func (r *Reader) hold(run Run) {
	switch {
	case run.Text == "":
	case r.footerLines() > 0:
		r.held.Keep = r.footerLines()
		n := r.countFilled(run.Text)
		r.held.Push(run, n, n)
	default:
		if r.seeksFooter() {
			r.held.Keep = footerBytes
		}
		r.held.Push(run, len(run.Text), len(r.Syntax.TrimBlank(run.Text)))
	}
}

// settleEnd deals with the runs that were held back, now that they are known to be the last. It returns io.EOF if the file is sound.
func (r *Reader) settleEnd() error {
	err := io.EOF
	report := Run{Line: r.line, Skipped: r.end.afterStop, Unterminated: r.end.unterminated}
	if r.Frame.Trailer != "" {
		err = cmp.Or(r.checkTrailer(), err)
		report.Skipped--
		report.Unterminated = false // the trailer shows that nothing was cut off
	}
	left := r.footerLines() - r.end.afterStop
	var last []Ending
	for run, from := range r.held.Backward() {
		if left > 0 {
			kept := r.withoutLast(run.Text, left)
			dropped := r.countFilled(run.Text[len(kept):])
			run.Text = kept
			left -= dropped
			report.Skipped += dropped
		}
		last = append([]Ending{{*run, from}}, last...)
	}
	if r.seeksFooter() {
		r.AtEnd(last)
	}
	for run := range r.held.Backward() {
		run.Skipped = report.Skipped
		run.Unterminated = report.Unterminated
		return err
	}
	if report.Skipped > 0 || report.Unterminated {
		r.held.Push(report, 0, 0)
	}
	return err
}

// WithoutFooter drops the lines that skip_footer and trailer pass over from a text that ends the file.
func (r *Reader) WithoutFooter(text string) string {
	if r.footerLines() == 0 {
		return text
	}
	return text[:r.lastLinesStart(text, r.footerLines())]
}

// withoutLast drops the last n lines that are not blank, and the rest of any row that they are part of.
func (r *Reader) withoutLast(text string, n int) string {
	return text[:r.Syntax.RowStart(text, r.lastLinesStart(text, n))]
}

func (r *Reader) lastLinesStart(text string, n int) int {
	for ; n > 0 && text != ""; n-- {
		text = text[:LastStart(r.Syntax.TrimBlank(text))]
	}
	return len(text)
}

// checkTrailer holds the last line that is not blank to the trailer's pattern.
func (r *Reader) checkTrailer() error {
	last := r.end.lastStopped
	for run := range r.held.Backward() {
		if last.Text == "" {
			last = *run
		}
	}
	start := r.lastLinesStart(last.Text, 1)
	r.end.trailerLine = r.line
	if last.Text != "" {
		r.end.trailerLine = last.Line + int64(Count(last.Text[:start]))
	}
	length, _ := First(last.Text[start:])
	line := strings.TrimSpace(last.Text[start : start+length])
	count, ok := r.Frame.MatchTrailer(line)
	if !ok { // a spreadsheet fills the line up with separators
		count, ok = r.Frame.MatchTrailer(r.Syntax.TrimBlank(line))
	}
	if !ok {
		return frame.Refusal("trailer", "line %d: the last line does not match trailer, so the file may have been cut short", r.end.trailerLine)
	}
	r.end.trailerCount = strings.Clone(count) // it outlasts its run
	return nil
}

// Finish implements [etl.Finisher]: it holds the trailer's count against the rows read.
func (r *Reader) Finish(rows int64) error {
	if r.end.trailerCount == "" {
		return nil
	}
	count, err := strconv.ParseInt(strings.TrimSpace(r.end.trailerCount), 10, 64)
	if err != nil {
		return frame.Refusal("trailer", "line %d: the count in the trailer is not a whole number", r.end.trailerLine)
	}
	if count != rows {
		return frame.Refusal("trailer", "line %d: the trailer counts %d rows, and the file has %d", r.end.trailerLine, count, rows)
	}
	return nil
}
