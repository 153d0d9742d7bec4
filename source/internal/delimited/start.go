package delimited

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// IsReject reports whether input, of which it reads only the start, is a reject file.
func IsReject(input io.Reader, maxLine int) bool {
	separator, _ := NewReader(input, Settings{MaxLine: maxLine}).start() // reading the file meets any error again
	return separator != ""
}

// ofRejects returns the settings of a reject file, for which few of the feed's hold.
func (s Settings) ofRejects(separator string) Settings {
	// A row that was within the limit may now have each quote twice, and has the added columns.
	const added = 1 << 20
	return Settings{
		Separator:    separator,
		Quote:        '"',
		Trim:         s.Trim && !s.Strict,
		Frame:        frame.OfRejects(),
		MaxLine:      max(s.MaxLine, 2*s.MaxLine+added),
		MaxColumns:   s.MaxColumns + len(rejectfile.Columns(true)),
		trustsQuotes: true,
	}
}

// start takes Excel's sep= line. It returns the separator of a reject file, or else "".
func (r *Reader) start() (separator string, err error) {
	line, length, err := r.input.PeekLine()
	if separator, ok := separatorLine(line); ok {
		r.input.Take(length)
		if r.Separator == "" {
			r.Separator = separator
		}
		line, length, err = r.input.PeekLine()
	}
	if strings.Count(line, `"`)%2 == 1 { // a header has a line break in it
		line, err = r.peekQuoted(length)
	}
	return rejectSeparator(line), err
}

// peekQuoted returns the next line, of a length, which leaves a quote open, and the lines up to the one that closes it.
func (r *Reader) peekQuoted(length int) (string, error) {
	const longestRest = 64 << 10
	text, _, err := r.input.Peek(length + longestRest)
	text = text[:min(len(text), length+longestRest)]
	end := length
	for quotes := 1; quotes%2 == 1 && end < len(text); {
		_, next := lines.First(text[end:])
		quotes += strings.Count(text[end:end+next], `"`)
		end += next
	}
	return text[:min(end, len(text))], err
}

func separatorLine(line string) (separator string, ok bool) {
	const prefix = "sep="
	line = strings.Trim(line, `"`)
	if len(line) <= len(prefix) || !strings.EqualFold(line[:len(prefix)], prefix) {
		return "", false
	}
	_, size := utf8.DecodeRuneInString(line[len(prefix):])
	separator = line[len(prefix) : len(prefix)+size]
	return separator, strings.Trim(line[len(prefix)+size:], separator+" ") == ""
}

// rejectSeparator returns the separator of the reject file whose text starts so, or "" if it is none.
func rejectSeparator(text string) string {
	const longest = 8
	last := strings.LastIndex(text, rejectfile.Column) // an earlier one is the feed's own
	if last < 0 {
		return ""
	}
	between, rest, followed := strings.Cut(text[last+len(rejectfile.Column):], rejectfile.Reason)
	if !followed || len(between) > longest || !strings.Contains(rest, rejectfile.Line) || !strings.Contains(rest, rejectfile.Detail) {
		return ""
	}
	separator := strings.Trim(between, `"`)
	if trimmed := strings.Trim(separator, " "); trimmed != "" {
		separator = trimmed
	}
	if strings.ContainsAny(separator, "\"\r\n") {
		return ""
	}
	return separator
}
