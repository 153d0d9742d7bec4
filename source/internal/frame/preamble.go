package frame

import (
	"slices"
	"strings"
)

// A search finds the header of a new table, of which no name is known. It starts at the first row, and
// moves down to each later row of names that shows the rows above it to be a preamble.
type search struct {
	rows   []Row
	shape  Shape
	header int
}

// A verdict says whether the rows above a candidate are a preamble.
type verdict uint8

const (
	no verdict = iota
	yes
	unclear
)

// run returns an error if two readings remain.
func (s *search) run() (doubt error) {
	for i := 1; i < len(s.rows); i++ {
		above := s.rows[s.header:i]
		row := s.rows[i]
		if i >= Top && above[0].Filled() > 1 && !isComment(above[0]) {
			break
		}
		if row.Stops && len(above) > 1 && above[0].Filled() > 1 && isNames(above[0]) {
			break
		}
		switch s.judge(above, row, Body(s.rows[i+1:])) {
		case yes:
			s.header = i
			doubt = nil
		case unclear:
			if doubt == nil {
				doubt = Refusal("skip_rows", "line %d may be a title, and line %d the header; say how many lines stand above the header with skip_rows", above[0].Line, row.Line)
			}
		case no:
		}
	}
	broken := slices.IndexFunc(s.rows[:s.header], func(row Row) bool { return row.Cells == nil })
	if broken >= 0 && broken == s.header-1 && !s.rows[s.header].Gap && !StandsOut(s.rows[s.header], Body(s.rows[s.header+1:])) {
		return Refusal("skip_rows", "line %d may be a title, or a header with a broken quote; say how many lines stand above the header with skip_rows", s.rows[broken].Line)
	}
	return doubt
}

// judge weighs a row against the header so far, which is the first of the rows above.
func (s *search) judge(above []Row, row Row, below []Row) verdict {
	header := above[0]
	if row.Cells == nil || slices.Equal(row.Cells, header.Cells) {
		return no
	}
	if s.endsTitles(above, row, below) || (len(above) == 1 && isFence(header)) {
		return yes
	}
	if !isNames(row) || (isComment(row) && !isComment(header)) {
		return no
	}
	fitsRow := func(r Row) bool { return s.fits(r, row) }
	headsThem := len(below) == 0 || most(below, fitsRow) || (slices.ContainsFunc(below, fitsRow) && StandsOut(row, below))
	if !headsThem {
		return no
	}
	if row.Filled() == 1 && len(below) > 0 && all(below, func(r Row) bool { return r.Filled() <= 1 && !r.Gap }) {
		return inOneColumn(above, row, below)
	}
	if all(above, isComment) && !isComment(row) {
		return s.underComments(above, row, below)
	}
	if all(above, func(r Row) bool { return r.Filled() < row.Filled() }) {
		return s.underNarrower(above, row, below)
	}
	return s.underAsWide(above, row, below)
}

// fits reports whether a row has the fields of a header, but for empty ones at the end.
func (s *search) fits(row, header Row) bool {
	fields := len(row.Cells)
	switch s.shape {
	case Open:
		return true
	case Short:
		return row.Extent() <= len(header.Cells)
	default:
		return fields == len(header.Cells) || (fields >= header.Extent() && row.Extent() <= header.Extent())
	}
}

// endsTitles reports whether a row is the first with several cells, in a table of such rows. It need not be names, since the table may have no header.
func (s *search) endsTitles(above []Row, row Row, below []Row) bool {
	if row.Filled() < 2 || !all(above, func(r Row) bool { return r.Filled() < 2 }) {
		return false
	}
	if len(above) == 1 && !row.Gap && namesAllButFirst(above[0], row) {
		return false
	}
	if len(below) == 0 {
		return row.Gap || (isNames(row) && row.Filled() > 2)
	}
	return most(below, func(r Row) bool { return r.Filled() > 1 }) || StandsOut(row, below)
}

// namesAllButFirst reports whether a header lacks only the name of the first column, as pandas and R write it.
func namesAllButFirst(header, row Row) bool {
	start, _ := row.first()
	return header.cell(start) == "" && header.Filled() == row.Extent()-start-1 && header.Extent() == row.Extent()
}

// underComments judges a row under lines that start as comments do. The last of them may be the header all the same.
func (s *search) underComments(above []Row, row Row, below []Row) verdict {
	last := above[len(above)-1]
	switch {
	case row.Gap || last.Filled() != row.Filled() || StandsOut(row, below):
		return yes
	case s.header == 0 && len(above) == 1:
		return no
	}
	return unclear
}

// underNarrower judges a row that has more filled cells than any above it.
func (s *search) underNarrower(above []Row, row Row, below []Row) verdict {
	header := above[0]
	alone := len(above) == 1 && !row.Gap
	if alone && ((isNames(header) && namesAllButFirst(header, row)) || isUpperHeader(header, row)) {
		return no
	}
	// Rows that the header so far explains as well are no reason to leave it.
	outgrown := most(below, func(r Row) bool { return !s.fits(r, header) || r.Filled() > header.Filled() })
	stands := StandsOut(row, below)
	switch {
	case stands && len(above) > 1 && hasRowOf(above[1:], below):
		return no
	case stands && (row.Gap || outgrown || header.Filled() < 2):
		return secondTable(above, below)
	case len(below) == 0 && row.Gap && header.Filled() <= 2:
		return yes
	case !outgrown:
		return no
	case row.Gap || all(above, isLabelled):
		return secondTable(above, below)
	case !s.fits(row, header) && s.shape != Open && (len(above) > 1 || len(row.Cells) > len(header.Cells)+1):
		return secondTable(above, below)
	case !s.fits(row, header) || 2*header.Filled() <= row.Filled():
		return unclear
	}
	return no
}

// underAsWide judges a row that is no wider than those above it. Only a blank line, another
// number of fields, or a header so far that has values sets it apart from them.
func (s *search) underAsWide(above []Row, row Row, below []Row) verdict {
	header := above[0]
	if len(below) == 0 || row.Filled() < 2 {
		return no
	}
	if endsLabels(above, row) && StandsOut(row, below) {
		return yes
	}
	otherWidth := (!s.fits(row, header) && !most(below, func(r Row) bool { return s.fits(r, header) })) || isWiderSummary(above, row, below)
	if !row.Gap && !otherWidth && isNames(header) {
		return no
	}
	if row.hasValue() && !otherWidth && headsYears(above, below) {
		return no
	}
	stands := StandsOut(row, below)
	switch {
	case !stands && otherWidth && row.Gap && len(above) <= len(below):
		return secondTable(above, below)
	case !stands:
		return no
	case hasRowOf(above, below):
		if row.Gap && (len(above) <= len(below) || !isTable(above)) {
			return unclear
		}
		return no
	case len(above) == 1 && !otherWidth && !isLabelled(header) && profileOf(below).compare(row).unlike < 2:
		return unclear // it may be a first row with a wrong value
	}
	return secondTable(above, below)
}

// endsLabels reports whether a row follows several that start with a label and its colon, under a first line of any kind.
func endsLabels(above []Row, row Row) bool {
	startsLabel := func(r Row) bool { return isLabel(r.cell(0)) }
	return len(above) > 2 && all(above[1:], startsLabel) && !startsLabel(row)
}

// headsYears reports whether a header of words stands over its rows, so that years further down are the values of one more.
func headsYears(above, below []Row) bool {
	header := above[0]
	return !header.hasValue() && !isLabelled(header) && ((len(above) == 1 && header.Filled() > 2) || hasRowOf(above[1:], below))
}

// isWiderSummary reports whether names and a row of their values fill columns in which a table of numbers under them has nothing.
func isWiderSummary(above []Row, row Row, below []Row) bool {
	isWider := func(r Row) bool { return r.Extent() > row.Extent() }
	return len(above) == 2 && all(above, isWider) && !slices.ContainsFunc(below, isWider) && profileOf(below).compare(row).unlike > 2
}

// inOneColumn judges a row in a file of one column, where only a blank line or a comment's mark sets titles apart.
func inOneColumn(above []Row, row Row, below []Row) verdict {
	const mostTitles = 3
	if len(above) > 1 && all(above, isComment) && !isComment(row) {
		return yes
	}
	titles := slices.DeleteFunc(slices.Clone(above), func(r Row) bool { return r.Filled() == 0 })
	apart := row.Gap || above[len(above)-1].Filled() == 0 // one column spells a blank line as ""
	if !apart || len(titles) == 0 || len(titles) > min(mostTitles, len(below)) || hasRowOf(titles, below) {
		return no
	}
	isPhrase := func(r Row) bool { return strings.Contains(r.cell(0), " ") }
	switch {
	case StandsOut(row, below) || above[0].Filled() > 1 || isComment(above[0]):
		return yes
	case all(titles, isPhrase) && !isPhrase(row):
		return unclear
	}
	return no
}

// secondTable judges a header that has been found under other rows, which may be a table too.
func secondTable(above, below []Row) verdict {
	switch {
	case !isTable(above):
		return yes
	case len(above) > len(below):
		return no
	}
	return unclear
}

// isTable reports whether rows are more than titles, labels with their values, or a summary of a row or two.
func isTable(rows []Row) bool {
	const longestSummary = 3
	header := rows[0]
	if len(rows) <= longestSummary || !isNames(header) || header.Filled() < 2 || all(rows, isComment) {
		return false
	}
	if header.Filled() == 2 {
		return StandsOut(header, rows[1:]) && profileOf(rows[1:]).kind(0).isValue()
	}
	return most(rows[1:], func(row Row) bool { return row.Filled() > 2 })
}

// StandsOut reports whether a row has names over columns of values.
func StandsOut(row Row, below []Row) bool {
	like := profileOf(firstBlock(below)).compare(row)
	if row.hasValue() {
		return isPeriods(row) && !isData(row, below) && like.alike+like.unlike+like.astray > 0
	}
	return like.unlike > 0
}

// hasRowOf reports whether any of some rows could be one of a table's.
func hasRowOf(rows, table []Row) bool {
	p := profileOf(firstBlock(table))
	return slices.ContainsFunc(rows, func(row Row) bool {
		like := p.compare(row)
		return like.unlike+like.astray+like.lacks == 0 && p.hasValues() && !isLabel(row.cell(0))
	})
}

// isUpperHeader reports whether a row names a column that the row under it leaves blank, and so belongs with it.
func isUpperHeader(upper, lower Row) bool {
	start, _ := upper.first()
	return upper.Filled() > 1 && lower.cell(start) == "" && ((isNames(upper) && !isLabelled(upper)) || spansColumns(upper))
}

// spansColumns reports whether a row has several names or dates with blank cells between them, as the upper row of a header has.
func spansColumns(row Row) bool {
	start, first := row.first()
	isNumber := func(cell string) bool { return kindOf(cell).isNumber() }
	spread := row.Filled() > 2 && row.Extent()-start >= 2*row.Filled()-1
	return spread && kindOf(first) == text && !isLabel(first) && !slices.ContainsFunc(row.Cells, isNumber)
}

func isComment(row Row) bool {
	cell := row.cell(0)
	return strings.HasPrefix(cell, "# ") || strings.HasPrefix(cell, "##") || strings.HasPrefix(cell, "//") || (strings.HasPrefix(cell, "#") && row.Filled() == 1)
}

func isLabel(cell string) bool {
	return strings.HasSuffix(cell, ":") || strings.HasSuffix(cell, wideColon)
}

// isLabelled reports whether a row is a title, a comment, or a label with its value.
func isLabelled(row Row) bool {
	_, first := row.first()
	return row.Filled() < 2 || isComment(row) || isLabel(first) || strings.Contains(first, ": ") || (row.hasValue() && !isPeriods(row))
}
