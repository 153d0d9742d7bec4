package frame

import (
	"slices"
	"strings"
	"unicode"
)

// Apart is how many lines above a header a blank one may stand, with titles between, to set another table apart.
const Apart = 5

// A Blank is the last blank line above a row. One that is more than [Apart] above it stands for none.
type Blank struct {
	Line int64
	// Title is the line under it, if that has one cell.
	Title string
}

// NoBlank is what stands above a table's first row.
var NoBlank = Blank{Line: -Apart}

// setsApart allows two lines of any kind between the blank one and a row, and more if the first is a title.
func (b Blank) setsApart(row Row) bool { return row.Line-b.Line <= 3 || b.titles(row) }

// titles reports whether a row stands under a blank line and a title.
func (b Blank) titles(row Row) bool {
	return row.Line-b.Line <= Apart && row.Line > b.Line+1 && kindOf(b.Title) == text
}

// refuseSection returns an error if the header stands again under a title of its own. The
// rows below may be more of the same, or ones that only the title tells from those above.
func (t *Table) refuseSection(header Row, above Blank) error {
	if !above.titles(header) || t.repeatsPreamble(Row{Cells: []string{above.Title}}) {
		return nil
	}
	return Refusal("stop_at", "line %d has the header again, under a title of its own, so another table may start there: "+
		"end the first table with stop_at, or join them by passing over the title with skip_lines; '%s' matches it", header.Line, patternFor(above.Title))
}

// otherHeader returns the index of another table's header, if rows start with a blank line, any titles and that header. It has
// names over its own values, and either over those of the profile too, or over values that the profile lacks. Otherwise it returns -1.
func (p *profile) otherHeader(rows []Row) int {
	const fewestRows, shownBy = 3, 12
	if !rows[0].Gap {
		return -1
	}
	i := slices.IndexFunc(rows[:min(Apart, len(rows)-1)], func(row Row) bool { return row.Filled() > 1 })
	if i < 0 || !isNames(rows[i]) {
		return -1
	}
	header := rows[i]
	below := firstBlock(rows[i+1 : min(i+1+shownBy, len(rows))])
	other := profileOf(below)
	if !standsOver(header, below, other) {
		return -1
	}
	like := p.compare(header)
	fewestNames := 2 // one may be a wrong value
	if i > 0 {
		fewestNames = 1
	}
	if !header.hasValue() && like.unlike >= fewestNames {
		return i
	}
	if p.rows >= fewestRows && like.alike < 2 && p.lacksValuesOf(other) {
		return i
	}
	return -1
}

// lacksValuesOf reports whether another profile has a column of values where this one has another kind.
func (p *profile) lacksValuesOf(other *profile) bool {
	for i := range other.columns {
		if other.kind(i).isValue() && other.usual(i) && other.kind(i) != p.kind(i) {
			return true
		}
	}
	return false
}

// endSample leaves another table out of the sample, and keeps the line of its header.
func (t *Table) endSample() {
	if hasEvenGaps(t.sample) || !slices.ContainsFunc(t.sample, func(row Row) bool { return row.Gap }) {
		return
	}
	above := new(profile)
	for i := 1; i < len(t.sample); i++ {
		above.add(t.sample[i-1])
		if header := above.otherHeader(t.sample[i:]); header >= 0 {
			t.otherLine = t.sample[i+header].Line
			t.sample = t.sample[:i]
			return
		}
	}
}

// namesOverValues counts the words of a row that stand in columns of values, if it has nothing but words.
func (t *Table) namesOverValues(row Row) int {
	if row.Filled() < 2 || row.hasValue() {
		return 0
	}
	return t.ordinary().compare(row).unlike
}

// startsTable reports whether a row has names over several columns of values, and is set apart or has one of the header there.
func (t *Table) startsTable(row Row, above Blank) bool {
	if t.namesOverValues(row) < 2 {
		return false
	}
	for i, cell := range row.Cells {
		if cell != "" && t.ordinary().kind(i).isValue() && t.header.has(cell) {
			return true
		}
	}
	return above.setsApart(row)
}

// mayStartTable is startsTable for a row that may as well be a wrong one.
func (t *Table) mayStartTable(row Row, above Blank) bool {
	const shortest = 3
	names := t.namesOverValues(row)
	if names == 0 || (names == 1 && !row.Gap && !above.titles(row)) {
		return false
	}
	seen := make(map[string]bool)
	for i := range row.Cells {
		if !t.ordinary().kind(i).isValue() {
			continue
		}
		// Words that stand for missing values come again, and codes are short or have digits.
		cell := row.cell(i)
		if kindOf(cell) != text || len(cell) < shortest || strings.ContainsAny(cell, digits) || seen[cell] {
			return false
		}
		seen[cell] = true
	}
	return true
}

// anotherTable returns the error for the header of a second table, of which the rows would load as those of the first.
func anotherTable(header Row, above Blank) error {
	pattern := patternFor(strings.Join(header.Cells, ","))
	if above.titles(header) {
		pattern = patternFor(above.Title)
	}
	return Proposal("stop_at", pattern,
		"line %d looks like the header of another table: end the first table with stop_at: '%s', or set skip_footer to 0 if the line is a row", header.Line, pattern)
}

// reorderedHeader returns the error for a header under which the cells would go to the wrong columns.
func reorderedHeader(line int64) error {
	return Refusal("stop_at", "line %d has the header again with its columns in another order, as where files were joined: "+
		"load those one by one, or end the table there with stop_at; set skip_footer to 0 if the line is a row", line)
}

// patternFor returns a regular expression for a line that starts with the words of a text, whatever its numbers, quotes and separators.
func patternFor(text string) string {
	const mostWords = 6
	line, _, cut := strings.Cut(text, "\n")
	label, _, labelled := strings.Cut(line, ": ")
	words := strings.FieldsFunc(label, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' })
	pattern := `^\W*` + strings.Join(words[:min(len(words), mostWords)], `\W+`)
	switch {
	case len(words) > mostWords:
	case labelled: // what follows a label differs from line to line
		pattern += `\W*: `
	case !cut:
		pattern += `\W*$`
	}
	return anyDigits(pattern)
}

// anyDigits puts \d+ in place of each run of digits.
func anyDigits(pattern string) string {
	var b strings.Builder
	for {
		i := strings.IndexAny(pattern, digits)
		if i < 0 {
			return b.String() + pattern
		}
		b.WriteString(pattern[:i] + `\d+`)
		pattern = strings.TrimLeft(pattern[i:], digits)
	}
}

// Beside finds two tables side by side: an empty column parts them, and one has far fewer rows.
// It returns the first column of the fuller one, and the one after its last.
func (s Start) Beside() (first, end int, found bool) {
	const mostSpacers = 8
	spacers := 0
	for spacer := 2; spacer < s.Width-2 && spacers < mostSpacers; spacer++ {
		isEmpty := func(row Row) bool { return row.cell(spacer) == "" }
		if !all(s.Headers, isEmpty) || !all(s.Body, isEmpty) {
			continue
		}
		spacers++
		left := blockOf(s.Body, 0, spacer)
		right := blockOf(s.Body, spacer+1, s.Width)
		short := min(left.rows, right.rows)
		long := max(left.rows, right.rows)
		switch {
		case short == 0 || long-short < 2 || 4*short > 3*long || left.broken || right.broken:
		case left.cells >= right.cells:
			return 0, spacer, true
		default:
			return right.first, s.Width, true
		}
	}
	return 0, 0, false
}

// A block is the rows that have several cells in some columns.
type block struct {
	rows, cells int
	// first is the first column that they fill.
	first int
	// broken says that rows with nothing there stand among them.
	broken bool
}

func blockOf(rows []Row, from, to int) block {
	b := block{first: to}
	ended := false
	for _, row := range rows {
		part := Row{Cells: row.Cells[min(from, len(row.Cells)):min(to, len(row.Cells))]}
		switch filled := part.Filled(); {
		case filled > 1:
			column, _ := part.first()
			b.first = min(b.first, from+column)
			b.rows++
			b.cells += filled
			b.broken = b.broken || ended
		case filled == 0:
			ended = b.rows > 0
		}
	}
	return b
}
