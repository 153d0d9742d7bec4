// Gen writes names.txt into the current folder, from the data of Unicode CLDR.
// On Debian that is the package unicode-cldr-core.
package main

import (
	"encoding/xml"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var cldr = flag.String("cldr", "/usr/share/unicode/cldr/common", "the folder of CLDR's data")

// locales has each language, followed by the regional forms whose names it takes too.
var locales = []string{
	"bg", "cs", "da", "de de_AT", "el", "en en_001", "es es_419 es_PE", "fi", "fr fr_CA", "hr", "hu", "id", "it",
	"nb no", "nl", "no", "pl", "pt pt_PT", "ro", "ru", "sl", "sv", "tr", "uk",
}

// moreMonths has abbreviations that spreadsheets and older programs write, and CLDR lacks.
var moreMonths = map[string][]string{
	"de": {2: "mrz"},
	"es": {8: "sep"},
	"fr": {0: "jan", 1: "fév", 2: "mar", 6: "jul", 7: "aoû", 8: "sep"},
}

// A width is one list of names, such as the abbreviated months.
type width struct {
	Kind   string `xml:"type,attr"`
	Months []name `xml:"month"`
	Days   []name `xml:"day"`
}

type name struct {
	Of   string `xml:"type,attr"`
	Text string `xml:",chardata"`
}

func main() {
	flag.Parse()
	text := "# Written by ./gen from Unicode CLDR (Unicode-DFS-2016; © Unicode, Inc.). Do not edit.\n"
	for _, forms := range locales {
		text += linesOf(strings.Fields(forms))
	}
	check(os.WriteFile("names.txt", []byte(text), 0o644))
}

func linesOf(forms []string) string {
	months := newList("1 2 3 4 5 6 7 8 9 10 11 12")
	weekdays := newList("sun mon tue wed thu fri sat")
	for _, form := range forms {
		for _, w := range widthsOf(form) {
			if w.Kind == "wide" || w.Kind == "abbreviated" {
				months.add(w.Months...)
				weekdays.add(w.Days...)
			}
		}
	}
	for i, text := range moreMonths[forms[0]] {
		months.add(name{months.keys[i], text})
	}
	return fmt.Sprintf("%s months %s\n%[1]s weekdays %[3]s\n", forms[0], months, weekdays)
}

func widthsOf(locale string) []width {
	var file struct {
		Calendars []struct {
			Kind   string  `xml:"type,attr"`
			Months []width `xml:"months>monthContext>monthWidth"`
			Days   []width `xml:"days>dayContext>dayWidth"`
		} `xml:"dates>calendars>calendar"`
	}
	data, err := os.ReadFile(filepath.Join(*cldr, "main", locale+".xml"))
	check(err)
	check(xml.Unmarshal(data, &file))
	for _, calendar := range file.Calendars {
		if calendar.Kind == "gregorian" {
			return append(calendar.Months, calendar.Days...)
		}
	}
	return nil
}

// A list has the spellings of each month, or of each weekday.
type list struct {
	keys      []string
	spellings map[string][]string
}

func newList(keys string) list { return list{strings.Fields(keys), make(map[string][]string)} }

func (l list) add(names ...name) {
	for _, n := range names {
		text := strings.ToLower(strings.TrimSuffix(n.Text, "."))
		isNumber := strings.Trim(text, "0123456789") == ""
		if !isNumber && !slices.Contains(l.spellings[n.Of], text) {
			l.spellings[n.Of] = append(l.spellings[n.Of], text)
		}
	}
}

func (l list) String() string {
	var all []string
	for _, key := range l.keys {
		all = append(all, strings.Join(l.spellings[key], "|"))
	}
	return strings.Join(all, ";")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
