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

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/internal/cellerr"
	"github.com/flatfeed/flatfeed/internal/plain"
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
	cells := distinctive(append(slices.Clone(r.Cells), r.Value))
	if r.Stage == reject.FilterRow || r.Code == reject.ConstraintViolation {
		cells = append(cells, r.Value)
	}
	return hide(r.Detail, cells, ownWords(r))
}

// distinctive returns the cells that are long enough not to be taken for words.
func distinctive(cells []string) []string {
	return slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return len(strings.TrimSpace(cell)) < shortestCell })
}

// ownWords returns the parts of a reject's detail that are known to be the library's, which a cell such as "date" or "N/A" would garble.
func ownWords(r reject.Reject) []string {
	words := []string{plain.NullHint}
	for i, fault := range r.Faults {
		if fault.Column != "" {
			words = append(words, fault.Column+": ")
		}
		if (i == 0 && isFoundEarly(r.Stage, fault)) || isOfType(r, fault) {
			words = append(words, fault.Error())
		}
	}
	return words
}

// isFoundEarly reports whether a fault of a stage is one that the library finds before a caller's code sees the cell.
func isFoundEarly(stage reject.Stage, fault reject.Fault) bool {
	early := stage == reject.Loading || stage == reject.CheckSchema
	return fault.Code == reject.NotData || (early && slices.Contains([]string{"encoding", "nul", "required", "max_length"}, fault.Rule))
}

// isOfType reports whether a fault is in the words of the type that its rule names. A caller's own rule may have the same id.
func isOfType(r reject.Reject, fault reject.Fault) bool {
	if fault.Position < 1 || fault.Position > len(r.Cells) {
		return false
	}
	_, err := etl.Type(fault.Rule).Parse(r.Cells[fault.Position-1], nil)
	own, ok := errors.AsType[*reject.Violation](err)
	return ok && own.Message == fault.Message
}

// Error returns the text of an error without any cell or secret.
func Error(err error) string {
	text := err.Error()
	if foreign, ok := errors.AsType[*cellerr.Error](err); ok {
		clean := hide(foreign.Error(), append(distinctive(foreign.Cells), foreign.Cell), nil)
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

// hide puts … in place of each cell, in any letter case, bare or as Go quotes it. It leaves the phrases to keep as they are.
func hide(text string, cells, keep []string) string {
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
	for _, phrase := range keep {
		if at := strings.Index(text, phrase); at >= 0 {
			clear(hidden[at : at+len(phrase)])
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
