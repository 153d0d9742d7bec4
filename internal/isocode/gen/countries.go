package main

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/isocode"
)

var (
	//go:embed countries.list
	countryList string
	//go:embed official.list
	officialList string
	//go:embed forms.list
	formList string
)

// everywhere has the languages in which every country's names are taken.
var everywhere = strings.Fields(`ar bg bn ca cs da de el en en_GB es et fa fi fr ga he hi hr hu id is it ja ko lt lv mt nb nl no
	pl pt pt_PT ro ru sk sl sq sr sr_Latn sv th tr uk ur vi zh zh_Hant`)

// withoutUmlauts spells a name as it is typed on a keyboard that has none.
var withoutUmlauts = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "Ä", "Ae", "Ö", "Oe")

func countryTable() *table {
	t := &table{isCode: isocode.IsCountry}
	for _, locale := range everywhere {
		t.addEveryday(locale, t.isCode)
	}
	for locale, codes := range officialLanguages() {
		t.addEveryday(locale, func(code string) bool { return t.isCode(code) && slices.Contains(codes, code) })
	}
	t.addFormal()
	t.addList(countryList)
	t.addList(officialList)
	return t
}

func (t *table) addEveryday(locale string, wanted func(code string) bool) {
	r := everyday
	if locale == "en" {
		r = english
	}
	for _, territory := range cldrNames(locale).Territories {
		if wanted(territory.Code) {
			t.add(territory.Code, territory.Name, r)
			t.add(territory.Code, withoutUmlauts.Replace(territory.Name), derived)
			if both := twoNames.FindStringSubmatch(territory.Name); both != nil && territory.Code == "MM" {
				t.add(territory.Code, both[1], derived)
				t.add(territory.Code, both[2], derived)
			}
		}
	}
}

// twoNames is how CLDR writes Myanmar (Burma).
var twoNames = regexp.MustCompile(`^(.+) \((.+)\)$`)

// addFormal adds the names that are a form of state and an everyday name, such as Kingdom of Belgium.
func (t *table) addFormal() {
	var codes []string
	for locale, form := range entries(formList) {
		if locale == "=" {
			codes = strings.Fields(form)
			continue
		}
		for _, territory := range cldrNames(locale).Territories {
			if slices.Contains(codes, territory.Code) {
				t.add(territory.Code, strings.Replace(form, "%", territory.Name, 1), derived)
			}
		}
	}
}

// only returns the part of a table that has the names of one locale.
func (t *table) only(locale cldrLocale) *table {
	part := &table{claims: make(map[string]map[string]rank)}
	for _, territory := range locale.Territories {
		key := string(t.keys.Key(territory.Name))
		if claims, known := t.claims[key]; known {
			part.claims[key] = claims
		}
	}
	return part
}
