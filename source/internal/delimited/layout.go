package delimited

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/heading"
)

// A layout is the top of a file as it reads under one separator.
type layout struct {
	*dialect
	header sampled
	names  []string
	// named counts the wanted headers that it has; fitting and misfits the rows that do and do not have its width.
	named, fitting, misfits int
	// doubt is why the header cannot be trusted, should this layout be the best.
	doubt error
}

// A sampled row has no cells if its quoting is broken.
type sampled struct {
	cells []string
	line  int64
	next  int // where the following row starts
}

// filledTo returns the number of fields up to the last that is not empty.
func (s sampled) filledTo() int {
	n := len(s.cells)
	for n > 0 && s.cells[n-1] == "" {
		n--
	}
	return n
}

// compare is positive if l explains the file better than other.
func (l *layout) compare(other *layout) int {
	if l.width == 1 && other.width == 1 {
		return l.named - other.named
	}
	return cmp.Or(l.named-other.named, min(l.width, 2)-min(other.width, 2), l.fitting-other.fitting, other.misfits-l.misfits, l.width-other.width)
}

// errFewRows asks for more of the file. Lines are no measure of that, since a quote may span them or never close.
var errFewRows = errors.New("too few rows for a sample")

// sample returns the first rows that are not blank, or as many as twice the longest line has room for.
func (r *Reader) sample(d *dialect, text string, last bool) ([]sampled, error) {
	s := &r.cutter
	s.reset(d, text, last)
	var rows []sampled
	cells := make([]string, 16)
	for line := r.line; len(rows) < heading.Top+heading.Sample; line += 1 + int64(s.breaks) {
		found := unfinished
		if s.pos < len(text) {
			found = s.next(cells)
		}
		// A header one past the limit may only end in a separator; two past, it is too wide.
		if n := min(s.fields, r.MaxColumns+2); found == whole && n > len(cells) {
			cells = make([]string, n)
			s.pos = s.start
			s.next(cells)
		}
		switch {
		case found == tooLong:
			return nil, limits.Line(line, r.MaxLine)
		case found == unfinished && !last && len(text)/2 < r.MaxLine:
			return nil, errFewRows
		case found == unfinished:
			return rows, nil
		case found != whole:
			rows = append(rows, sampled{nil, line, s.pos})
		case !s.isBlank(cells):
			rows = append(rows, sampled{slices.Clone(cells[:min(s.fields, len(cells))]), line, s.pos})
		}
	}
	return rows, nil
}

// layout returns nil if there are no rows.
func (r *Reader) layout(d *dialect, text string, last bool, want etl.Want) (*layout, error) {
	rows, err := r.sample(d, text, last)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	l := &layout{dialect: d, header: rows[0]}
	if r.NoHeader {
		rows = rows[:min(len(rows), heading.Sample)]
		l.width = positionalWidth(rows, want)
		l.names = make([]string, l.width)
		l.measure(rows, 1)
		if l.width > 1 && l.width == len(want.Headers) && l.fitting > l.misfits {
			l.named = l.width // a field for each column is all that shows the separator to be the right one
		}
		return l, nil
	}

	cells := make([][]string, len(rows))
	for i, row := range rows {
		cells[i] = row.cells
	}
	if r.HasSkipRows {
		cells = cells[:1]
	}
	var index int
	index, l.named = heading.Find(cells, want)
	l.header = rows[index]
	titles := rows[:index]
	body := rows[index+1 : min(len(rows), index+1+heading.Sample)]
	l.width = max(len(l.header.cells), 1)
	if !r.Strict {
		l.dropBlankHeaders(body)
	}
	l.names = make([]string, l.width)
	copy(l.names, l.header.cells)
	l.measure(body, max(1, len(l.header.cells)-l.width))

	if l.header.cells == nil {
		l.doubt = fmt.Errorf("line %d: in the header, %s", l.header.line, d.fault(broken, 0))
	} else if l.named == 0 && want.Others && !r.HasSkipRows {
		l.doubt = cmp.Or(l.mistrust(titles, body), heading.Doubt(cells, index, func(i int) int64 { return rows[i].line }))
	}
	return l, nil
}

func (r *Reader) emptyLayout(separator string, want etl.Want) *layout {
	l := &layout{dialect: newDialect(r.Settings, separator)}
	l.width = max(len(want.Headers), 1)
	l.names = make([]string, l.width)
	return l
}

// dropBlankHeaders ignores a separator that ends the header, and any more of
// them over columns that a spreadsheet wrote though nothing is in them.
func (l *layout) dropBlankHeaders(body []sampled) {
	if l.header.filledTo() == l.width || l.width == 1 {
		return
	}
	used := max(l.header.filledTo(), 1)
	for _, row := range body {
		used = max(used, row.filledTo())
	}
	l.width = min(used, l.width-1)
}

// measure allows rows up to so many extra empty fields if most have them, and counts the rows that fit.
func (l *layout) measure(rows []sampled, mostExtra int) {
	for _, extra := range [...]int{1, mostExtra} {
		padded := 0
		for _, row := range rows {
			if len(row.cells) == l.width+extra && row.filledTo() <= l.width {
				padded++
			}
		}
		if padded*2 > len(rows) && !l.Strict {
			l.extra = extra
		}
	}
	for _, row := range rows {
		if l.fits(len(row.cells), row.filledTo() > l.width) {
			l.fitting++
		} else {
			l.misfits++
		}
	}
}

// positionalWidth is the table's own if any row has it, and otherwise the most common.
func positionalWidth(rows []sampled, want etl.Want) int {
	width := 1
	most := 0
	seen := make(map[int]int)
	for _, row := range rows {
		n := len(row.cells)
		known := len(want.Headers)
		if !want.Others && known > 0 && (n == known || (n == known+1 && row.filledTo() <= known)) {
			return known
		}
		seen[n]++
		if n > 0 && seen[n] > most {
			width = n
			most = seen[n]
		}
	}
	return width
}

// mistrust keeps a new table from being made out of a line that may not be its header.
func (l *layout) mistrust(titles, body []sampled) error {
	const settle = "say how many lines stand above the header with skip_rows"
	isText := func(cell string) bool { return strings.Trim(cell, "0123456789+-.,") != "" }
	if i := slices.IndexFunc(titles, func(title sampled) bool { return title.cells == nil }); i >= 0 {
		return fmt.Errorf("line %d may be a title, or a header with a broken quote; %s", titles[i].line, settle)
	}
	if len(titles) > 0 && !slices.ContainsFunc(l.names, isText) {
		return fmt.Errorf("line %d may be a title, or the header of one column of numbers; %s, and name the separator", titles[len(titles)-1].line, settle)
	}
	if l.fitting == 0 && l.misfits > 1 {
		return fmt.Errorf("line %d has %d fields and no row below it has (line %d has %d), so it may be a title; %s",
			l.header.line, l.width, body[0].line, len(body[0].cells), settle)
	}
	return nil
}
