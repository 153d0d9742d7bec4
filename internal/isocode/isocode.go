// Package isocode finds the ISO code of a country or a language, from its codes and names.
//
// Country codes come from biter777/countries. The tables of names are written by ./gen, whose README credits their sources.
package isocode

//go:generate go run ./gen

import (
	_ "embed" // The tables are static data, so that they cost nothing at start-up.
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/flatfeed/flatfeed/internal/isocode/namekey"
	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// Each line of a table is a code of two letters, a space and a key. They are in the order of their keys.
var (
	// englishCountries repeats the names that most files use, so that those need no unpacking.
	//go:embed english.txt
	englishCountries string
	//go:embed countries.txt.gz
	packedCountries string
	//go:embed languages.txt
	languageLines string

	countryTable  = table{common: englishCountries, lines: sync.OnceValue(unpackCountries)}
	languageTable = table{lines: func() string { return languageLines }}
)

const (
	// longestName is in bytes, and spares a long text the making of its key.
	longestName = 256
	// indexAfter is about the number of searches that take as long as building the index does.
	indexAfter = 5000
)

// unpackCountries is run at the first search that needs it. Packed, the table takes a third of the room in every program.
func unpackCountries() string {
	const ratio = 4
	var lines strings.Builder
	lines.Grow(ratio * len(packedCountries))
	packed, err := gzip.NewReader(strings.NewReader(packedCountries))
	if err == nil {
		_, err = io.Copy(&lines, packed)
	}
	if err != nil {
		panic(err) // the table is part of the program
	}
	return lines.String()
}

// A Search returns the code that a text stands for. It belongs to one goroutine.
type Search = func(text string) (code string, found bool)

// Countries returns a search for ISO 3166-1 alpha-2 codes.
func Countries() Search { return (&searcher{table: &countryTable, codes: countriesByCode()}).find }

// Languages returns a search for ISO 639-1 codes.
func Languages() Search { return (&searcher{table: &languageTable}).findLanguage }

// Country searches once.
func Country(text string) (code string, found bool) { return Countries()(text) }

// Language searches once.
func Language(text string) (code string, found bool) { return Languages()(text) }

// A table is searched in place until it has been used enough to be worth an index.
type table struct {
	// common has some of the lines, to be searched first.
	common string
	lines  func() string
	once   sync.Once
	index  map[string]string
}

func (t *table) search(key []byte) (code string, found bool) {
	if code, found = bisect(t.common, key); found {
		return code, true
	}
	return bisect(t.lines(), key)
}

func bisect(lines string, key []byte) (code string, found bool) {
	for lines != "" {
		start := strings.LastIndexByte(lines[:len(lines)/2], '\n') + 1
		end := start + strings.IndexByte(lines[start:], '\n')
		switch there := lines[start+len("BE ") : end]; {
		case there == string(key):
			return lines[start : start+len("BE")], true
		case there < string(key):
			lines = lines[end+1:]
		default:
			lines = lines[:start]
		}
	}
	return "", false
}

func (t *table) buildIndex() {
	t.index = make(map[string]string, strings.Count(t.lines(), "\n"))
	for line := range strings.Lines(t.lines()) {
		t.index[line[len("BE "):len(line)-1]] = line[:len("BE")]
	}
}

type searcher struct {
	table *table
	// codes has the keys that are not in the table.
	codes    map[string]string
	keys     namekey.Maker
	searches int
}

func (s *searcher) find(text string) (code string, found bool) {
	if len(text) > longestName {
		return "", false
	}
	if !swar.IsASCII(text) && norm.NFC.QuickSpanString(text) < len(text) {
		text = norm.NFC.String(text)
	}
	key := s.keys.Key(text)
	if code, found = s.codes[string(key)]; found {
		return code, true
	}
	if s.searches < indexAfter {
		s.searches++
		return s.table.search(key)
	}
	s.table.once.Do(s.table.buildIndex)
	code, found = s.table.index[string(key)]
	return code, found
}

func (s *searcher) findLanguage(text string) (code string, found bool) {
	if code, found = s.find(text); found {
		return code, true
	}
	if strings.Contains(text, ";") {
		return s.findSynonyms(text)
	}
	return s.findTag(strings.TrimSpace(text))
}

// findSynonyms takes several names of one language, as ISO lists them: "Dutch; Flemish".
func (s *searcher) findSynonyms(names string) (code string, found bool) {
	for name := range strings.SplitSeq(names, ";") {
		next, found := s.find(name)
		if !found || (code != "" && next != code) {
			return "", false
		}
		code = next
	}
	return code, true
}

// findTag takes a language tag (pt-BR) or a locale's name (en_US.UTF-8).
func (s *searcher) findTag(tag string) (code string, found bool) {
	dash := strings.IndexAny(tag[:min(len(tag), namekey.CodeLength+1)], "-_")
	if dash < 2 || len(tag) > longestName {
		return "", false
	}
	if code, found = s.find(tag[:dash]); !found {
		return "", false
	}
	if end := strings.IndexAny(tag, ".@"); end > dash && tag[dash] == '_' {
		tag = tag[:end]
	}
	// The rest must be registered subtags too, or "no-reply" would be Norwegian. An
	// extended language subtag would make "no-one" Norwegian too, and only Chinese has them in use.
	next, _, _ := strings.Cut(strings.ReplaceAll(tag[dash+1:], "_", "-"), "-")
	if len(next) < 2 || (len(next) == 3 && next[0] > '9' && code != "zh") {
		return "", false
	}
	if _, err := language.Raw.Parse(code + tag[dash:]); err != nil {
		return "", false
	}
	return code, true
}
