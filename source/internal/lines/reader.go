// Package lines cuts a text file into runs of whole rows, and applies the settings
// that say where its rows start and end: skip_rows, stop_at, skip_footer and trailer.
package lines

import (
	"io"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/textbuf"
)

// A Run is whole rows of text.
type Run struct {
	Text string
	// Line is the one on which the text starts.
	Line int64
	// Skipped counts lines that a setting has passed over, and Unterminated says that the file's last line has no line end.
	Skipped      int
	Unterminated bool
	// blank is what BlankAbove gives for the first line.
	blank frame.Blank
	loan  textbuf.Loan
}

// Recycle says that nothing holds any of the text. It must not be called beside a method of the reader.
func (r Run) Recycle() { r.loan.Return() }

// BlankAbove returns the last blank line above the one that starts at a position and has a number. It looks
// back only [frame.Apart] lines: a line further up than that stands for none. The title is the whole line under it.
func (r Run) BlankAbove(pos int, line int64, syntax interface{ TrimBlank(text string) string }) frame.Blank {
	under := ""
	for back := int64(1); pos > 0 && back <= frame.Apart; back++ {
		above := strings.TrimSuffix(strings.TrimSuffix(r.Text[:pos], "\n"), "\r")
		pos = LastStart(above)
		if syntax.TrimBlank(above[pos:]) == "" {
			return frame.Blank{Line: line - back, Title: under}
		}
		under = above[pos:]
	}
	if pos == 0 && r.blank.Title == "" {
		return frame.Blank{Line: r.blank.Line, Title: under}
	}
	return r.blank
}

// Report tells a load what the run knows besides its text.
func (r Run) Report(rows *etl.Rows) {
	rows.SkipLines(r.Skipped)
	if r.Unterminated {
		rows.Unterminated()
	}
}

// A Reader reads UTF-8 text that has no byte-order mark. Its fields may change until the first Next.
type Reader struct {
	Frame   *frame.Frame
	MaxLine int
	// Syntax is at first that each line is a row.
	Syntax Syntax
	// AtEnd, if set, is given the last rows before any of them is handed out, unless the frame says where they end.
	AtEnd func(last []Ending)

	input *textbuf.Buffer
	line  int64       // on which the input's text starts
	blank frame.Blank // of the next run
	// longRow is the length of the last run, if that was far longer than was asked for.
	longRow int
	held    frame.Holdback[Run]
	// after is what Next returns after the runs that are held, once no more will come.
	after error
	end   end
}

// An Ending is a run of which the rows that end after From are among the last of the file.
type Ending struct {
	Run
	From int
}

// NewReader reads nothing yet.
func NewReader(input io.Reader, f *frame.Frame, maxLine int) *Reader {
	return &Reader{Frame: f, MaxLine: maxLine, Syntax: oneLine{}, input: textbuf.New(input), line: 1, blank: frame.NoBlank}
}

// Line returns the line on which the text of Peek starts.
func (r *Reader) Line() int64 { return r.line }

// Peek returns the text not yet taken, at least size bytes of it unless last says
// that no more will follow. A Ctrl-Z that ends the file is no part of it.
func (r *Reader) Peek(size int) (text string, last bool, err error) {
	text, last, err = r.input.Peek(size)
	if last {
		text = strings.TrimRight(text, "\x1a")
	}
	return text, last, err
}

// Take returns the first n bytes of what Peek returned, and goes past them.
func (r *Reader) Take(n int) string {
	text, _ := r.lend(n)
	return text
}

func (r *Reader) lend(n int) (string, textbuf.Loan) {
	text, loan := r.input.Lend(n)
	r.line += int64(Count(text))
	if n > 0 {
		r.end.see(text)
	}
	return text, loan
}

// PeekLine returns the next line, and its length with its line end, which is 0 at the end of the file.
func (r *Reader) PeekLine() (line string, length int, err error) {
	for size := 1; ; size *= 2 {
		text, last, err := r.Peek(size)
		if err != nil {
			return "", 0, err
		}
		end, next := First(text)
		if end > r.MaxLine {
			return "", 0, limits.Line(r.line, r.MaxLine)
		}
		if last || next < len(text) {
			return text[:end], next, nil
		}
		size = max(size, len(text))
	}
}

// SkipRows takes the lines that skip_rows passes over, and any that skip_lines or only_lines
// does right after them. It returns how many were not blank.
func (r *Reader) SkipRows() (skipped int64, err error) {
	for {
		line, length, err := r.PeekLine()
		if err != nil || length == 0 {
			return skipped, err
		}
		if r.line > int64(r.Frame.SkipRows) && (!r.Frame.Skips(line) || r.mayEnd(length)) {
			return skipped, nil
		}
		if r.Syntax.TrimBlank(line) != "" {
			skipped++
		}
		r.Take(length)
	}
}

// mayEnd reports whether the next line, of a length, may be the trailer.
func (r *Reader) mayEnd(length int) bool {
	const room = 1 << 10
	if r.Frame.Trailer == "" {
		return false
	}
	text, _, _ := r.Peek(length + room) // the next Peek meets any error again
	return r.Syntax.TrimBlank(text[length:min(len(text), length+room)]) == ""
}

// Next returns about size bytes of rows, or [io.EOF] once the file has been read whole and found sound.
func (r *Reader) Next(size int) (Run, error) {
	for {
		if run, ok := r.held.Pop(r.after != nil); ok {
			return run, nil
		}
		if r.after != nil {
			return Run{}, r.after
		}
		run, last, err := r.cut(size)
		if err != nil {
			return Run{}, err
		}
		r.hold(r.stop(run))
		if last {
			r.after = r.settleEnd()
		}
	}
}

// cut takes the next run, and says whether it is the last. A line past the limit ends
// the file, so that a fault in the rows before it is still met first.
func (r *Reader) cut(size int) (run Run, last bool, err error) {
	run.Line = r.line
	run.blank = r.blank
	// One row far longer than size is mostly followed by others.
	for window := max(size, r.longRow+r.longRow/32); ; window *= 2 {
		text, last, err := r.Peek(window)
		if err != nil {
			return run, false, err
		}
		last = last && len(text) <= window
		text = text[:min(len(text), window)]
		if n := r.Syntax.Cut(text, size, last); n > 0 || text == "" {
			run.Text, run.loan = r.lend(n)
			last = last && n == len(text)
			if !last {
				r.blank = run.BlankAbove(n, r.line, r.Syntax)
			}
			if r.blank.Line < r.line-frame.Apart {
				r.blank = frame.NoBlank
			}
			r.blank.Title = strings.Clone(r.blank.Title) // it outlasts its run
			r.longRow = 0
			if n > 2*size {
				r.longRow = n
			}
			return run, last, nil
		}
		if end, _ := First(text); end > r.MaxLine {
			r.after = limits.Line(r.line, r.MaxLine)
			return run, false, nil
		}
	}
}
