package profile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	digits = "0123456789"
	// codeWords name columns of digits that mostly have one length.
	codeWords = "zip zipcode postcode postal plz ean upc gtin ssn"
	// addressWords name columns of digits that are no quantity, and whose next file may well have a leading zero.
	addressWords = "zip zipcode postcode postal plz phone telephone tel mobile gsm fax msisdn"
	labelWords   = addressWords + " iban isbn ean upc gtin barcode ssn vatnumber version"
	dateWords    = "date datum day dob born birthday birthdate"
	timeWords    = "date datum timestamp datetime time ts epoch at created updated modified"
)

func hasAny(words []string, among string) bool {
	return slices.ContainsFunc(strings.Fields(among), func(word string) bool { return slices.Contains(words, word) })
}

// A guess keeps the readings of a column that every value so far has allowed.
type guess struct {
	words   []string
	values  int64
	numbers numbers
	amounts amounts
	dates   dates
	counts  counts
	truth   truth
	// rising says that each value is greater than the last, were they whole numbers. first and last are then the least and the greatest.
	rising bool
	first  string
	last   []byte
	// numeric counts the values that have digits and no letters. otherLine is that of the first other
	// value, and unreadLine that of the first at which no spelling of numbers or dates was left.
	numeric, otherLine, unreadLine int64
	// placeholder is a word for "no value" that some row has, first on placeholderLine.
	placeholder     string
	placeholderLine int64
}

func newGuess(c *catalog, words []string) *guess {
	return &guess{
		words:   words,
		rising:  true,
		numbers: numbers{catalog: c},
		amounts: amounts{numbers: numbers{catalog: c}},
		dates:   dates{catalog: c, compact: hasAny(words, dateWords)},
		counts:  newCounts(hasAny(words, timeWords)),
	}
}

var placeholders = []string{"NULL", "null", "N/A", "n/a", "NA", "#N/A", `\N`, "-", "None", "NaN"}

func (g *guess) see(text string, line int64) {
	if i := slices.Index(placeholders, text); i >= 0 {
		if g.placeholder == "" {
			g.placeholder = placeholders[i]
			g.placeholderLine = line
		}
		return
	}
	g.values++
	g.numbers.see(text)
	g.amounts.see(text, line)
	g.dates.see(text)
	g.truth.see(text)
	g.counts.see(text)
	g.seeOrder(text)
	if looksNumeric(text) {
		g.numeric++
	} else if g.otherLine == 0 {
		g.otherLine = line
	}
	if g.unreadLine == 0 && len(g.numbers.left) == 0 && g.dates.never {
		g.unreadLine = line
	}
}

func looksNumeric(text string) bool {
	isWordy := strings.ContainsFunc(text, unicode.IsLetter) && !strings.Contains(text, "E+") && !strings.Contains(text, "e+")
	return !isWordy && strings.ContainsFunc(text, unicode.IsDigit) && text[0] != '['
}

func (g *guess) seeOrder(text string) {
	isGreater := len(text) > len(g.last) || (len(text) == len(g.last) && text > string(g.last))
	g.rising = g.rising && len(text) < 20 && isGreater
	if !g.rising {
		return
	}
	if g.first == "" {
		g.first = strings.Clone(text)
	}
	g.last = append(g.last[:0], text...)
}

// countsRows reports whether the values are 0, 1, 2 and so on, or the same from 1.
func (g *guess) countsRows() bool {
	last, _ := strconv.ParseInt(string(g.last), 10, 64) // what is no number gives 0
	return g.rising && ((g.first == "1" && last == g.values) || (g.first == "0" && last == g.values-1))
}

// conclude fills in the proposal. With stored, the file has said that the values are numbers.
func (g *guess) conclude(c *Column, stored bool) {
	if g.values == 0 {
		return
	}
	typed := *c
	switch {
	case g.dates.conclude(&typed), g.counts.conclude(&typed):
	case g.numbers.conclude(&typed, stored):
		if hasAny(g.words, labelWords) {
			c.Note = "text, since by its name it is no quantity" + g.padding()
			return
		}
	case g.truth.holds():
		typed.Type = etl.Boolean
	case g.amounts.conclude(&typed):
	default:
		c.Note = g.whyText()
		return
	}
	if typed.Type != "" && g.placeholder != "" {
		c.Note = fmt.Sprintf("text, since line %d has %s; if that means no value, list it in the file's null_values, and this is of type %s",
			g.placeholderLine, g.placeholder, typed.Type)
		return
	}
	*c = typed
}

// padding suggests a step for codes of one length that may have lost their zeros. Only their sender knows if they have.
func (g *guess) padding() string {
	n := &g.numbers
	if !hasAny(g.words, codeWords) || n.width > 0 || n.marked || n.longest == 0 {
		return ""
	}
	return fmt.Sprintf(`. If its shorter values have lost leading zeros, give it the step {pad: {width: %d, with: "0"}}`, n.longest)
}

// whyText explains a column that has no type, if half of its values or more look as if it might.
func (g *guess) whyText() string {
	switch {
	case 2*g.numeric < g.values:
		return ""
	case g.otherLine > 0:
		return fmt.Sprintf("text, since its value on line %d is no number or date", g.otherLine)
	case g.unreadLine > 0:
		return fmt.Sprintf("text, since no one way of writing numbers or dates fits its values up to line %d", g.unreadLine)
	}
	return "text, since its digits may be a label, which a number would not keep as it is"
}

// truth follows whether a column has only the two words of one pair.
type truth struct {
	seen  uint8 // a bit for each of truthWords
	other bool
}

var truthWords = []string{"true", "false", "yes", "no", "y", "n", "t", "f"}

func (t *truth) see(text string) {
	if t.other {
		return
	}
	i := slices.IndexFunc(truthWords, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
	t.other = i < 0
	if !t.other {
		t.seen |= 1 << i
	}
}

// holds wants both words of a pair but true and false: NO alone may be Norway, and F a sex.
func (t *truth) holds() bool {
	return !t.other && (t.seen <= 0b11 || t.seen == 0b11<<2 || t.seen == 0b11<<4 || t.seen == 0b11<<6)
}
