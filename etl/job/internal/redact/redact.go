// Package redact keeps cells and secrets out of records and logs. The library's own texts
// never repeat a cell, but those of a custom stage, a custom sink or a database's trigger may.
package redact

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl/internal/cellerr"
	"github.com/flatfeed/flatfeed/reject"
)

const (
	// A shorter cell is as likely to be a word of the message as a leak.
	shortestCell = 3
	// A cell of this length is taken out even from the middle of a word.
	unmistakable = 6
)

// Detail returns the detail of a reject with … in place of any of its cells.
func Detail(r reject.Reject) string {
	if r.Code == reject.MalformedRow {
		return r.Detail
	}
	cells := slices.DeleteFunc(append(slices.Clone(r.Cells), r.Value), func(cell string) bool { return len(cell) < shortestCell })
	if r.Stage == reject.FilterRow || r.Code == reject.ConstraintViolation {
		cells = append(cells, r.Value)
	}
	// The first fault of such a row is in the reader's own words, which a cell such as "total" would garble.
	if r.Code == reject.NotData {
		first, _, _ := strings.Cut(r.Detail, "; ")
		return first + hide(r.Detail[len(first):], cells)
	}
	label := r.Column + ": "
	if detail, labelled := strings.CutPrefix(r.Detail, label); labelled {
		return label + hide(detail, cells)
	}
	return hide(r.Detail, cells)
}

// Error returns the text of an error without any cell or secret.
func Error(err error) string {
	text := err.Error()
	if foreign, ok := errors.AsType[*cellerr.Error](err); ok {
		cells := slices.DeleteFunc(slices.Clone(foreign.Cells), func(cell string) bool { return len(cell) < shortestCell })
		clean := hide(foreign.Error(), append(cells, foreign.Cell))
		if foreign.Unknown {
			clean = beforeQuotation(clean)
		}
		text = strings.ReplaceAll(text, foreign.Error(), clean)
	}
	return Secrets(text)
}

// beforeQuotation cuts a text where it first quotes or brackets something, which is how
// databases show a value. Where that ends cannot be told, since a value may hold any sign.
func beforeQuotation(text string) string {
	inWord := false
	for i, r := range text {
		if strings.ContainsRune("([{`", r) || (unicode.Is(unicode.Quotation_Mark, r) && !inWord) {
			return text[:i] + "…"
		}
		inWord = unicode.IsLetter(r)
	}
	return text
}

// hide puts … in place of each cell, in any letter case, bare or as Go quotes it.
func hide(text string, cells []string) string {
	// Folding keeps the length of the text, so that a place in one is a place in the other.
	folded := foldCase(text)
	hidden := make([]bool, len(text))
	for _, cell := range cells {
		if cell = strings.TrimSpace(cell); cell == "" || len(cell) > len(text) {
			continue
		}
		quoted := strconv.Quote(cell)
		for _, spelling := range slices.Compact([]string{foldCase(cell), foldCase(quoted[1 : len(quoted)-1])}) {
			for from := 0; ; from++ {
				at := strings.Index(folded[from:], spelling)
				if at < 0 {
					break
				}
				from += at
				if to := from + len(spelling); len(spelling) >= unmistakable || standsAlone(text, from, to) {
					copy(hidden[from:to], slices.Repeat([]bool{true}, to-from))
				}
			}
		}
	}
	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString("…")
		}
	}
	return b.String()
}

func foldCase(text string) string {
	b := []byte(text)
	for i, r := range text {
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
			utf8.EncodeRune(b[i:], lower)
		}
	}
	return string(b)
}

func standsAlone(text string, from, to int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:from])
	after, _ := utf8.DecodeRuneInString(text[to:])
	return !unicode.In(before, unicode.Letter, unicode.Digit) && !unicode.In(after, unicode.Letter, unicode.Digit)
}

// Secrets hides the password of any URL in a text.
func Secrets(text string) string {
	parts := strings.Split(text, "://")
	for i := 1; i < len(parts); i++ {
		address, _, _ := strings.Cut(parts[i], " ")
		colon := strings.IndexByte(address, ':')
		if at := strings.LastIndexByte(address, '@'); 0 <= colon && colon < at {
			parts[i] = parts[i][:colon] + ":xxxxx" + parts[i][at:]
		}
	}
	return strings.Join(parts, "://")
}
