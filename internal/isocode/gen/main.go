// Gen writes the tables of package isocode into the current folder. README.md says what it reads.
package main

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"iter"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/flatfeed/flatfeed/internal/isocode/namekey"
)

var (
	cldr    = flag.String("cldr", "/usr/share/unicode/cldr/common", "the folder of CLDR's data")
	verbose = flag.Bool("v", false, "list the names that more than one code claims")
)

func main() {
	flag.Parse()
	countries := countryTable()
	check(os.WriteFile("countries.txt.gz", packed(countries.lines()), 0o644))
	check(os.WriteFile("english.txt", countries.only(cldrNames("en")).lines(), 0o644))
	check(os.WriteFile("languages.txt", languageTable().lines(), 0o644))
}

func packed(lines []byte) []byte {
	var b bytes.Buffer
	w := must(gzip.NewWriterLevel(&b, gzip.BestCompression))
	must(w.Write(lines))
	check(w.Close())
	return b.Bytes()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// A rank says how far a source is trusted. A name goes to the code that claims it
// at the best rank, and to none if several do.
type rank int

const (
	stated   rank = iota // codes, and the lists beside this file
	english              // CLDR's English names
	everyday             // CLDR's names in other languages
	derived              // names that a rule makes from others
)

// none is the code of a name that must not be converted.
const none = "--"

type table struct {
	// isCode reports whether a text is a code of the table.
	isCode func(string) bool
	claims map[string]map[string]rank
	keys   namekey.Maker
}

func (t *table) add(code, name string, r rank) {
	key := string(t.keys.Key(norm.NFC.String(name)))
	// Another language's abbreviation, such as SAD for the United States, is too like a code.
	if key == "" || key == "." || (r > english && len(strings.TrimSuffix(key, ".")) <= namekey.CodeLength && key[0] < 0x80) {
		return
	}
	if t.claims == nil {
		t.claims = make(map[string]map[string]rank)
	}
	if t.claims[key] == nil {
		t.claims[key] = make(map[string]rank)
	}
	if before, claimed := t.claims[key][code]; !claimed || r < before {
		t.claims[key][code] = r
	}
}

// entries reads a list, whose lines have a word, a space, and texts with | between them.
func entries(list string) iter.Seq2[string, string] {
	return func(yield func(word, text string) bool) {
		for line := range strings.Lines(list) {
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' {
				continue
			}
			word, texts, _ := strings.Cut(line, " ")
			for text := range strings.SplitSeq(texts, "|") {
				if !yield(word, text) {
					return
				}
			}
		}
	}
}

// addList takes a list of codes and their names.
func (t *table) addList(list string) {
	for code, name := range entries(list) {
		if code != none && !t.isCode(code) {
			log.Fatalf("%s is not a code", code)
		}
		t.add(code, name, stated)
		t.add(code, inverted.ReplaceAllString(name, "$2 $1"), derived)
	}
}

// inverted is a name with its head put first for sorting: "Korea, Republic of", "Irán (República Islámica del)".
var inverted = regexp.MustCompile(`^([^,(]+)(?:, | \()([^,()]* (?:of|of the|de|du|des|del|d'|d’))\)?$`)

func (t *table) lines() []byte {
	var b bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(t.claims)) {
		claims := maps.Clone(t.claims[key])
		best := slices.Min(slices.Collect(maps.Values(claims)))
		maps.DeleteFunc(claims, func(_ string, r rank) bool { return r != best })
		winners := slices.Sorted(maps.Keys(claims))
		if *verbose && len(t.claims[key]) > 1 {
			fmt.Println(key, t.claims[key], "->", winners)
		}
		if len(winners) == 1 && winners[0] != none {
			fmt.Fprintln(&b, winners[0], key)
		}
	}
	return b.Bytes()
}
