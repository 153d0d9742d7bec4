package delimited

import (
	"cmp"
	"errors"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// A top is the start of a file's text.
type top struct {
	text string
	last bool
}

// errFewRows asks for more of the file. Lines are no measure of that, since a quote may span them or never close.
var errFewRows = errors.New("too few rows for a sample")

var errNoHeader = errors.New("the file is empty: it has no header and no rows")

// findLayout reads enough of the file to find the header in and to sample its rows, whatever the size of chunks.
func (r *Reader) findLayout(want etl.Want) (*layout, error) {
	for size := 16 << 10; ; size *= 4 {
		text, last, err := r.input.Peek(size)
		if err != nil {
			return nil, err
		}
		t := top{text: text[:min(len(text), size)], last: last && len(text) <= size}
		if t.last {
			t.text = r.input.WithoutFooter(t.text)
		}
		if best, err := r.bestLayout(t, want); !errors.Is(err, errFewRows) {
			return best, err
		}
	}
}

// candidates are the separators that need no declaring. The first is taken where a file shows none.
const candidates = ",;\t|"

func (r *Reader) separators(text string) []string {
	if r.Separator != "" {
		return []string{r.Separator}
	}
	var separators []string
	for i := range len(candidates) {
		if i == 0 || strings.IndexByte(text, candidates[i]) >= 0 {
			separators = append(separators, candidates[i:i+1])
		}
	}
	return separators
}

func (r *Reader) bestLayout(t top, want etl.Want) (*layout, error) {
	var best, rival *layout
	for _, separator := range r.separators(t.text) {
		l, err := r.layoutUnder(separator, t, want)
		switch {
		case err != nil:
			return nil, err
		case len(l.rows) == 0 && r.Frame.NoHeader:
			return l, nil
		case len(l.rows) == 0:
			return nil, cmp.Or(r.Frame.RefuseEmpty(), errNoHeader)
		case best == nil || l.compare(best) > 0:
			best = l
			rival = nil
		case l.compare(best) == 0 && l.width > 1:
			rival = l
		}
	}
	line := best.rows[best.head.First].Line
	if rival != nil {
		return nil, frame.Refusal(separatorSetting, "line %d: both %q and %q could be the separator; name it with separator", line, best.Separator, rival.Separator)
	}
	if best.width > r.MaxColumns {
		return nil, limits.Columns(line, r.MaxColumns)
	}
	if r.Separator == "" {
		return r.confirmSeparator(best, t, want)
	}
	return best, best.doubt
}

// layoutUnder samples the first rows that are not blank, or as many as twice the longest line has room for.
func (r *Reader) layoutUnder(separator string, t top, want etl.Want) (*layout, error) {
	l := &layout{dialect: newDialect(r.Settings, separator)}
	s := sampler{scanner: &r.cutter.scanner}
	s.start(l.dialect, t.text, r.input.Line(), t.last)
	expected := min(lines.Count(t.text)+1, frame.Top+frame.Sample)
	s.expected = expected
	l.rows = make([]frame.Row, 0, expected)
	places := make([]place, 0, expected)
	for len(l.rows) < frame.Top+frame.Sample {
		row, found := s.next()
		if found == tooLong {
			return nil, limits.Line(s.line, r.MaxLine)
		}
		if found == unfinished && !t.last && len(t.text)/2 < r.MaxLine {
			return nil, errFewRows
		}
		if found == unfinished {
			break
		}
		l.rows = append(l.rows, row)
		l.sampled = t.text[:s.scanner.pos]
		places = append(places, place{end: s.scanner.pos, skipped: s.skipped})
	}
	switch {
	case r.Frame.NoHeader:
		l.byPosition(want)
	case len(l.rows) > 0:
		l.byHeader(want)
		last := places[l.head.Body-1]
		l.bodyStart = last.end
		l.skipped = last.skipped + int64(l.head.First)
	}
	l.complete = t.last && s.scanner.pos == len(t.text) && len(l.headers)+l.head.First+len(l.body) == len(l.rows)
	return l, nil
}

// A place is where a sampled row ends, and how many lines were passed over before it.
type place struct {
	end     int
	skipped int64
}
