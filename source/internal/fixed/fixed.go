// Package fixed reads text whose fields are at fixed positions in each line.
package fixed

import (
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// A Field has the fields of source.Field, which documents them.
type Field struct {
	Name     string
	From, To int
}

// Settings say how a file is written.
type Settings struct {
	Fields       []Field
	InBytes      bool
	RecordLength int
	// Encoding is what the text has been decoded from, or nil for UTF-8.
	Encoding   encoding.Encoding
	KeepSpaces bool

	MaxLine, MaxColumns int
}

// Check returns what is wrong with the settings.
func (s Settings) Check() error {
	switch {
	case len(s.Fields) == 0:
		return frame.Refusal("fixed", "fixed needs fields")
	case len(s.Fields) > s.MaxColumns:
		return frame.Refusal("fixed", "fixed is %w of %d columns (max_columns)", limits.ErrExceeded, s.MaxColumns)
	case s.RecordLength < 0 || s.RecordLength > s.MaxLine:
		return frame.Refusal("fixed", "record_length must be from 1 to max_line")
	}
	named := make(map[string]bool)
	for _, field := range s.Fields {
		switch {
		case field.Name == "" || named[field.Name]:
			return frame.Refusal("fixed", "each field needs a name of its own, and %q is none", field.Name)
		case field.From < 1 || field.To < field.From:
			return frame.Refusal("fixed", "field %q is at %d-%d: positions count from 1, and the second is not below the first", field.Name, field.From, field.To)
		case s.RecordLength > 0 && field.To > s.RecordLength:
			return frame.Refusal("fixed", "field %q ends at %d, past record_length %d", field.Name, field.To, s.RecordLength)
		}
		named[field.Name] = true
	}
	return nil
}

// A Reader reads UTF-8 text that has no byte-order mark. It is an [etl.Reader] but for Close, and an [etl.Finisher].
type Reader struct {
	settings Settings
	frame    *frame.Frame
	lines    *lines.Reader
	ruler    ruler
	// edges are the positions at which any field starts or ends, from 0 and in order.
	edges []int
	// spans has, for each field, the places in edges of its start and its end.
	spans []span
}

type span struct{ start, end int }

// NewReader reads nothing until the header is asked for. The settings have been checked.
func NewReader(input io.Reader, settings Settings, f *frame.Frame) *Reader {
	r := &Reader{settings: settings, frame: f, ruler: newRuler(settings.InBytes, settings.Encoding)}
	switch {
	case settings.RecordLength > 0:
		input = newRecords(input, settings.RecordLength, r.ruler)
	case isEBCDIC(settings.Encoding):
		input = withLineFeeds(input)
	}
	r.lines = lines.NewReader(input, f, settings.MaxLine)
	for _, field := range settings.Fields {
		r.edges = append(r.edges, field.From-1, field.To)
	}
	slices.Sort(r.edges)
	r.edges = slices.Compact(r.edges)
	for _, field := range settings.Fields {
		start, _ := slices.BinarySearch(r.edges, field.From-1)
		end, _ := slices.BinarySearch(r.edges, field.To)
		r.spans = append(r.spans, span{start, end})
	}
	return r
}

// Header implements [etl.Reader].
func (r *Reader) Header(etl.Want) (etl.Header, error) {
	if err := r.checkLineEnds(); err != nil {
		return etl.Header{}, err
	}
	skipped, err := r.lines.SkipRows()
	header := etl.Header{SkippedLines: skipped, Separator: ","}
	for _, field := range r.settings.Fields {
		header.Names = append(header.Names, field.Name)
	}
	return header, err
}

// checkLineEnds refuses a file of one line that seems to be many records, of which all but the first would be ignored.
func (r *Reader) checkLineEnds() error {
	if r.settings.RecordLength > 0 {
		return nil
	}
	line, length, err := r.lines.PeekLine()
	if tooLong, ok := errors.AsType[*etl.SettingError](err); ok && tooLong.Setting == "max_line" {
		return frame.Refusal("fixed", "%w: if the file has no line ends, give the length of its records as record_length", err)
	}
	if err != nil {
		return err
	}
	text, last, err := r.lines.Peek(length + len("\r\n") + 1)
	if err != nil || !last || strings.TrimSpace(text[length:]) != "" {
		return err
	}
	width := r.edges[len(r.edges)-1]
	records := 0
	rest := line
	whole := true
	for ; strings.TrimSpace(rest) != ""; records++ {
		n, short := r.ruler.measure(rest, width)
		rest = rest[n:]
		whole = short == 0
	}
	// One record may well have text past its last field, but then it ends as a line does.
	if (length == len(line) && records >= 2 && (whole || records > 2)) || (whole && records > 2) {
		return frame.Refusal("fixed", "the file is one line, as long as %d records: if it has no line ends, give their length as record_length", records)
	}
	return nil
}

// Next implements [etl.Reader].
func (r *Reader) Next(size int) (etl.Chunk, error) {
	// A field that a line does not reach takes no bytes, but does take memory.
	const mostCells = 1 << 22
	run, err := r.lines.Next(min(size, max(mostCells/len(r.spans), 1)))
	if err != nil {
		return nil, err
	}
	return &chunk{r, run}, nil
}

// Finish implements [etl.Finisher].
func (r *Reader) Finish(rows int64) error { return r.lines.Finish(rows) }
