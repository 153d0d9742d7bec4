package main

import (
	_ "embed"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

//go:embed languages.list
var languageList string

// withdrawn has the codes that were once in ISO 639-1.
var withdrawn = strings.Fields("bh in iw ji jw mo sh")

func isLanguage(code string) bool {
	_, err := language.ParseBase(code)
	return err == nil && len(code) == 2 && !slices.Contains(withdrawn, code)
}

func languageTable() *table {
	t := &table{isCode: isLanguage}
	for n := range 26 * 26 {
		code := string([]byte{'a' + byte(n/26), 'a' + byte(n%26)})
		if isLanguage(code) {
			t.addLanguage(code)
		}
	}
	for _, alias := range languageAliases() {
		if alias.Reason == "bibliographic" {
			t.add(alias.Replacement, alias.Code, stated)
		}
	}
	t.addLanguageNames("en", english)
	t.addLanguageNames("fr", everyday)
	t.addList(languageList)
	return t
}

// addLanguage adds a language's codes, and its name for itself.
func (t *table) addLanguage(code string) {
	t.add(code, code, stated)
	t.add(code, language.MustParseBase(code).ISO3(), stated)
	for _, named := range cldrNames(code).Languages {
		if named.Code == code {
			t.add(code, named.Name, everyday)
		}
	}
}

func (t *table) addLanguageNames(locale string, r rank) {
	for _, named := range cldrNames(locale).Languages {
		// A regional form, such as pt_BR, is named too.
		code, _, _ := strings.Cut(named.Code, "_")
		if isLanguage(code) {
			t.add(code, named.Name, r)
		} else if r == english {
			// So that a language with no code is never taken for another that shares its name.
			t.add(none, named.Name, r)
		}
	}
}
