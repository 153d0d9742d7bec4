package frame

import (
	"slices"
	"strings"
	"unicode"
)

// countSecondHeaders returns how many rows under a header have names or units over columns of values.
func countSecondHeaders(header Row, body []Row, newTable bool) int {
	const mostHeaders = 3
	if n := countSeriesLabels(header, body); n > 0 {
		return n
	}
	n := 0
	for n < min(mostHeaders, len(body)) && isNames(body[n]) {
		n++
	}
	if n == 0 || n == len(body) {
		return 0
	}
	p := profileOf(firstBlock(body[n:]))
	for i, row := range body[:n] {
		if !isSecondHeader(header, row, p, newTable) && !namesAnswers(row, p, body[n:]) {
			return i
		}
	}
	return n
}

// countSeriesLabels returns how many rows describe a series before it starts, as statistics offices write them: they
// have words where each of the next rows has its date or year, and most of them differ from those rows elsewhere too.
func countSeriesLabels(header Row, body []Row) int {
	const fewestLabels, mostLabels = 2, 20
	isPeriod := func(row Row) bool { return kindOf(row.cell(0)) == moment || isYear(row.cell(0)) }
	n := slices.IndexFunc(body, isPeriod)
	if n < fewestLabels || n > mostLabels || len(body) < n+fewRows || !all(body[n:n+fewRows], isPeriod) {
		return 0
	}
	if n > 3 && StandsOut(header, body[:n]) {
		return 0 // they are like each other, as the rows of a table are
	}
	series := profileOf(slices.DeleteFunc(slices.Clone(body[n:]), func(row Row) bool { return !isPeriod(row) }))
	isWorded := func(row Row) bool { return row.Cells != nil && !strings.ContainsAny(row.cell(0), digits) }
	differsElsewhere := func(row Row) bool {
		like := series.compare(row)
		return like.misfits()+like.lacks > 1
	}
	if !all(body[:n], isWorded) || !most(body[:n], differsElsewhere) {
		return 0
	}
	return n
}

// isSecondHeader asks for more proof in a known table, whose types reject a row that is merely wrong.
func isSecondHeader(header, row Row, below *profile, newTable bool) bool {
	like := below.compare(row)
	lead, _ := header.first()
	unnamed := header.Filled() < row.Extent()-lead || repeatsAName(header)
	if row.hasValue() {
		datesOverAmounts := like.astray > 1 && like.alike == 0
		return (unnamed || datesOverAmounts) && like.lacksLead && (row.cell(lead) == "" || row.cell(0) == "")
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
		lacksLabel := row.cell(lead) == "" || (row.cell(0) == "" && below.usual(0))
		return (like.unlike > 1 && below.rows > 1) || like.unlike > 3 || lacksLabel
	}
	return like.unlike > 2 && below.rows > 2
}

// namesAnswers reports whether a row is blank over the ids, and repeats a word where no row below has any of its cells, as a survey's second header does.
func namesAnswers(row Row, p *profile, below []Row) bool {
	sharesCell := func(other Row) bool {
		for i := range row.Cells {
			if row.cell(i) != "" && row.cell(i) == other.cell(i) {
				return true
			}
		}
		return false
	}
	blankOverIDs := row.cell(0) == "" && p.kind(0).isValue() && p.columns[0].filled == p.rows
	return blankOverIDs && len(below) >= fewRows && repeatsAName(row) && !slices.ContainsFunc(below, sharesCell)
}

// repeatsAName reports whether a header has one name over neighbouring columns, which a row under it would tell apart.
func repeatsAName(header Row) bool {
	for i := 1; i < len(header.Cells); i++ {
		if header.cell(i) != "" && header.cell(i) == header.cell(i-1) {
			return true
		}
	}
	return false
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

// countLeading returns how many first rows of a file with no header have words in place of the values that the later rows have.
// A known table's types judge those that have all its cells.
func countLeading(body []Row, newTable bool) int {
	if len(body) < 2 || (body[0].hasValue() && body[0].Filled() >= body[len(body)/2].Filled()) {
		return 0
	}
	later := profileOf(body[len(body)/2:])
	for n, row := range body[:len(body)/2+1] {
		like := later.compare(row)
		isTitle := like.lacksLead && like.unlike > 0 && like.lacks > 0
		isHeader := newTable && like.unlike > 1 && !row.hasValue()
		if like.alike > 0 || (!isTitle && !isHeader) {
			return n
		}
	}
	return 0
}
