package frame

import (
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
)

// A Start is the first rows of a file, by what they are. The first cell of each is in the table's first column.
type Start struct {
	Preamble, Headers []Row
	// Body is the sample of the rows under the header.
	Body  []Row
	Width int
	// Stopped says that a line which matches stop_at follows the body.
	Stopped bool
}

// A Table is what the start of a file has shown of its table. Goroutines may share one.
type Table struct {
	header header
	// dataLine is the line before which rows are further headers or titles, and are rejected for aboveData.
	aboveData        Reason
	dataLine         int64
	preamble, sample []Row
	// otherLine is that of another table's header in the sample, or 0.
	otherLine int64

	watch watch
	// models are the rows of the sample that the others are compared with, and profile is theirs.
	models   []Row
	profiled sync.Once
	profile  profile
	// subtotals says that the sample has rows that add up those above them.
	subtotals bool
	// evenGaps says that blank lines set nothing apart, since each row has one.
	evenGaps bool
	// These say what fails the load: another table, the same header under a title, and that header in another order.
	seeksTables, seeksSections, seeksHeaders bool
	// untyped says that no column's type would reject a row that is wrong.
	untyped bool
}

// NewTable learns from the start of a file what its rows are like.
func (f *Frame) NewTable(start Start, want etl.Want) *Table {
	t := &Table{preamble: start.Preamble, sample: start.Body, untyped: want.Others}
	for _, row := range start.Headers {
		t.header.add(row)
	}
	if slices.ContainsFunc(t.sample, t.header.repeatedBy) {
		t.sample = slices.DeleteFunc(slices.Clone(t.sample), t.header.repeatedBy)
	}
	switch {
	case f.ofRejects:
	case len(start.Headers) > 0:
		n := countSecondHeaders(start.Headers[len(start.Headers)-1], t.sample, want.Others)
		if slices.ContainsFunc(t.sample[:n], hasTotal) {
			t.startUnder(n, subtotal)
		} else {
			t.startUnder(n, secondHeader)
		}
	case !f.HasSkipRows:
		t.startUnder(countLeading(t.sample, want.Others), leading)
	}
	if f.HasSkipFooter && f.SkipFooter == 0 {
		return t
	}
	if t.dataLine == 0 && startsWithTotal(t.sample) {
		t.startUnder(1, subtotal)
	}
	if f.SeeksFooter() {
		t.endSample()
	}
	t.learnRows(start)
	t.seeksHeaders = true
	t.seeksTables = f.SeeksFooter()
	t.seeksSections = t.seeksTables && !f.Filters()
	return t
}

// startUnder takes the first rows of the sample for no data.
func (t *Table) startUnder(rows int, reason Reason) {
	if rows > 0 {
		t.aboveData = reason
		t.dataLine = t.sample[rows].Line
		t.sample = t.sample[rows:]
	}
}

// learnRows sets up what tells other lines from the rows.
func (t *Table) learnRows(start Start) {
	t.models = ordinaryRows(t.sample, start.Width)
	t.subtotals = hasSubtotals(t.sample, start.Stopped)
	if t.subtotals {
		t.models = slices.DeleteFunc(slices.Clone(t.models), isBare)
	}
	t.watch = newWatch(t.models, start.Width)
	t.watch.all = t.subtotals
	t.evenGaps = hasEvenGaps(t.sample)
}

// ordinary returns what the table's rows are like. A clean file never asks.
func (t *Table) ordinary() *profile {
	t.profiled.Do(func() { t.profile = *profileOf(t.models) })
	return &t.profile
}

// TakeAllRows ends the looking for totals, notes and other tables among the rows.
func (t *Table) TakeAllRows() {
	t.watch.on = false
	t.otherLine = 0
	t.seeksSections = false
	t.seeksHeaders = false
}

// DataLine returns the line above which there are only headers, or 0 if no row was taken for a second one.
func (t *Table) DataLine() int64 { return t.dataLine }

// IsPlain is the quick test, for each row, that [Table.Judge] has nothing to do.
func (t *Table) IsPlain(cells []string, line, footer int64) bool {
	return t.dataLine <= line && line < footer && line != t.otherLine && !t.header.mayBe(cells) && t.watch.passes(cells)
}

// Judge looks at the row that was last added. It takes it back if it is the header again, and rejects it if it is a
// second header, a total or a note, or stands at or below the line of the footer. It fails where another table starts.
func (t *Table) Judge(rows *etl.Rows, row Row, above Blank, footer int64) error {
	row, above = t.place(row, above)
	repeats := t.header.repeatedBy(row)
	switch {
	case repeats && len(row.Cells) > 1:
		rows.Undo()
		rows.SkipLines(1)
		if t.seeksSections && row.Line < footer {
			return t.refuseSection(row, above)
		}
	case repeats: // in one column, it may as well be a value
		notData(rows, sameAsHeader)
	case row.Line < t.dataLine:
		notData(rows, t.aboveData)
	case row.Line >= footer:
		notData(rows, inFooter)
	case t.seeksHeaders && t.header.reorderedBy(row):
		return reorderedHeader(row.Line)
	case row.Line == t.otherLine:
		return anotherTable(row, above)
	case t.watch.passes(row.Cells):
	case t.isSubtotal(row):
		notData(rows, subtotal)
	case t.isRemark(row):
		notData(rows, remark)
	case t.isTitle(row):
		notData(rows, title)
	case t.isSequel(row):
		notData(rows, sequel)
	case t.seeksTables && t.startsTable(row, above):
		return anotherTable(row, above)
	case t.untyped && t.mayStartTable(row, above):
		notData(rows, otherHeader)
	}
	return nil
}

// place says whether a blank line sets a row apart.
func (t *Table) place(row Row, above Blank) (Row, Blank) {
	if t.evenGaps {
		above = NoBlank
	}
	row.Gap = above.Line == row.Line-1
	return row, above
}

func notData(rows *etl.Rows, reason Reason) {
	rows.NotData(reason.Detail)
	rows.Rule(reason.Rule)
}

// Explain returns why a line with too few or too many fields is there, if it looks like no row of the table.
func (t *Table) Explain(row Row, above Blank, short bool) (reason Reason, ok bool) {
	row, above = t.place(row, above)
	column, cell := row.first()
	isText := kindOf(row.Alone()) == text
	like := t.ordinary().compare(row)
	switch {
	case row.Line < t.dataLine && t.aboveData == secondHeader && row.Filled() > 1:
		return secondHeader, true
	case row.Line == t.otherLine || t.startsTable(row, above) || t.header.sharesNames(row):
		return malformedHeader, true
	case t.repeatsPreamble(row) || isSureRemark(row):
		return malformedRemark, true
	case !short:
		return Reason{}, false
	case t.isSubtotal(row):
		return malformedSubtotal, true
	case isText && column > 0 && like.lacksLead:
		return malformedSequel, true
	case isText && (row.Gap || t.ordinary().isOutOfPlace(column) || isNoteStart(cell) || len(strings.Fields(cell)) >= phrase || t.isTitle(row)):
		return malformedTitle, true
	}
	return malformedStranger, like.astray > 0 || t.ordinary().hasAmountAmongCounts(row)
}
