package frame

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// monthStarts are the first three letters of the months in the main European languages.
var monthStarts = strings.Fields(`jan gen ene feb fév fev mar mär mrt may mai mag mei apr avr abr jun jui jul giu lug
	aug ago aou aoû sep set oct okt ott out nov dec déc dez dic`)

// dateShapes are the orders in which a date has its day (D), the name of its month (M) and its year (Y, or D if it is short).
var dateShapes = []string{"DMY", "DMD", "MDY", "MDD", "MY", "MD"}

// isSpelledDate knows 12-Dec-2019, 3 février 2024, Tue, Mar 5, 2024 and Jan-24, each with or without a time.
func isSpelledDate(cell string) bool {
	if colon := strings.IndexByte(cell, ':'); colon >= 0 {
		cell = strings.TrimRight(cell[:colon], digits)
	}
	var shape string
	for range len("WDMY") {
		cell = strings.TrimLeft(cell, "-./, ")
		part := strings.TrimLeft(cell, digits)
		if len(part) == len(cell) {
			part = strings.TrimLeftFunc(cell, unicode.IsLetter)
		}
		shape += shapeOf(cell[:len(cell)-len(part)])
		cell = part
	}
	if strings.HasPrefix(shape, "MM") || strings.HasPrefix(shape, "MDM") { // a Tuesday, in several languages
		shape = shape[1:]
	}
	return strings.Trim(cell, ", ") == "" && slices.Contains(dateShapes, strings.TrimPrefix(shape, "W"))
}

// shapeOf says what a run of digits or of letters may be in a date. W is the day of the week.
func shapeOf(part string) string {
	const longestMonth = 10
	length := utf8.RuneCountInString(part)
	isNumber := strings.Trim(part, digits) == ""
	startsPart := func(start string) bool { return len(part) >= len(start) && strings.EqualFold(part[:len(start)], start) }
	switch {
	case part == "":
		return ""
	case isNumber && length <= 2:
		return "D"
	case isNumber && length <= 4:
		return "Y"
	case length <= longestMonth && slices.ContainsFunc(monthStarts, startsPart):
		return "M"
	case length == 3:
		return "W"
	}
	return "?"
}
