package frame

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A kind is what a cell looks like, in any local spelling. It decides nothing about the cell's value.
type kind uint8

const (
	empty       kind = iota // or a word for no value, such as n/a
	text                    // anything else
	wholeNumber             // digits alone
	amount                  // a number with a sign, a point or a currency
	moment                  // a date or a time
	email
	kinds
)

func (k kind) isValue() bool  { return k > text }
func (k kind) isNumber() bool { return k == wholeNumber || k == amount }

// family is the same for kinds that one column may mix.
func (k kind) family() kind {
	if k == wholeNumber {
		return amount
	}
	return k
}

const (
	digits = "0123456789"
	// longestValue is the length past which a cell is text without a look.
	longestValue = 64
)

var noValue = []string{"", "-", "--", ".", "..", "...", "?", ":", "n/a", "na", "n.a.", "nan", "null", "none", "nil", `\n`, "#n/a", "unknown"}

func kindOf(cell string) kind {
	cell = strings.TrimSpace(cell)
	hasDigit := strings.ContainsAny(cell, digits)
	switch {
	case len(cell) > longestValue:
		return text
	case isEmail(cell):
		return email
	case !hasDigit && slices.ContainsFunc(noValue, func(word string) bool { return strings.EqualFold(word, cell) }):
		return empty
	case !hasDigit:
		return text
	case strings.Trim(cell, digits) == "":
		return wholeNumber
	case isNumericMoment(cell):
		return moment
	case numeral(cell) != "":
		return amount
	case mayBeSpelledDate(cell) && isSpelledDate(cell):
		return moment
	}
	return text
}

// mayBeSpelledDate spares most text a closer look: a date ends in two digits, or has a time.
func mayBeSpelledDate(cell string) bool {
	const shortest = len("Jan-24")
	return len(cell) >= shortest && (strings.Trim(cell[len(cell)-2:], digits) == "" || strings.Contains(cell, ":"))
}

func isEmail(cell string) bool {
	user, domain, found := strings.Cut(cell, "@")
	return found && user != "" && strings.Contains(domain, ".") && !strings.Contains(cell, " ")
}

// isNumericMoment knows 2024-03-01, 1/3/24, 01.03.2024, 2024-03 and 10:00, with whatever time and zone follow.
func isNumericMoment(cell string) bool {
	day, _, _ := strings.Cut(strings.Replace(cell, "T", " ", 1), " ")
	day = strings.TrimSuffix(day, ",")
	if day == "" || strings.Trim(day, digits+"-/.:") != "" || day[0] < '0' || day[0] > '9' {
		return false
	}
	rest := cell[len(day):]
	if rest != "" && !strings.Contains(cell, ":") {
		return false
	}
	if strings.Count(day, ".") == 2 {
		_, afterFirst, _ := strings.Cut(day, ".")
		return strings.Index(afterFirst, ".") <= 2 // unlike 1.234.567
	}
	return strings.ContainsAny(strings.TrimSuffix(day, "-"), "-/:")
}

// numeral returns the digits and marks of a number, without its sign, currency and exponent. It is empty for any other cell.
func numeral(cell string) string {
	if code, rest, _ := strings.Cut(cell, " "); isCurrency(code) {
		cell = rest
	} else if i := strings.LastIndexByte(cell, ' '); isCurrency(cell[i+1:]) {
		cell = cell[:i+1]
	}
	cell = strings.TrimFunc(cell, func(c rune) bool {
		return strings.ContainsRune("+-−()%<>≤≥", c) || unicode.IsSpace(c) || unicode.Is(unicode.Sc, c)
	})
	if i := strings.IndexAny(cell, "eE"); i > 0 && strings.Contains(cell[:i], ".") && strings.Trim(cell[i+1:], digits+"+-") == "" {
		cell = cell[:i]
	}
	if strings.Trim(cell, digits+".,' "+NoBreakSpaces) != "" || !strings.ContainsAny(cell, digits) {
		return ""
	}
	return cell
}

var currencies = []string{"EUR", "USD", "GBP", "CHF", "CAD", "AUD", "JPY", "SEK", "NOK", "DKK", "PLN", "CZK", "INR", "BRL", "R$", "kr", "CR", "DR"}

func isCurrency(word string) bool { return slices.Contains(currencies, word) }

// valueOf reads a number well enough to tell a total by. A last mark is the decimal one unless
// it is repeated, or is a comma before three digits.
func valueOf(cell string) float64 {
	number := numeral(cell)
	decimals := 0
	if i := strings.LastIndexAny(number, ".,"); i >= 0 && strings.IndexByte(number, number[i]) == i {
		decimals = len(number) - 1 - i
		if decimals == 3 && number[i] == ',' && !strings.Contains(number, ".") {
			decimals = 0
		}
	}
	value := 0.0
	for _, c := range []byte(number) {
		if '0' <= c && c <= '9' {
			value = 10*value + float64(c-'0')
		}
	}
	if strings.ContainsAny(cell, "-−(") {
		value = -value
	}
	return value / math.Pow10(decimals)
}

func isYear(cell string) bool {
	if len(cell) != len("2024") {
		return false
	}
	year, err := strconv.Atoi(cell)
	return err == nil && 1750 <= year && year <= 2150
}
