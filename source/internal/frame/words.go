package frame

import (
	"slices"
	"strings"
	"unicode"
)

// A label is how surely a cell names a total.
type label uint8

const (
	noLabel    label = iota
	maybeLabel       // a word that is also a name, as Total is
	plainLabel       // as Closing balance or Total: is
)

var (
	totalWords = strings.Fields(`total totals totale totales totali totaal totaux totalt sum summe somme somma suma soma gesamt insgesamt
		balance saldo solde average mean razem celkem yhteensä итого всего 合計 合计 总计`)
	plainWords = strings.Fields(`subtotal subtotals subtotaal gesamtsumme gesamtbetrag gesamtergebnis zwischensumme eindtotaal
		anfangssaldo endsaldo schlusssaldo kontostand beginsaldo eindsaldo`)
	qualifiers = strings.Fields(`grand sub sous closing opening ending beginning starting available ledger final initial net général general neuer alter`)
	noteWords  = strings.Fields(`source sources note notes footnote footnotes quelle quellen hinweis stand bron fuente fonte nota remarque
		copyright disclaimer end eof`)
	// madeWords say when a file was made, and countWords how much is in it.
	madeWords  = strings.Fields(`generated exported printed downloaded created updated erstellt`)
	countWords = strings.Fields(`rows records lines entries items page zeilen datensätze seite lignes`)
)

func wordsOf(cell string) []string {
	return strings.FieldsFunc(strings.ToLower(cell), func(c rune) bool { return !unicode.IsLetter(c) })
}

func labelOf(cell string) label {
	const mostWords = 5
	if len(cell) > longestValue {
		return noLabel
	}
	words := wordsOf(cell)
	if len(words) == 0 || len(words) > mostWords {
		return noLabel
	}
	switch {
	case hasAny(words, plainWords):
		return plainLabel
	case !hasAny(words, totalWords):
		return noLabel
	case isLabel(cell) || (len(words) == 2 && hasAny(words, qualifiers)):
		return plainLabel
	}
	return maybeLabel
}

var noteMarks = []string{"*", "©", "†", "# ", "---", "___", "===", "(1)", "(a)", "[1]", "1)", "1/ "}

// isNoteStart reports whether a cell starts as notes do: with a footnote's mark, a label, or a word such as Source.
func isNoteStart(cell string) bool {
	return hasNoteMark(cell) || hasNoteWord(cell) || isTally(cell) || strings.Contains(cell, ": ")
}

// isSureNote is isNoteStart for a column of names, which may have Source Ltd or Mission: Impossible in it.
func isSureNote(cell string) bool {
	return hasNoteMark(cell) || isTally(cell) || (hasNoteWord(cell) && (strings.Contains(cell, ":") || len(strings.Fields(cell)) > 2))
}

func hasNoteMark(cell string) bool {
	return isLabel(cell) || slices.ContainsFunc(noteMarks, func(mark string) bool { return strings.HasPrefix(cell, mark) })
}

func hasNoteWord(cell string) bool {
	words := wordsOf(cell[:min(len(cell), longestValue)])
	return len(words) > 0 && (slices.Contains(noteWords, words[0]) || hasAny(words[:min(len(words), 2)], madeWords))
}

// isTally reports whether a cell counts rows or pages, as "12 rows selected" and "Total: 12" do.
func isTally(cell string) bool {
	const mostWords = 3
	if len(cell) > longestValue || !strings.ContainsAny(cell, digits) {
		return false
	}
	words := wordsOf(cell)
	return len(words) <= mostWords && (hasAny(words, countWords) || (hasAny(words, totalWords) && strings.Contains(cell, ":")))
}

func hasAny(words, list []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
}
