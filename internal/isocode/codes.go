package isocode

import (
	"strconv"
	"strings"
	"sync"

	"github.com/biter777/countries"
)

// isoCountries returns the countries of ISO 3166-1. The library also has the
// Netherlands Antilles and Yugoslavia, whose codes were withdrawn, and Kosovo, which has none.
func isoCountries() []countries.CountryCode {
	var current []countries.CountryCode
	for _, country := range countries.All() {
		if code := country.Alpha2(); code != "AN" && code != "YU" && code != "XK" {
			current = append(current, country)
		}
	}
	return current
}

// countriesByCode has the alpha-2 code for each way to write a country's code, in lower case.
var countriesByCode = sync.OnceValue(func() map[string]string {
	all := isoCountries()
	byCode := make(map[string]string, 4*len(all))
	for _, country := range all {
		code := country.Alpha2()
		byCode[strings.ToLower(code)] = code
		byCode[strings.ToLower(country.Alpha3())] = code
		// Spreadsheets drop the zeros in front of a numeric code.
		for number := strconv.Itoa(int(country)); len(number) <= 3; number = "0" + number {
			byCode[number] = code
		}
	}
	return byCode
})

// A Set holds codes of two letters, all in one case.
type Set struct {
	// a is the letter A in that case.
	a byte
	// bits has, for each first letter, a bit for each second one.
	bits [26]uint32
}

func (s *Set) add(code string) { s.bits[code[0]-s.a] |= 1 << (code[1] - s.a) }

// Has reports whether a text is exactly one of the codes.
func (s *Set) Has(text string) bool {
	return len(text) == 2 && text[0]-s.a < 26 && s.bits[text[0]-s.a]>>(text[1]-s.a)&1 != 0
}

// CountryCodes returns the ISO 3166-1 alpha-2 codes, in upper case.
var CountryCodes = sync.OnceValue(func() *Set {
	set := &Set{a: 'A'}
	for _, country := range isoCountries() {
		set.add(country.Alpha2())
	}
	return set
})

// LanguageCodes returns the ISO 639-1 codes, in lower case.
var LanguageCodes = sync.OnceValue(func() *Set {
	set := &Set{a: 'a'}
	for line := range strings.Lines(languageLines) {
		set.add(line)
	}
	return set
})

// IsCountry reports whether a text is one of [CountryCodes].
func IsCountry(text string) bool { return CountryCodes().Has(text) }

// IsLanguage reports whether a text is one of [LanguageCodes].
func IsLanguage(text string) bool { return LanguageCodes().Has(text) }
