package main

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
)

var (
	//go:embed countries.list
	countryList string
	//go:embed un.list
	unList string
)

// everywhere has the languages in which every country's names are taken.
var everywhere = strings.Fields(`ar bg bn ca cs da de el en en_GB es et fa fi fr ga he hi hr hu id is it ja ko lt lv mt nb nl no
	pl pt pt_BR pt_PT ro ru sk sl sq sr sr_Latn sv th tr uk ur vi zh zh_Hant`)

// wellKept has those of them whose translations of ISO's names are taken for every
// country. Some of the others give one country another's name.
var wellKept = strings.Fields("ar cs da de es fi fr it ja ko nb nl pl pt pt_BR ru sv tr uk zh_CN zh_TW")

func countryTable() *table {
	t := new(table)
	entries := isoEntries("3166-1")
	for _, e := range entries {
		t.codes = append(t.codes, e.Alpha2)
		for _, code := range []string{e.Alpha2, e.Alpha3, e.Numeric, strings.TrimPrefix(e.Numeric, "0"), strings.TrimLeft(e.Numeric, "0")} {
			t.add(e.Alpha2, code, stated)
		}
		for _, name := range []string{e.Name, e.CommonName, e.OfficialName} {
			t.addCountry(e.Alpha2, name, english)
		}
	}
	for _, locale := range everywhere {
		t.addEveryday(locale, t.codes)
	}
	for _, locale := range wellKept {
		t.addTranslated(entries, locale, t.codes)
	}
	for locale, codes := range officialLanguages() {
		t.addEveryday(locale, codes)
		t.addTranslated(entries, locale, codes)
	}
	t.addList(countryList)
	t.addList(unList)
	return t
}

func (t *table) addEveryday(locale string, codes []string) {
	r := everyday
	if locale == "en" {
		r = english
	}
	for _, territory := range cldrNames(locale).Territories {
		if slices.Contains(codes, territory.Code) && slices.Contains(t.codes, territory.Code) {
			t.addCountry(territory.Code, territory.Name, r)
		}
	}
}

func (t *table) addTranslated(entries []isoEntry, locale string, codes []string) {
	translations := isoTranslations("3166-1", locale)
	for _, e := range entries {
		if slices.Contains(codes, e.Alpha2) {
			for _, name := range []string{e.Name, e.CommonName, e.OfficialName} {
				t.addCountry(e.Alpha2, translations[name], translated)
			}
		}
	}
}

// inverted is a name with its head put first for sorting: "Korea, Republic of", "Irán (República Islámica del)".
var inverted = regexp.MustCompile(`^([^,(]+)(?:, | \()([^,()]* (?:of|of the|de|du|des|del|d'|d’))\)?$`)

func (t *table) addCountry(code, name string, r rank) {
	t.add(code, name, r)
	t.add(code, inverted.ReplaceAllString(name, "$2 $1"), r)
	if r <= everyday {
		// As typed on a keyboard that has no umlauts.
		t.add(code, strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "Ä", "Ae", "Ö", "Oe").Replace(name), translated)
	}
}
