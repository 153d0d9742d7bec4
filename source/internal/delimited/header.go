package delimited

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// Header implements [etl.Reader].
func (r *Reader) Header(want etl.Want) (etl.Header, error) {
	if err := r.preamble(); err != nil {
		return etl.Header{}, err
	}
	best, err := r.topLayout(want)
	if err != nil {
		return etl.Header{}, err
	}
	r.dialect = best.dialect
	header := etl.Header{Names: best.names, Positional: r.NoHeader, Separator: best.Separator}
	if !r.NoHeader {
		header.Line = best.header.line
		r.take(best.header.next)
	}
	return header, nil
}

// peekLine returns the next line, and its length with its line end, which is 0 at the end of the file.
func (r *Reader) peekLine() (line string, length int, err error) {
	for size := 1; ; size *= 2 {
		text, last, err := r.input.Peek(size)
		if err != nil {
			return "", 0, err
		}
		end, next := firstLine(text)
		if end > r.MaxLine {
			return "", 0, limits.Line(r.line, r.MaxLine)
		}
		if last || next < len(text) {
			return text[:end], next, nil
		}
		size = max(size, len(text))
	}
}

// preamble takes Excel's sep= line and the lines to skip, and sets aside the
// settings that do not hold for a reject file.
func (r *Reader) preamble() error {
	separator, length, err := r.start()
	if separator != "" {
		// A row that was within the limit may now have each quote twice, and has the added columns.
		const added = 1 << 20
		r.Settings = Settings{
			Separator: separator, Quote: '"', Trim: r.Trim && !r.Strict, HasSkipRows: true,
			MaxLine: max(r.MaxLine, 2*r.MaxLine+added), MaxColumns: r.MaxColumns + len(rejectfile.Columns(true)),
		}
	}
	for err == nil && length > 0 && r.line <= int64(r.SkipRows) {
		r.take(length)
		_, length, err = r.peekLine()
	}
	return err
}

// IsReject reports whether input, of which it reads only the start, is a reject file.
func IsReject(input io.Reader, maxLine int) bool {
	separator, _, _ := NewReader(input, Settings{MaxLine: maxLine}).start() // reading the file meets any error again
	return separator != ""
}

// start takes a sep= line. It returns the separator of a reject file, or else "", and the length of the next line.
func (r *Reader) start() (separator string, length int, err error) {
	const longestRest = 64 << 10
	line, length, err := r.peekLine()
	if separator, ok := separatorLine(line); ok {
		r.take(length)
		if r.Separator == "" {
			r.Separator = separator
		}
		line, length, err = r.peekLine()
	}
	if strings.Count(line, `"`)%2 == 1 { // a header has a line break in it
		var text string
		text, _, err = r.input.Peek(length + longestRest)
		text = text[:min(len(text), length+longestRest)]
		end := length
		for quotes := 1; quotes%2 == 1 && end < len(text); {
			_, next := firstLine(text[end:])
			quotes = quotes + strings.Count(text[end:end+next], `"`)
			end = end + next
		}
		line = text[:min(end, len(text))]
	}
	return rejectSeparator(line), length, err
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

// topLayout reads enough of the file to find the header in and to sample its rows, whatever the size of chunks.
func (r *Reader) topLayout(want etl.Want) (*layout, error) {
	for size := 16 << 10; ; size *= 4 {
		text, last, err := r.input.Peek(size)
		if err != nil {
			return nil, err
		}
		if len(text) > size {
			text = text[:size]
			last = false
		}
		if last && r.Trailer != nil {
			text = text[:lastLineStart(strings.TrimRight(text, " \t\r\n"))]
		}
		if best, err := r.bestLayout(text, last, want); !errors.Is(err, errFewRows) {
			return best, err
		}
	}
}

var errNoHeader = errors.New("the file is empty: it has no header and no rows")

// candidates are the separators that need no declaring. The first is taken where a file shows none.
const candidates = ",;\t|"

func (r *Reader) bestLayout(text string, last bool, want etl.Want) (*layout, error) {
	separators := []string{r.Separator}
	if r.Separator == "" {
		separators = separators[:0]
		for i := range len(candidates) {
			if i == 0 || strings.IndexByte(text, candidates[i]) >= 0 {
				separators = append(separators, candidates[i:i+1])
			}
		}
	}
	var best, rival *layout
	for _, separator := range separators {
		l, err := r.layout(newDialect(r.Settings, separator), text, last, want)
		switch {
		case err != nil:
			return nil, err
		case l == nil: // under this separator, every line is blank
			if !r.NoHeader {
				return nil, errNoHeader
			}
			return r.emptyLayout(separator, want), nil
		case best == nil || l.compare(best) > 0:
			best = l
			rival = nil
		case l.compare(best) == 0 && l.width > 1:
			rival = l
		}
	}
	if rival != nil {
		return nil, fmt.Errorf("line %d: both %q and %q could be the separator; name it with separator", best.header.line, best.Separator, rival.Separator)
	}
	if best.width > r.MaxColumns {
		return nil, limits.Columns(best.header.line, r.MaxColumns)
	}
	return best, best.doubt
}
