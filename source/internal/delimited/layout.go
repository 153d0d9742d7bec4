package delimited

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// A layout is the top of a file as it reads under one separator.
type layout struct {
	*dialect
	// rows are the file's first rows, and sampled their text. Headers and body are among them.
	rows, headers, body []frame.Row
	sampled             string
	// complete says that the body has all the rows of the file.
	complete bool
	head     frame.Head
	names    []string
	// bodyStart is where the text under the header starts, and skipped counts the lines above the header.
	bodyStart int
	skipped   int64
	// firstLine is, in a file with no header, the line of the first row that fits.
	firstLine int64
	// fitting and misfits count the rows of the body that do and do not have the width.
	fitting, misfits int
	// doubt is why the header cannot be trusted, should this layout be the best.
	doubt error
}

// compare is positive if l explains the file better than other.
func (l *layout) compare(other *layout) int {
	if l.width == 1 && other.width == 1 {
		return l.head.Named - other.head.Named
	}
	if order := cmp.Or(l.head.Named-other.head.Named, min(l.width, 2)-min(other.width, 2), l.divided()-other.divided()); order != 0 {
		return order
	}
	return cmp.Or(
		l.standing()-other.standing(),
		l.outranks(other)-other.outranks(l),
		(l.fitting-l.misfits)-(other.fitting-other.misfits),
		l.width-other.width,
	)
}

// divided counts the rows that have the separator, where rows may be short: any row fits then.
func (l *layout) divided() (n int) {
	for _, row := range l.rows {
		if l.ShortRows && len(row.Cells) > 1 {
			n++
		}
	}
	return n
}

// standing is 1 if the header has names over values, in rows that mostly fit it. If it has many names, the rows may be wider.
func (l *layout) standing() int {
	const manyNames = 5
	isNarrower := func(row frame.Row) bool { return len(row.Cells) < l.width }
	divides := l.width >= manyNames && !slices.ContainsFunc(l.body, isNarrower)
	if (l.halfFit() || divides) && l.standsOut() {
		return 1
	}
	return 0
}

// outranks is 1 if the first line, which other takes for a title, is a header here: it is no narrower, and has half of the rows or more than other.
func (l *layout) outranks(other *layout) int {
	if l.head.First == 0 && other.head.First > 0 && l.width >= other.width && (l.halfFit() || l.fitting > other.fitting) {
		return 1
	}
	return 0
}

func (l *layout) halfFit() bool { return l.fitting > 0 && l.fitting >= l.misfits }

func (l *layout) standsOut() bool {
	return len(l.headers) > 0 && frame.StandsOut(l.headers[len(l.headers)-1], l.body)
}

// byPosition lays out a file that has no header.
func (l *layout) byPosition(want etl.Want) {
	l.body = frame.Body(l.rows)
	l.width = l.positionalWidth(want)
	l.names = make([]string, l.width)
	l.measure(1)
	if l.width > 1 && l.width == len(want.Headers) && l.fitting > l.misfits {
		l.head.Named = l.width // a field for each column is all that shows the separator to be the right one
	}
	if i := slices.IndexFunc(l.body, l.fitsRow); i >= 0 {
		l.firstLine = l.body[i].Line
	}
}

// positionalWidth is the table's own if any row has it, and otherwise the most common, or the greatest if rows may be short.
func (l *layout) positionalWidth(want etl.Want) int {
	known := len(want.Headers)
	if known > 0 && (len(l.body) == 0 || (l.ShortRows && !want.Others)) {
		return known
	}
	width := 1
	most := 0
	seen := make(map[int]int)
	for _, row := range l.body {
		n := len(row.Cells)
		if !want.Others && known > 0 && (n == known || (n == known+1 && row.Extent() <= known)) {
			return known
		}
		seen[n]++
		if l.ShortRows {
			width = max(width, n)
		} else if n > 0 && seen[n] > most {
			width = n
			most = seen[n]
		}
	}
	return width
}

// byHeader lays out a file that has a header.
func (l *layout) byHeader(want etl.Want) {
	shape := frame.Counted
	if l.ShortRows {
		shape = frame.Short
	}
	l.head = l.Frame.FindHeader(l.rows, shape, want)
	l.headers = l.rows[l.head.First:l.head.Body]
	l.body = frame.Body(l.rows[l.head.Body:])
	l.width = max(len(l.head.Names), 1)
	if !l.Strict {
		l.width = l.usedWidth(want)
	}
	l.names = make([]string, l.width)
	copy(l.names, l.head.Names)
	l.measure(1, len(l.head.Names)-l.width, 2)

	line := l.headers[0].Line
	l.doubt = l.head.Doubt
	switch {
	case l.head.Names == nil:
		l.doubt = frame.Refusal(quoteSetting, "line %d: in the header, %s", line, unclosedQuote.Detail)
	case l.doubt == nil && l.head.Named == 0 && want.Others && !l.Frame.HasSkipRows && l.fitting == 0 && l.misfits > 1:
		l.doubt = l.fitsNoRow()
	}
}

func (l *layout) fitsNoRow() error {
	first := l.body[0]
	if fields := len(first.Cells); fields < l.width && 2*fields > l.width && l.standsOut() {
		return frame.Refusal("csv.short_rows", "line %d has %d fields and no row below it has (line %d has %d); let rows end early with short_rows, "+
			"or if it is a title, say how many lines stand above the header with skip_rows", l.headers[0].Line, l.width, first.Line, fields)
	}
	problem := fmt.Sprintf("line %d has %d fields and no row below it has (line %d has %d), so it may be a title; say how many lines stand above the header with skip_rows",
		l.headers[0].Line, l.width, first.Line, len(first.Cells))
	if len(first.Cells) < l.width {
		problem += ", or let rows end early with short_rows"
	} else if len(first.Cells) == l.width+1 {
		problem += ", or if the header lacks the name of the first column, set header to false as well"
	}
	return frame.Refusal("skip_rows", "%s", problem)
}

// usedWidth leaves out the blank names at the end of the header, over columns that nothing is in. The last
// is a column only if most rows have its field too. A table that is made from the header gets it once a row fills it.
func (l *layout) usedWidth(want etl.Want) int {
	named := frame.Row{Cells: l.head.Names}.Extent()
	if named == l.width || l.width == 1 {
		return l.width
	}
	used := max(named, 1)
	asWide := 0
	for _, row := range l.body {
		used = max(used, row.Extent())
		if len(row.Cells) == l.width {
			asWide++
		}
	}
	if 2*asWide <= l.votes() {
		return min(used, l.width-1)
	}
	if !want.Others && named == l.width-1 {
		return l.width
	}
	for field := used; field < l.width && len(want.Headers) > 0; field++ {
		if slices.Contains(want.Headers, colname.Position(field)) {
			used = field + 1
		}
	}
	return min(used, l.width)
}

// votes counts the rows of the body that have a say in how rows end. A title or a note, with far fewer fields, has none.
func (l *layout) votes() (n int) {
	for _, row := range l.body {
		if 2*len(row.Cells) >= l.width {
			n++
		}
	}
	return n
}

// measure allows rows one of some numbers of extra empty fields if most have it, and counts the rows that fit.
func (l *layout) measure(extras ...int) {
	for _, extra := range extras {
		padded := 0
		for _, row := range l.body {
			if len(row.Cells) == l.width+extra && row.Extent() <= l.width {
				padded++
			}
		}
		if extra > 0 && padded*2 > l.votes() && !l.Strict {
			l.extra = extra
			l.needsExtra = len(l.head.Names) == l.width+extra
		}
	}
	for _, row := range l.body {
		if l.fitsRow(row) {
			l.fitting++
		} else {
			l.misfits++
		}
	}
}

func (l *layout) fitsRow(row frame.Row) bool {
	return row.Cells != nil && l.fits(len(row.Cells), row.Extent() > l.width)
}
