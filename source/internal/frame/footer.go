package frame

import (
	"math"
	"slices"
)

// NoFooter is the line of the footer where there is none.
const NoFooter = math.MaxInt64

// FindFooter returns the line on which the footer starts, or [NoFooter], given the last rows of the file.
//
// A footer starts with a total or a note, and no row from there on is like the table's rows.
func (t *Table) FindFooter(last []Row) int64 {
	last = slices.DeleteFunc(last, func(row Row) bool { return row.Line < t.dataLine || t.header.repeatedBy(row) })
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
	if !e.whole {
		unseen = len(t.sample)
	}
	e.above = profileOf(slices.DeleteFunc(slices.Clone(t.sample[:unseen]), isSureRemark))
	for i, row := range last {
		switch {
		case e.above.rows == 0 && row.Filled() < 2 && len(row.Cells) > 2:
			continue // one cell says nothing of what rows are like
		case e.above.rows == 0 || i < from || row.Cells == nil:
		case e.above.otherHeader(last[i:]) >= 0:
			if i == 0 {
				return row.Line
			}
			return min(row.Line, t.footerAmong(last[:i], from)) // the first table may have a total of its own
		case i == len(last)-1 && e.isTrailer(row, row.Line-t.sample[0].Line):
			return row.Line
		case e.startsFooter(row, last[i+1:]):
			return last[e.noteStart(last[:i+1])].Line
		}
		if !isSureRemark(row) {
			e.above.add(row)
		}
	}
	return NoFooter
}

// SampleEndsPlainly reports whether a file that ends where the sample does needs no [Table.FindFooter].
func (t *Table) SampleEndsPlainly() bool { return t.otherLine == 0 && t.endsAsItStarts(t.sample) }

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
	mayBeSum := isLabelAndNumbers(row) && endsInLargest(last)
	return !mayBeSum && !slices.ContainsFunc(row.Cells, isTotalLabel)
}

// endsInLargest reports whether the last of some rows has a number that is larger than any above it, as a sum is.
func endsInLargest(rows []Row) bool {
	last := len(rows) - 1
	for i, cell := range rows[last].Cells {
		value := math.Abs(valueOf(cell))
		if all(rows[:last], func(row Row) bool { return sumMargin*math.Abs(valueOf(row.cell(i))) < value }) {
			return true
		}
	}
	return false
}

// An ending is the rows above one that may start a footer.
type ending struct {
	above *profile
	// whole says that they are all the table's rows, so that their sums are known.
	whole bool
}

func (e *ending) startsFooter(row Row, below []Row) bool {
	if len(e.above.columns) < 2 {
		return isFence(row) && len(below) == 0
	}
	return (e.isNote(row) || e.isTotal(row)) && !slices.ContainsFunc(below, e.isRow)
}

// noteStart returns the index of the last of some rows, or if that is a note, of the lone cells right above it.
// It leaves those to the table if any other row is as sparse.
func (e *ending) noteStart(rows []Row) int {
	last := len(rows) - 1
	start := last
	for start > 0 && rows[start-1].Filled() == 1 && !rows[start-1].hasValue() {
		if rows[start].Gap && !isNoteStart(rows[start-1].Alone()) {
			break
		}
		start--
	}
	if start < fewRows || !e.isNote(rows[last]) || e.above.compare(rows[start]).lacks < 2 || slices.ContainsFunc(rows[:start], isLone) {
		return last
	}
	return start
}

var trailerCodes = []string{"T", "TR", "TRL", "TLR", "TRAILER", "Z", "EOF", "END"}

// isTrailer reports whether a row has the code of a trailer record among other codes, and counts the lines above it, give or take a header and itself.
func (e *ending) isTrailer(row Row, lines int64) bool {
	counts := func(cell string) bool {
		return kindOf(cell) == wholeNumber && math.Abs(valueOf(cell)-float64(lines+1)) <= 1
	}
	return slices.Contains(trailerCodes, row.cell(0)) && slices.ContainsFunc(row.Cells, counts) && e.above.compare(row).lacks > 0 && !e.above.columns[0].lowerCase
}

// isRow reports whether a row is like those of the table.
func (e *ending) isRow(row Row) bool {
	like := e.above.compare(row)
	if like.lacksLead || like.unlike > 0 || e.isNote(row) || e.isTotal(row) {
		return false
	}
	return (like.lacks == 0 && !e.above.isSparse(row)) || like.alike > 1 || (like.alike == 1 && like.lacks <= row.Filled()/2)
}
