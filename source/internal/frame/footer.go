package frame

import (
	"math"
	"slices"
	"strings"
)

// FindFooter returns the line on which the footer starts, or [NoFooter], given the last rows of the file.
//
// A footer starts with a total or a note, and no row from there on is like the table's rows.
func (t *Table) FindFooter(last []Row) int64 {
	last = slices.DeleteFunc(last, func(row Row) bool { return row.Line < t.dataLine || t.repeats(row) })
	last = withoutEvenGaps(last[max(len(last)-Sample, 0):])
	if t.endsAsItStarts(last) {
		return NoFooter
	}
	return t.footerAmong(last, len(last)-Bottom)
}

// footerAmong looks for a footer that starts at or after an index.
func (t *Table) footerAmong(last []Row, from int) int64 {
	unseen := slices.IndexFunc(t.sample, func(row Row) bool { return row.Line >= last[0].Line })
	e := ending{whole: unseen >= 0}
	if e.whole {
		e.above = profileOf(t.sample[:unseen])
	} else {
		e.above = profileOf(t.sample)
	}
	for i, row := range last {
		switch {
		case e.above.rows == 0 || i < from || row.Cells == nil:
		case e.startsTable(last[i:]) && i > 0:
			return min(row.Line, t.footerAmong(last[:i], from)) // the first table may have a total of its own
		case e.startsTable(last[i:]) || e.startsFooter(row, last[i+1:]):
			return row.Line
		}
		e.above.add(row)
	}
	return NoFooter
}

// SampleEndsPlainly reports whether a file that ends where the sample does needs no [Table.FindFooter].
func (t *Table) SampleEndsPlainly() bool { return t.endsAsItStarts(t.sample) }

// endsAsItStarts spares most files a closer look: no blank line stands among the last rows, and the very last is much like the first.
func (t *Table) endsAsItStarts(last []Row) bool {
	if len(last) == 0 {
		return true
	}
	if len(t.sample) == 0 || slices.ContainsFunc(last, func(row Row) bool { return row.Gap }) {
		return false
	}
	first := t.sample[0]
	row := last[len(last)-1]
	column, lead := first.first()
	if kindOf(row.cell(column)).family() != kindOf(lead).family() || 4*row.Filled() <= 3*first.Filled() || isNoteStart(row.cell(column)) {
		return false
	}
	return !slices.ContainsFunc(row.Cells, func(cell string) bool { return labelOf(strings.TrimSpace(cell)) != noLabel })
}

// An ending is the rows above one that may start a footer.
type ending struct {
	above *profile
	// whole says that they are all the table's rows, so that their sums are known.
	whole bool
}

// startsTable reports whether rows start with a blank line, any titles, and the header of another table.
func (e *ending) startsTable(rows []Row) bool {
	header := slices.IndexFunc(rows, func(row Row) bool { return row.Filled() > 1 })
	if !rows[0].Gap || header < 0 || header >= Apart || header == len(rows)-1 {
		return false
	}
	row := rows[header]
	return !row.hasValue() && e.above.compare(row).unlike > 1 && StandsOut(row, rows[header+1:])
}

func (e *ending) startsFooter(row Row, below []Row) bool {
	if len(e.above.columns) < 2 {
		return isFence(row) && len(below) == 0
	}
	return (e.isNote(row) || e.isTotal(row)) && !slices.ContainsFunc(below, e.isRow)
}

// isRow reports whether a row is like those of the table.
func (e *ending) isRow(row Row) bool {
	like := e.above.compare(row)
	if like.lacksLead || like.unlike > 0 || e.isNote(row) || e.isTotal(row) {
		return false
	}
	return (like.lacks == 0 && !e.above.isSparse(row)) || like.alike > 1 || (like.alike == 1 && like.lacks <= row.Filled()/2)
}

// isTotal reports whether a row has numbers, and a label or nothing where the others say what they are about.
func (e *ending) isTotal(row Row) bool {
	p := partsOf(row)
	label := p.label
	others := p.others
	if p.numbers == 0 || (label == noLabel && others > 0) {
		return false
	}
	like := e.above.compare(row)
	_, first := row.first()
	leads := labelOf(first) != noLabel
	switch {
	case label == noLabel:
		return like.lacksLead && (e.couldSum(row) || (!e.whole && like.lacks > 1) || (like.lacks > 2 && like.alike == 0))
	case like.lacksLead:
		return others <= 2 || label == plainLabel
	case label == plainLabel && (like.lacks > 0 || (leads && others == 0 && strings.Contains(strings.ToLower(first), "total"))):
		return true
	case others > 2:
		return false
	case leads && len(wordsOf(first)) == 1:
		return e.couldSum(row) || (like.lacks > 0 && others == 0)
	case leads && others == 0 && strings.Contains(strings.ToLower(first), "total"):
		return e.couldSum(row)
	}
	return e.whole && e.sums(row)
}

// sums reports whether a number of a row is the sum of those above it, but for rounding.
func (e *ending) sums(row Row) bool {
	const rounding = 0.002
	return e.above.rows > 1 && e.anyNumber(row, func(value float64, c *column) bool {
		// Small whole numbers add up by chance, as the third of 1, 2 and 3 does.
		return math.Abs(value-c.sum) <= rounding*math.Abs(c.sum) && math.Abs(value) > 9 && c.filled > 1
	})
}

// couldSum is sums for a row that may also stand under subtotals, or under rows that were not seen.
func (e *ending) couldSum(row Row) bool {
	const fewRows = 5
	return (e.whole && e.sums(row)) || e.anyNumber(row, func(value float64, c *column) bool {
		if !e.whole && c.negative {
			return true
		}
		return e.above.rows > fewRows && c.largest > 0 && math.Abs(value) >= max(2*c.largest, math.Abs(c.sum)/4)
	})
}

func (e *ending) anyNumber(row Row, holds func(value float64, c *column) bool) bool {
	for i := range e.above.columns {
		if cell := row.cell(i); e.above.kind(i) == amount && kindOf(cell).isNumber() && holds(valueOf(cell), &e.above.columns[i]) {
			return true
		}
	}
	return false
}

// isNote reports whether a row is a remark, or a label with its value, in place of the cells that the others have.
func (e *ending) isNote(row Row) bool {
	const phrase, sentence = 3, 8 // in words
	column, first := row.first()
	alone := row.Filled() == 1
	marked := isNoteStart(first)
	if kindOf(first).isValue() || (!alone && !row.Gap && !marked) {
		return false
	}
	like := e.above.compare(row)
	standsApart := (row.Gap || hasNoteMark(first)) && e.above.isSparse(row)
	if !like.lacksLead && like.lacks == 0 && !standsApart {
		return false
	}
	words := len(strings.Fields(first))
	switch {
	case e.above.kind(column).isValue(): // text has no place there
		return like.alike == 0 && (marked || words >= phrase || (row.Gap && words > 1) || labelOf(first) != noLabel)
	case row.Gap:
		return marked || (alone && words >= phrase)
	case marked && isSureNote(first):
		return row.Filled() <= 2
	case !alone || !e.above.usual(column):
		return false
	}
	longer := len(first) > e.above.columns[column].longest*3/2
	return (words >= sentence && longer) || (words >= phrase && like.lacksLead && like.lacks > 2)
}
