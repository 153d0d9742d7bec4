package main

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
)

//go:embed languages.list
var languageList string

// qualified is a name with its period: "Occitan (post 1500)".
var qualified = regexp.MustCompile(` \([^()]*\d[^()]*\)$`)

func languageTable() *table {
	t := new(table)
	entries := isoEntries("639-2")
	french := isoTranslations("639-2", "fr")
	for _, e := range entries {
		// ISO withdrew bh in 2021.
		if e.Alpha2 == "" || e.Alpha2 == "bh" {
			// So that a language with no code is never taken for another that shares its name.
			t.addLanguage(none, e.Name, english)
			continue
		}
		t.codes = append(t.codes, e.Alpha2)
		for _, code := range []string{e.Alpha2, e.Alpha3, e.Bibliographic} {
			t.add(e.Alpha2, code, stated)
		}
		t.addLanguage(e.Alpha2, e.Name+";"+e.CommonName, english)
		t.addLanguage(e.Alpha2, french[e.Name], translated)
		t.addLanguage(e.Alpha2, isoTranslations("639-2", e.Alpha2)[e.Name], translated)
		for _, language := range cldrNames(e.Alpha2).Languages {
			if language.Code == e.Alpha2 {
				t.add(e.Alpha2, language.Name, everyday)
			}
		}
	}
	for locale, r := range map[string]rank{"en": english, "fr": everyday} {
		for _, language := range cldrNames(locale).Languages {
			// A regional form, such as pt_BR, is named too.
			if code, _, _ := strings.Cut(language.Code, "_"); slices.Contains(t.codes, code) {
				t.add(code, language.Name, r)
			}
		}
	}
	t.addList(languageList)
	return t
}

// addLanguage takes ISO's names, which are listed with ; between them.
func (t *table) addLanguage(code, names string, r rank) {
	for name := range strings.SplitSeq(names, ";") {
		t.add(code, name, r)
		if code != none {
			t.add(code, qualified.ReplaceAllString(name, ""), r)
		}
	}
	t.add(code, strings.Trim(names, ";"), r)
}
