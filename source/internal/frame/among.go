package frame

import (
	"slices"
	"strings"
)

// A watch is the three columns in which a row that is no data mostly differs from the others.
// Only a row that differs there gets a closer look, so that a clean file pays next to nothing.
type watch struct {
	on bool
	// lead is the first column that the rows fill, and name the last that they fill with text.
	lead, name int
	// value is a column whose cells start as numbers and dates do.
	value int
}

// newWatch is off if the rows have no numbers or dates, by which to tell other lines from them.
func newWatch(sample []Row, width int) watch {
	type count struct{ filled, values int }
	counts := make([]count, width)
	rows := 0
	for _, row := range sample {
		if filled := row.Filled(); filled < width && (filled < 2 || partsOf(row).label != noLabel) {
			continue
		}
		rows++
		for i, cell := range row.Cells[:min(len(row.Cells), width)] {
			if cell != "" {
				counts[i].filled++
			}
			if startsAsValue(cell) {
				counts[i].values++
			}
		}
	}
	isFilled := func(c count) bool { return 10*c.filled >= 9*rows }
	w := watch{lead: slices.IndexFunc(counts, isFilled)}
	w.name = w.lead
	for i, c := range counts {
		if c.values > counts[w.value].values {
			w.value = i
		}
		if isFilled(c) && 2*c.values < rows {
			w.name = i
		}
	}
	w.on = rows > 0 && w.lead >= 0 && 4*counts[w.value].values >= 3*rows
	return w
}

// passes reports whether a row needs no closer look.
func (w *watch) passes(cells []string) bool {
	if !w.on {
		return true
	}
	lead := cells[w.lead]
	return startsAsValue(cells[w.value]) && cells[w.name] != "" && lead != "" && !startsAsSubtotal(lead)
}

// startsAsValue holds for digits, signs and the dollar, and for no letter.
func startsAsValue(cell string) bool { return cell != "" && cell[0] <= '9' }

// The parts of a row are what tells a total.
type parts struct {
	// label is the surest of the row's labels, and labelled the cell that has it.
	label    label
	labelled string
	// others counts the cells that are no number, label or currency.
	numbers, others int
}

func partsOf(row Row) parts {
	var p parts
	for i := range row.Cells {
		cell := row.cell(i)
		k := kindOf(cell)
		found := noLabel
		if k == text {
			found = labelOf(cell)
		}
		switch {
		case k.isNumber():
			p.numbers++
		case found > p.label:
			p.label = found
			p.labelled = cell
		case found == noLabel && k != empty && !isCurrency(cell):
			p.others++
		}
	}
	return p
}

// ordinary returns the profile of the sample, without the rows that may be totals or titles.
func (t *Table) ordinary() *profile {
	t.profiled.Do(func() {
		for _, row := range t.sample {
			if row.Filled() > 1 && partsOf(row).label == noLabel {
				t.profile.add(row)
			}
		}
	})
	return &t.profile
}

// isSubtotal is stricter than the test for a last row, since no sum is known and rows of data follow.
func (t *Table) isSubtotal(row Row) bool {
	p := partsOf(row)
	if p.numbers == 0 || p.label == noLabel || p.others > 1 || t.ordinary().rows == 0 {
		return false
	}
	like := t.ordinary().compare(row)
	_, first := row.first()
	name := strings.ToLower(p.labelled)
	alone := slices.Contains(totalWords, name) && !slices.Contains(alsoNames, name)
	sure := p.label == plainLabel || alone || strings.HasSuffix(name, " total")
	switch {
	case p.label == plainLabel && startsAsSubtotal(first):
		return true
	case p.others > 0:
		return like.lacksLead && p.label == plainLabel
	case like.lacksLead:
		return sure || strings.Contains(name, "total")
	}
	return sure && like.lacks > 0 && first == p.labelled
}

// isTitle reports whether a row is one phrase, in a column that has no text in the other rows.
func (t *Table) isTitle(row Row) bool {
	column, cell := row.first()
	if row.Filled() != 1 || kindOf(cell) != text || (!isNoteStart(cell) && !strings.Contains(cell, " ")) {
		return false
	}
	return t.ordinary().kind(column) != text && t.ordinary().compare(row).lacks > 1
}

// isOtherHeader reports whether a row has nothing but names, over two or more columns of values.
func (t *Table) isOtherHeader(row Row) bool {
	return !row.hasValue() && t.ordinary().compare(row).unlike > 1
}

// Explain returns why a row with too few fields is there, if it looks like a title, a note or a total.
func (t *Table) Explain(cells []string) (reason Reason, ok bool) {
	const phrase = 3 // in words
	row := Row{Cells: cells}
	if t.isSubtotal(row) {
		return malformedSubtotal, true
	}
	cell := row.cell(0)
	if len(cells) > 1 || kindOf(cell) != text {
		return Reason{}, false
	}
	outOfPlace := t.ordinary().rows > 0 && t.ordinary().kind(0) != text
	return malformedNote, outOfPlace || isNoteStart(cell) || len(strings.Fields(cell)) >= phrase
}

// Apart is how many lines above a header a blank one may stand, with titles between, to set another table apart.
const Apart = 3

// AnotherTable returns the error for the header of a second table, of which the rows would load as those of the first.
func AnotherTable(line int64) error {
	return Refusal("stop_at", "line %d looks like the header of another table, under a blank line: end the first table with stop_at, or set skip_footer to 0 if the line is a row", line)
}
