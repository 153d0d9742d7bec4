package frame

import (
	"slices"
	"strings"
	"unicode"
)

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
