package frame

import (
	"slices"
	"strings"
)

// The lengths of texts, in words.
const phrase, sentence = 3, 8

// repeatsPreamble reports whether a row is a line from above the header, but for its numbers and what follows its label.
func (t *Table) repeatsPreamble(row Row) bool {
	if len(t.preamble) == 0 {
		return false
	}
	_, first := row.first()
	words := wordsOf(first)
	return len(words) > 0 && slices.ContainsFunc(t.preamble, func(line Row) bool {
		_, label := line.first()
		return line.Filled() == row.Filled() && slices.Equal(wordsOf(label), words)
	})
}

// isRemark reports whether a row among the others is a comment, or a line of the preamble again. Passing over it loses nothing.
func (t *Table) isRemark(row Row) bool {
	if !isSureRemark(row) && !t.repeatsPreamble(row) {
		return false
	}
	like := t.ordinary().compare(row)
	return like.lacks+like.unlike > 0
}

func isSureRemark(row Row) bool {
	cell := row.Alone()
	return kindOf(cell) == text && isSureNote(cell)
}

// isTitle reports whether a row among the others is one text that may say what the rows under it are.
func (t *Table) isTitle(row Row) bool {
	if kindOf(row.Alone()) != text {
		return false
	}
	column, cell := row.first()
	p := t.ordinary()
	lacks := p.compare(row).lacks
	switch {
	case lacks > 0 && t.subtotals:
		return true
	case lacks < 2:
		return false
	case p.isOutOfPlace(column): // one word may be a wrong value, which is for its column's type to reject
		return isNoteStart(cell) || strings.Contains(cell, " ") || (t.untyped && p.kind(column).isValue() && (row.Gap || column > t.watch.lead))
	}
	// A name alone on its row is only a sparse row, unless the others are short codes.
	return p.rows > fewRows && !p.columns[column].lowerCase && len(cell) > 3*p.columns[column].longest
}

// isSequel reports whether a row of a wide table is one text that may have run over from the row above.
func (t *Table) isSequel(row Row) bool {
	const many = 5
	column, _ := row.first()
	return column > t.watch.lead && kindOf(row.Alone()) == text && t.ordinary().compare(row).lacks >= many
}

// isLone reports whether a row has one cell, and no blank line sets it apart.
func isLone(row Row) bool { return !row.Gap && row.Filled() == 1 }

// isNote reports whether a last row is a remark, or a label with its value, in place of the cells that the others have.
func (e *ending) isNote(row Row) bool {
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
		return like.alike == 0 && (marked || words >= phrase || (row.Gap && words > 1) || isTotalLabel(first))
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

func startsWithLabel(row Row) bool { return isLabel(row.cell(0)) }
