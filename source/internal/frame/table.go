package frame

import (
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/flatfeed/flatfeed/etl"
)

// A Reason is why a row is rejected, and the id by which a program knows it.
type Reason struct{ Rule, Detail string }

// The reasons for which a row is no data.
var (
	// MalformedFooter is for a row of a footer that cannot be split into the table's cells.
	MalformedFooter   = Reason{"footer", "the line does not have the table's fields, and looks like a total or a note under it; skip_footer or stop_at passes over it"}
	inFooter          = Reason{"footer", "the line looks like a total or a note under the table; skip_footer or stop_at passes over it, and skip_footer: 0 loads it"}
	secondHeader      = Reason{"second_header", "the line looks like units or a second header; header_rows joins it to the header"}
	subtotal          = Reason{"subtotal", "the line looks like a total among the rows; skip_lines passes over it, and skip_footer: 0 loads it"}
	malformedSubtotal = Reason{"subtotal", "the line does not have the table's fields, and looks like a total among the rows; skip_lines passes over it"}
	note              = Reason{"note", "the line looks like a title or a note among the rows; skip_lines or stop_at passes over it, and skip_footer: 0 loads it"}
	malformedNote     = Reason{"note", "the line has one field, and looks like a title or a note; skip_lines or stop_at passes over it, and if it is a row, short_rows lets it end early"}
	sameAsHeader      = Reason{"header_again", "the line is the same as the header; skip_lines passes over it"}
)

// A Table is what the top of a file has shown of its table. Goroutines may share one.
type Table struct {
	// headers are the header's rows, and probes the last filled column of each.
	headers []Row
	probes  []int
	// dataLine is the line before which rows are further headers.
	dataLine int64
	sample   []Row

	watch watch
	// seeksTables says that the header of another table among the rows fails the load.
	seeksTables bool
	profiled    sync.Once
	profile     profile
}

// NewTable takes the rows of a header, if there is one, and the sample of those under it.
// The first cell of each is the first of the table's width columns.
func (f *Frame) NewTable(headers, body []Row, width int, want etl.Want) *Table {
	t := &Table{}
	for _, header := range headers {
		if header.Extent() > 0 {
			t.headers = append(t.headers, header)
			t.probes = append(t.probes, header.Extent()-1)
		}
	}
	t.sample = body
	if slices.ContainsFunc(body, t.repeats) {
		t.sample = slices.DeleteFunc(slices.Clone(body), t.repeats)
	}
	if len(headers) > 0 && !f.ofRejects {
		if n := countSecondHeaders(headers[len(headers)-1], t.sample, want.Others); n > 0 {
			t.dataLine = t.sample[n].Line
			t.sample = t.sample[n:]
		}
	}
	if !f.HasSkipFooter || f.SkipFooter > 0 {
		t.watch = newWatch(t.sample, width)
		t.seeksTables = f.SeeksFooter() && !hasEvenGaps(t.sample)
	}
	return t
}

// TakeAllRows ends the looking for totals, notes and other tables among the rows.
func (t *Table) TakeAllRows() { t.watch.on = false }

// DataLine returns the line above which there are only headers, or 0 if no row was taken for a second one.
func (t *Table) DataLine() int64 { return t.dataLine }

// Judge looks at the row that was last added. It takes it back if it is the header again, and rejects it if it
// is a second header, a total or a note, or stands at or below the line of the footer.
//
// It reports whether the row starts [AnotherTable], provided that a line at most [Apart] above it is blank.
func (t *Table) Judge(rows *etl.Rows, cells []string, line, footer int64) (mayStartTable bool) {
	row := Row{Cells: cells}
	repeats := t.repeats(row)
	switch {
	case repeats && len(cells) > 1:
		rows.Undo()
		rows.SkipLines(1)
	case repeats: // in one column, it may as well be a value
		notData(rows, sameAsHeader)
	case line < t.dataLine:
		notData(rows, secondHeader)
	case line >= footer:
		notData(rows, inFooter)
	case t.watch.passes(cells):
	case t.isSubtotal(row):
		notData(rows, subtotal)
	case t.isTitle(row):
		notData(rows, note)
	default:
		return t.seeksTables && t.isOtherHeader(row)
	}
	return false
}

// IsPlain is the quick test, for each row, that [Table.Judge] has nothing to do.
func (t *Table) IsPlain(cells []string, line, footer int64) bool {
	for i, probe := range t.probes {
		if probe < len(cells) && (probe == 0 || cells[probe] == t.headers[i].Cells[probe]) {
			return false
		}
	}
	return t.dataLine <= line && line < footer && t.watch.passes(cells)
}

func notData(rows *etl.Rows, reason Reason) {
	rows.NotData(reason.Detail)
	rows.Rule(reason.Rule)
}

// repeats reports whether a row is one of the header. Where files were joined, the first has a byte-order mark before any quote.
func (t *Table) repeats(row Row) bool {
	cells := row.Cells
	return slices.ContainsFunc(t.headers, func(header Row) bool {
		n := header.Extent()
		if row.Extent() != n || !slices.Equal(cells[1:n], header.Cells[1:n]) {
			return false
		}
		first, marked := strings.CutPrefix(cells[0], "\ufeff")
		return first == header.Cells[0] || (marked && strings.Trim(first, `"`) == header.Cells[0])
	})
}

// countSecondHeaders returns how many rows under a header have names or units over columns of values.
func countSecondHeaders(header Row, body []Row, newTable bool) int {
	const mostHeaders = 3
	n := 0
	for n < min(mostHeaders, len(body)) && isNames(body[n]) {
		n++
	}
	if n == 0 || n == len(body) {
		return 0
	}
	p := profileOf(body[n:])
	for i, row := range body[:n] {
		if !isSecondHeader(header, row, p, newTable) {
			return i
		}
	}
	return n
}

// isSecondHeader asks for more proof in a known table, whose types reject a row that is merely wrong.
func isSecondHeader(header, row Row, below *profile, newTable bool) bool {
	like := below.compare(row)
	lead, _ := header.first()
	unnamed := header.Filled() < row.Extent()-lead
	if row.hasValue() {
		return unnamed && like.lacksLead && row.cell(lead) == ""
	}
	units := 0
	for i := range row.Cells {
		if below.kind(i).isValue() && isUnit(row.cell(i)) {
			units++
		}
	}
	switch {
	case like.unlike == 0:
		return like.lacksLead && below.hasValues() && isDashes(row)
	case 2*units >= like.unlike || (unnamed && like.unlike > 1):
		return true
	case newTable:
		return (like.unlike > 1 && below.rows > 1) || row.cell(lead) == ""
	}
	return like.unlike > 2 && below.rows > 2
}

// isDashes reports whether a row has only the dashes that stand for no unit.
func isDashes(row Row) bool {
	return row.Filled() > 0 && !slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.Trim(cell, "- ") != "" })
}

var units = []string{"kg", "g", "t", "m", "km", "cm", "mm", "s", "ms", "h", "l", "kwh", "mwh", "kw", "mw", "hpa", "m/s", "km/h", "ppm", "degc", "percent", "utc"}

func isUnit(cell string) bool {
	bracketed := len(cell) > 2 && strings.Contains("[(", cell[:1]) && strings.Contains("])", cell[len(cell)-1:])
	hasSymbol := strings.ContainsFunc(cell, func(c rune) bool { return c == '%' || c == '°' || unicode.Is(unicode.Sc, c) })
	return bracketed || hasSymbol || isCurrency(cell) || slices.Contains(units, strings.ToLower(cell))
}

// NoFooter is the line of the footer where there is none.
const NoFooter = math.MaxInt64
