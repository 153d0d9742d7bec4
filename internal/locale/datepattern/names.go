package datepattern

//go:generate go run ./gen

import (
	_ "embed" // The names are static data, so that they cost nothing at start-up.
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/letters"
)

// After a comment, each line has a language, "months" or "weekdays", and those in
// order with ; between them. Each is a list of spellings with | between them.
//
//go:embed names.txt
var nameLines string

// Locales lists the languages whose names of months and days are known.
func Locales() []string {
	var locales []string
	for line := range strings.Lines(nameLines) {
		if locale, _, found := strings.Cut(line, " months "); found {
			locales = append(locales, locale)
		}
	}
	return locales
}

// names are a language's. Months count from 1, and weekdays from 0 for Sunday.
type names struct{ months, weekdays trie }

// namesByLanguage has the *names that have been built.
var namesByLanguage sync.Map

func namesIn(language string) *names {
	if built, found := namesByLanguage.Load(language); found {
		return built.(*names)
	}
	n := new(names)
	n.months.addAll(language+" months ", 1)
	n.weekdays.addAll(language+" weekdays ", 0)
	namesByLanguage.Store(language, n)
	return n
}

// A trie finds the name that starts a text, in any case, with or without its accents.
type trie struct {
	letter rune
	// isName says that the letters up to this one are a name, which stands for value.
	isName bool
	value  int
	next   []trie
}

// fold returns -1 for an accent by itself.
func fold(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToLower(r)
	}
	return unicode.ToLower(unicode.ToUpper(letters.Bare(r)))
}

// addAll adds the names on the line that has a start.
func (t *trie) addAll(start string, first int) {
	_, line, _ := strings.Cut(nameLines, "\n"+start)
	line, _, _ = strings.Cut(line, "\n")
	for i, spellings := range strings.Split(strings.TrimSpace(line), ";") {
		for name := range strings.SplitSeq(spellings, "|") {
			t.add(name, first+i)
		}
	}
}

func (t *trie) add(name string, value int) {
	for _, r := range name {
		letter := fold(r)
		if t.child(letter) == nil {
			t.next = append(t.next, trie{letter: letter})
		}
		t = t.child(letter)
	}
	t.isName = true
	t.value = value
}

func (t *trie) child(letter rune) *trie {
	for i := range t.next {
		if t.next[i].letter == letter {
			return &t.next[i]
		}
	}
	return nil
}

// read takes the longest name, and the dot that may end it unless the pattern needs that dot.
func (t *trie) read(s string, leaveDot bool) (n, value int) {
	for end := 0; end < len(s); {
		r, size := utf8.DecodeRuneInString(s[end:])
		end += size
		if letter := fold(r); letter >= 0 {
			t = t.child(letter)
		}
		if t == nil {
			break
		}
		if t.isName {
			n = end
			value = t.value
		}
	}
	if n > 0 && strings.HasPrefix(s[n:], ".") && (!leaveDot || strings.HasPrefix(s[n:], "..")) {
		n++
	}
	return n, value
}
