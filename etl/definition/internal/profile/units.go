package profile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
)

var (
	currencies = strings.Fields("EUR USD GBP CHF CAD AUD JPY CNY SEK NOK DKK PLN CZK INR BRL R$ US$ kr zł Kč")
	measures   = strings.Fields("% kg g mg t lb lbs oz km m cm mm l L ml kWh MWh W kW h min s ms °C °F KB MB GB TB")
)

// amounts reads values as numbers beside one currency or unit of measure.
type amounts struct {
	numbers
	unit string
	// leads says that the unit stands before the number. pattern has the number in its two groups.
	leads   bool
	pattern *regexp.Regexp
	// bareLine is that of the first value with no unit, and otherLine that of the first with another.
	bareLine, otherLine int64
}

func (a *amounts) see(text string, line int64) {
	if a.otherLine > 0 || (a.started && len(a.left) == 0) {
		return
	}
	unit, leads := unitOf(text)
	if unit != "" && a.unit == "" {
		a.unit = strings.Clone(unit)
		a.leads = leads
		a.pattern = regexp.MustCompile("^" + a.match(false) + "$")
	}
	switch {
	case unit == "":
		a.bareLine = cmp.Or(a.bareLine, line)
		a.numbers.see(text)
	case unit != a.unit || leads != a.leads:
		a.otherLine = line
	default:
		a.numbers.see(a.pattern.ReplaceAllString(text, "$1$2"))
	}
}

// unitOf returns the currency before a number, or the currency or measure after one.
func unitOf(text string) (unit string, leads bool) {
	first := strings.IndexAny(text, digits)
	if first < 0 || (first == 0 && isDigits(text[len(text)-1:])) {
		return "", false
	}
	isSign := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Z, r) || strings.ContainsRune("+-()", r)
	}
	if before := strings.TrimFunc(text[:first], isSign); isCurrency(before) {
		return before, true
	}
	rest := text[strings.LastIndexAny(text, digits)+1:]
	after := strings.TrimFunc(rest, isSign)
	// With no space before it, one letter may as well be part of a code, or mean thousands.
	isLetter := len(rest) == 1 && rest != "%"
	if isCurrency(after) || (slices.Contains(measures, after) && !isLetter) {
		return after, false
	}
	return "", false
}

func isCurrency(word string) bool {
	symbol := []rune(word)
	return slices.Contains(currencies, word) || (len(symbol) == 1 && unicode.Is(unicode.Sc, symbol[0]))
}

// match spells the pattern.
func (a *amounts) match(optional bool) string {
	unit := regexp.QuoteMeta(a.unit)
	if optional {
		unit = "(?:" + unit + ")?"
	}
	if a.leads {
		return `([-+(]?)\pZ*` + unit + `\pZ*(.+)`
	}
	return `(.+?)\pZ*` + unit + `(\)?)`
}

// conclude reports whether the column has amounts, decided or not.
func (a *amounts) conclude(c *Column) bool {
	switch {
	case a.unit == "" || len(a.left) == 0:
		return false
	case a.otherLine > 0:
		c.Note = fmt.Sprintf("text, since its values have different units, from line %d", a.otherLine)
		return true
	case a.bareLine > 0 && !isCurrency(a.unit):
		c.Note = fmt.Sprintf("text, since its value on line %d lacks the %s that others have", a.bareLine, a.unit)
		return true
	}
	if a.unit == "%" { // room for 12.25% as a fraction
		for i := range a.left {
			a.left[i].fraction = max(a.left[i].fraction, 2) + 2
		}
	}
	if !a.numbers.conclude(c, false) {
		return false
	}
	step := fmt.Sprintf("{regex: {match: %s, replace: '$1$2'}}", draft.Quote(a.match(a.bareLine > 0)))
	if c.Type == "" {
		c.Note += fmt.Sprintf(". A first step, %s, would take off its %s", step, a.unit)
		return true
	}
	c.Steps = append([]string{step}, c.Steps...)
	c.Note = fmt.Sprintf("in %s, which its regex step takes off; a value in another unit is rejected", a.unit)
	if a.unit == "%" {
		c.Steps = append(c.Steps, "{shift: -2}")
		c.Note = "a fraction: 50% is stored as 0.5. To store 50, take its shift step out"
	}
	return true
}
