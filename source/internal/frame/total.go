package frame

import (
	"math"
	"slices"
	"strings"
)

// The parts of a row are what tells a total.
type parts struct {
	// label is the surest of the row's labels, and labelled the cell that has it.
	label    label
	labelled string
	// leads says that the row's first cell is that one.
	leads bool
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
	_, first := row.first()
	p.leads = p.label != noLabel && first == p.labelled
	return p
}

// isBare reports whether a row has only numbers, after a label or where its first cell is empty.
func isBare(row Row) bool {
	if first := row.cell(0); first != "" && !isTotalLabel(first) {
		return false
	}
	p := partsOf(row)
	return p.numbers > 0 && p.others == 0
}

// hasSubtotals reports whether half the bare rows of a sample add up the rows since the bare one before.
// The last row is left to the search for a footer, unless stop_at has ended the table.
func hasSubtotals(sample []Row, stopped bool) bool {
	if !stopped && len(sample) > 0 {
		sample = sample[:len(sample)-1]
	}
	var bare, sums, start int
	for i, row := range sample {
		if !isBare(row) {
			continue
		}
		bare++
		if profileOf(sample[start:i]).addsUpTo(row) {
			sums++
		}
		start = i + 1
	}
	return sums > 0 && 2*sums >= bare
}

// startsWithTotal reports whether the first row of a sample is a total of the others, or a balance that lacks a value which they have.
func startsWithTotal(sample []Row) bool {
	if len(sample) < 3 || !slices.ContainsFunc(sample[0].Cells, isTotalLabel) {
		return false
	}
	row := sample[0]
	p := partsOf(row)
	if p.numbers == 0 || p.others > 2 {
		return false
	}
	rest := profileOf(sample[1:])
	// Only the first of many rows are in the sample, and a report may list only its largest.
	covers := func(c *column, value float64) bool { return c.filled > 2*fewRows && c.sum > 0 && value >= c.sum }
	isJustTotal := p.leads && p.others < 2 && len(wordsOf(p.labelled)) == 1
	if isJustTotal && (rest.anyNumber(row, (*column).addsUpTo) || rest.anyNumber(row, covers)) {
		return true
	}
	for i := range rest.columns {
		if p.label == plainLabel && rest.rows >= fewRows && rest.usual(i) && rest.kind(i).isValue() && row.cell(i) == "" {
			return true
		}
	}
	return false
}

// hasTotal reports whether a row has numbers, and a label that says that they are totals.
func hasTotal(row Row) bool {
	p := partsOf(row)
	return p.label != noLabel && p.numbers > 0
}

// isBalance reports whether a row has values only where the others have nothing, and lacks what they have.
func (l likeness) isBalance() bool { return l.lacksLead && l.lacks > 2 && l.alike == 0 && l.alone > 0 }

// isSubtotal is stricter than [ending.isTotal], since rows of data follow.
func (t *Table) isSubtotal(row Row) bool {
	p := partsOf(row)
	if p.numbers == 0 || p.others > 1 {
		return false
	}
	like := t.ordinary().compare(row)
	switch {
	case like.isBalance() || (t.subtotals && isBare(row)):
		return true
	case p.label == noLabel:
		return p.others == 0 && like.lacksLead && like.lacks > 1 && t.mayAddUp(row)
	case p.label == plainLabel && p.leads && startsAsTotal(p.labelled):
		return true
	case p.others > 0:
		return like.lacksLead && p.label == plainLabel
	}
	name := strings.ToLower(p.labelled)
	alone := slices.Contains(totalWords, name) && !slices.Contains(alsoNames, name)
	sure := p.label == plainLabel || alone || strings.HasSuffix(name, " total")
	if like.lacksLead {
		return sure || strings.Contains(name, "total")
	}
	return sure && p.leads && (like.lacks > 0 || t.mayAddUp(row))
}

// mayAddUp reports whether a row past the sample is large enough to be a sum. The rows above it are not known.
func (t *Table) mayAddUp(row Row) bool {
	return t.ordinary().isDwarfedBy(row) && row.Line > t.sample[len(t.sample)-1].Line
}

// isTotal reports whether a last row has numbers, and a label or nothing where the others say what they are about.
func (e *ending) isTotal(row Row) bool {
	p := partsOf(row)
	if p.numbers == 0 {
		return false
	}
	like := e.above.compare(row)
	saysTotal := p.leads && p.others == 0 && strings.Contains(strings.ToLower(p.labelled), "total")
	switch {
	case (like.isBalance() && p.others < 2) || e.isSum(row):
		return true
	case p.label == noLabel:
		return p.others == 0 && like.lacksLead && (e.couldSum(row) || (!e.whole && like.lacks > 1) || (like.lacks > 2 && like.alike == 0))
	case like.lacksLead:
		return p.others <= 2 || p.label == plainLabel
	case (p.label == plainLabel && (like.lacks > 0 || saysTotal)) || (row.Gap && like.lacks > 1):
		return true
	case p.others > 2:
		return false
	case p.leads && len(wordsOf(p.labelled)) == 1:
		return e.couldSum(row) || (like.lacks > 0 && p.others == 0)
	case saysTotal:
		return e.couldSum(row)
	}
	return e.sums(row)
}

// sumMargin is how much larger than any of its parts a sum must be, to be told from a row that repeats the largest.
const sumMargin = 1.1

// isSum reports whether a row with any label adds up those above it. One number may do so by
// chance, or nearly, as a power of two does, so it must be the row's only one, and the exact sum of many.
func (e *ending) isSum(row Row) bool {
	const fewest, many, exact = 4, 8, 0.5
	if !e.whole || e.above.rows < fewest || !isLabelAndNumbers(row) {
		return false
	}
	sums := 0
	for i, c := range e.above.columns {
		value := valueOf(row.cell(i))
		if !kindOf(row.cell(i)).isNumber() || !c.addsUpTo(value) || c.sum <= sumMargin*c.largest {
			continue
		}
		if row.Filled() == 2 {
			return c.filled >= many && math.Abs(value-c.sum) < exact
		}
		sums++
	}
	return sums > 1
}

// isLabelAndNumbers reports whether a row has one text, and after it nothing but numbers.
func isLabelAndNumbers(row Row) bool {
	column, first := row.first()
	isOther := func(cell string) bool { return kindOf(cell) != empty && !kindOf(cell).isNumber() }
	return kindOf(first) == text && row.Filled() > 1 && !slices.ContainsFunc(row.Cells[column+1:], isOther)
}

// sums reports whether a number of a row is the sum of all those above it.
func (e *ending) sums(row Row) bool { return e.whole && e.above.anyNumber(row, (*column).addsUpTo) }

// couldSum is sums for a row that may also stand under subtotals, or under rows that were not seen.
func (e *ending) couldSum(row Row) bool {
	isSigned := func(c *column, _ float64) bool { return c.negative }
	return e.sums(row) || e.above.isDwarfedBy(row) || (!e.whole && e.above.anyNumber(row, isSigned))
}

// addsUpTo allows for rounding. Small whole numbers add up by chance, as the third of 1, 2 and 3 does.
func (c *column) addsUpTo(value float64) bool {
	const rounding = 0.002
	return c.filled > 1 && math.Abs(value) > 9 && math.Abs(value-c.sum) <= rounding*math.Abs(c.sum)
}

// addsUpTo reports whether each large number of a row is the sum of its column, and there is one.
func (p *profile) addsUpTo(row Row) bool {
	differs := func(c *column, value float64) bool { return math.Abs(value) > 9 && !c.addsUpTo(value) }
	return p.anyNumber(row, (*column).addsUpTo) && !p.anyNumber(row, differs)
}

// isDwarfedBy reports whether a row has a number that is far larger than any in its column.
func (p *profile) isDwarfedBy(row Row) bool {
	return p.rows > fewRows && p.anyNumber(row, func(c *column, value float64) bool {
		return c.largest > 0 && math.Abs(value) >= max(2*c.largest, math.Abs(c.sum)/4)
	})
}

// anyNumber reports whether something holds for a number of a row that stands in a column of numbers.
func (p *profile) anyNumber(row Row, holds func(c *column, value float64) bool) bool {
	for i := range p.columns {
		if cell := row.cell(i); p.kind(i) == amount && kindOf(cell).isNumber() && holds(&p.columns[i], valueOf(cell)) {
			return true
		}
	}
	return false
}
