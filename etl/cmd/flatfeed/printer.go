package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
)

// A printer writes lines for a person. Files come from strangers, so no text that
// it is given can move the cursor, start a line or recolour the terminal.
type printer struct {
	out    io.Writer
	colour bool
	// width is the terminal's, or 0.
	width int
	// err is that of the last write that failed.
	err error
}

func newPrinter(out io.Writer) *printer {
	// The console that Windows has had longest shows escapes as text.
	escapes := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	p := &printer{out: out}
	if file, ok := out.(*os.File); ok && isTerminal(file) {
		p.colour = escapes && os.Getenv("NO_COLOR") == ""
		p.width, _, _ = term.GetSize(int(file.Fd())) // with none, lines stay whole
	}
	return p
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func sameFile(a, b io.Writer) bool {
	var infos []os.FileInfo
	for _, w := range []io.Writer{a, b} {
		if file, ok := w.(*os.File); ok {
			if info, err := file.Stat(); err == nil {
				infos = append(infos, info)
			}
		}
	}
	return len(infos) == 2 && os.SameFile(infos[0], infos[1])
}

// painted is text of our own, whose escapes are meant.
type painted string

// The colours, as the terminal numbers them.
const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
)

func (p *printer) paint(colour, text string) painted {
	text = harmless(text)
	if !p.colour {
		return painted(text)
	}
	return painted("\x1b[" + colour + "m" + text + "\x1b[0m")
}

func (p *printer) status(status job.Status, width int) painted {
	colour := faint
	switch status {
	case job.Success:
		colour = green
	case job.Warning:
		colour = yellow
	case job.Failed:
		colour = red
	}
	return p.paint(colour, fmt.Sprintf("%-*s", width, status))
}

func (p *printer) line(format string, args ...any) {
	for i, arg := range args {
		switch arg.(type) {
		case painted, int, int64:
		case error:
			args[i] = harmless(oneLine(fmt.Sprint(arg)))
		default:
			args[i] = harmless(fmt.Sprint(arg))
		}
	}
	if _, err := fmt.Fprintln(p.out, strings.TrimRight(fmt.Sprintf(format, args...), " ")); err != nil {
		p.err = err
	}
}

// prose prints an indented line, which on a terminal breaks between words and keeps its indent.
func (p *printer) prose(indent, text string) {
	line := indent
	for word := range strings.SplitAfterSeq(harmless(oneLine(text)), " ") {
		if p.width > 2*len(indent) && line != indent && utf8.RuneCountInString(line+word) > p.width {
			p.line("%s", line)
			line = indent + "  "
		}
		line += word
	}
	p.line("%s", line)
}

func (p *printer) next(format string, args ...any) {
	p.line("%s %s", p.paint(bold, "Next:"), fmt.Sprintf(format, args...))
}

func (p *printer) mistake(file string, mistake definition.Mistake) {
	place := "flatfeed:"
	if file != "" {
		place = file + ":"
	}
	if mistake.Line > 0 {
		place += fmt.Sprintf(" line %d:", mistake.Line)
	}
	p.line("%s %s", p.paint(bold, place), mistake.Message)
}

// harmless spells out control characters, changes of writing direction and invalid bytes.
func harmless(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(text[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return b.String()
}

// oneLine joins the indented list that some drivers make of an error.
func oneLine(text string) string { return strings.ReplaceAll(text, "\n\t", " ") }

// cut keeps text to so many characters.
func cut(text string, most int) string {
	for i := range text {
		most--
		if most < 0 {
			return text[:i] + "..."
		}
	}
	return text
}

// shellWord quotes text, where need be, so that a command that is copied from the screen does only what it shows.
func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit) && !strings.ContainsRune("_-./:=+@"+string(os.PathSeparator), r)
	}
	switch {
	case text != "" && !strings.ContainsFunc(text, special):
		return text
	case runtime.GOOS == "windows":
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
