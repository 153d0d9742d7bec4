package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	digits = "0123456789"
	// addressWords name columns of digits that are no quantity, and whose next file may well have a leading zero.
	addressWords = "zip zipcode postcode postal plz phone telephone tel mobile gsm fax msisdn"
	labelWords   = addressWords + " iban isbn ean upc gtin barcode ssn vatnumber version"
)

func hasAny(words []string, among string) bool {
	return slices.ContainsFunc(strings.Fields(among), func(word string) bool { return slices.Contains(words, word) })
}

// A guess keeps the readings of a column that every value so far has allowed.
type guess struct {
	words   []string
	values  int64
	numbers numbers
	// money reads the values without their currency signs, which are in signs.
	money numbers
	signs string
	dates dates
	truth truth
	// rising says that each value is greater than the last, were they whole numbers.
	rising bool
	last   []byte
	// placeholder is a word for "no value" that some row has, first on placeholderLine.
	placeholder     string
	placeholderLine int64
}

func newGuess(c *catalog, words []string) *guess {
	isDate := hasAny(words, "date datum day dob born birthday birthdate")
	return &guess{words: words, rising: true, numbers: numbers{catalog: c}, money: numbers{catalog: c}, dates: dates{catalog: c, compact: isDate}}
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
	g.seeMoney(text)
	g.dates.see(text)
	g.truth.see(text)
	if g.rising = g.rising && len(text) < 20 && (len(text) > len(g.last) || (len(text) == len(g.last) && text > string(g.last))); g.rising {
		g.last = append(g.last[:0], text...)
	}
}

func (g *guess) seeMoney(text string) {
	if g.money.started && len(g.money.left) == 0 {
		return
	}
	amount := strings.Map(func(r rune) rune {
		if !unicode.Is(unicode.Sc, r) {
			return r
		}
		if !strings.ContainsRune(g.signs, r) {
			g.signs += string(r)
		}
		return -1
	}, text)
	g.money.see(cmp.Or(strings.TrimSpace(amount), text))
}

// conclude fills in the proposal. With stored, numbers come from a format that spells them one way.
func (g *guess) conclude(c *Column, stored bool) {
	if g.values == 0 {
		return
	}
	typed := *c
	switch {
	case g.dates.conclude(&typed):
	case g.numbers.conclude(&typed, stored):
		if hasAny(g.words, labelWords) {
			c.Note = "text, since by its name it is no quantity"
			return
		}
	case g.truth.holds():
		typed.Type = etl.Boolean
	case utf8.RuneCountInString(g.signs) == 1 && g.money.conclude(&typed, false) && typed.Type != "":
		c.Note = fmt.Sprintf("text, since a number would lose its %s. To drop that, give it type: decimal, and the steps "+
			"{remove_chars: %[1]q}, {normalize: trim} and {number: {decimal: %q, group: %q}}", g.signs, cmp.Or(typed.Decimal, "."), typed.Group)
		return
	default:
		return
	}
	if typed.Type != "" && g.placeholder != "" {
		c.Note = fmt.Sprintf("text, since line %d has %s; if that means no value, list it in the file's null_values, and this is of type %s",
			g.placeholderLine, g.placeholder, typed.Type)
		return
	}
	*c = typed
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
	if t.other = i < 0; !t.other {
		t.seen |= 1 << i
	}
}

// holds wants both words of a pair but true and false: NO alone may be Norway, and F a sex.
func (t *truth) holds() bool {
	return !t.other && (t.seen <= 0b11 || t.seen == 0b11<<2 || t.seen == 0b11<<4 || t.seen == 0b11<<6)
}
