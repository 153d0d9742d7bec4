package frame

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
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
		balance saldo solde average mean razem ogółem celkem spolu ukupno skupaj összesen kokku kopā yhteensä summa toplam jumlah σύνολο
		итого всего всього разом общо 合計 合计 总计 總計 합계 총계`)
	plainWords = strings.Fields(`subtotal subtotals subtotaal subtotale gesamtsumme gesamtbetrag gesamtergebnis zwischensumme eindtotaal
		anfangssaldo endsaldo schlusssaldo kontostand beginsaldo eindsaldo 小計 小计`)
	// alsoNames are the totalWords that people are called.
	alsoNames  = strings.Fields(`soma suma summa somma mean`)
	qualifiers = strings.Fields(`grand sub sous closing opening ending beginning starting available ledger final finale initial iniziale inicial net général general neuer alter`)
	noteWords  = strings.Fields(`source sources note notes footnote footnotes quelle quellen hinweis stand bron fuente fonte nota remarque
		källa kilde lähde źródło zdroj forrás kaynak sumber источник 출처
		copyright disclaimer end eof 注 注释 备注 说明 来源 数据来源 资料来源 出典 出所 資料 備考`)
	// madeWords say when a file was made, and countWords how much is in it.
	madeWords  = strings.Fields(`generated exported printed downloaded created updated erstellt`)
	countWords = strings.Fields(`rows records lines entries items page zeilen datensätze seite lignes`)
)

func wordsOf(cell string) []string {
	return strings.FieldsFunc(strings.ToLower(cell), func(c rune) bool { return !unicode.IsLetter(c) })
}

// A role is what a word does in the label of a total.
type role uint8

const (
	totalWord role = 1 << iota
	plainWord
	qualifier
	otherWord
)

var roles = sync.OnceValue(func() map[string]role {
	byWord := make(map[string]role)
	for r, words := range map[role][]string{totalWord: totalWords, plainWord: plainWords, qualifier: qualifiers} {
		for _, word := range words {
			byWord[word] = r
		}
	}
	return byWord
})

// rolesIn returns those of the words of a cell, and how many words it has. It may run for every row, so it allocates nothing.
func rolesIn(cell string) (found role, words int) {
	byWord := roles()
	word := make([]byte, 0, 2*longestValue)
	for cell != "" || len(word) > 0 {
		c, size := utf8.DecodeRuneInString(cell)
		cell = cell[size:]
		if unicode.IsLetter(c) {
			word = utf8.AppendRune(word, unicode.ToLower(c))
			// Chinese and Japanese have no spaces: a word of ours may run on into the next.
			if c < firstHan || byWord[string(word)] == 0 {
				continue
			}
		}
		if len(word) > 0 {
			found |= cmp.Or(byWord[string(word)], otherWord)
			words++
			word = word[:0]
		}
	}
	return found, words
}

const firstHan = '\u4e00'

func labelOf(cell string) label {
	const mostWords = 5
	if len(cell) > longestValue {
		return noLabel
	}
	found, words := rolesIn(cell)
	switch {
	case found&totalWord != 0 && startsAsLabel(cell):
		return plainLabel
	case words > mostWords:
		return noLabel
	case found&plainWord != 0:
		return plainLabel
	case found&totalWord == 0:
		return noLabel
	case isLabel(cell) || (words == 2 && found&otherWord == 0):
		return plainLabel
	}
	return maybeLabel
}

// startsAsLabel reports whether a cell starts as "Total: all campaigns" does, or as "Opening balance as of 1 May".
func startsAsLabel(cell string) bool {
	if before, _, found := strings.Cut(cell, ": "); found {
		if role, words := rolesIn(before); role == totalWord && words == 1 {
			return true
		}
	}
	before, _, found := strings.Cut(cell, " as ")
	role, words := rolesIn(before)
	return found && role == qualifier|totalWord && words == 2
}

func isTotalLabel(cell string) bool {
	isValue := startsAsValue(cell) && cell[len(cell)-1] <= '9' && cell[0] != ' '
	return cell != "" && !isValue && labelOf(strings.TrimSpace(cell)) != noLabel
}

// startsAsTotal is the quick test for Total, Subtotal, Sous-total and Zwischensumme.
func startsAsTotal(cell string) bool {
	const lower = 'a' - 'A'
	if len(cell) < len("total") {
		return false
	}
	switch [...]byte{cell[0] | lower, cell[1] | lower, cell[2] | lower} {
	case [...]byte{'t', 'o', 't'}, [...]byte{'s', 'u', 'b'}, [...]byte{'s', 'o', 'u'}, [...]byte{'z', 'w', 'i'}:
		return true
	}
	return false
}

// wideColon is that of Chinese and Japanese, which no space follows.
const wideColon = "："

// fence opens and closes a block of code in Markdown.
const fence = "```"

func isFence(row Row) bool { return row.Filled() == 1 && strings.HasPrefix(row.cell(0), fence) }

var noteMarks = []string{fence, "*", "©", "†", "# ", "---", "___", "===", "(1)", "(a)", "1)", "1/ "}

// isNoteStart reports whether a cell starts as notes do: with a footnote's mark, a label, or a word such as Source.
func isNoteStart(cell string) bool {
	return hasNoteMark(cell) || hasNoteWord(cell) || isTally(cell) || strings.Contains(cell, ": ") || strings.Contains(cell, wideColon)
}

// isSureNote is isNoteStart for a column of names, which may have Source Ltd or Mission: Impossible in it.
func isSureNote(cell string) bool {
	return hasNoteMark(cell) || isTally(cell) || (hasNoteWord(cell) && (strings.ContainsAny(cell, ":"+wideColon) || len(strings.Fields(cell)) > 2))
}

func hasNoteMark(cell string) bool {
	return isLabel(cell) || isNumberedNote(cell) || slices.ContainsFunc(noteMarks, func(mark string) bool { return strings.HasPrefix(cell, mark) })
}

// isNumberedNote reports whether a cell starts as "[12] Estimate" does.
func isNumberedNote(cell string) bool {
	number, opens := strings.CutPrefix(cell, "[")
	rest := strings.TrimLeft(number, digits)
	return opens && len(rest) < len(number) && strings.HasPrefix(rest, "]")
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
