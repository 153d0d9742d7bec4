package main

import (
	"encoding/binary"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// An isoEntry is a country or a language in iso-codes.
type isoEntry struct {
	Alpha2        string `json:"alpha_2"`
	Alpha3        string `json:"alpha_3"`
	Bibliographic string `json:"bibliographic"`
	Numeric       string `json:"numeric"`
	Name          string `json:"name"`
	CommonName    string `json:"common_name"`
	OfficialName  string `json:"official_name"`
}

func isoEntries(standard string) []isoEntry {
	var file map[string][]isoEntry
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(*share, "iso-codes/json/iso_"+standard+".json"))), &file))
	return file[standard]
}

// readLocale returns nil where a source has nothing in a language.
func readLocale(path string) []byte {
	data, err := os.ReadFile(filepath.Join(*share, path))
	if !errors.Is(err, fs.ErrNotExist) {
		check(err)
	}
	return data
}

// isoTranslations reads a little-endian gettext catalogue: a count, and two tables of lengths and places.
func isoTranslations(standard, locale string) map[string]string {
	data := readLocale("locale/" + locale + "/LC_MESSAGES/iso_" + standard + ".mo")
	if data == nil {
		return nil
	}
	number := func(at int) int { return int(binary.LittleEndian.Uint32(data[at:])) }
	text := func(at int) string { return string(data[number(at+4):][:number(at)]) }
	translations := make(map[string]string)
	for i := range number(8) {
		translations[text(number(12)+8*i)] = text(number(16) + 8*i)
	}
	delete(translations, "")
	return translations
}

type cldrName struct {
	Code string `xml:"type,attr"`
	Name string `xml:",chardata"`
}

type cldrLocale struct {
	Territories []cldrName `xml:"localeDisplayNames>territories>territory"`
	Languages   []cldrName `xml:"localeDisplayNames>languages>language"`
}

func cldrNames(locale string) (names cldrLocale) {
	if data := readLocale("unicode/cldr/common/main/" + locale + ".xml"); data != nil {
		check(xml.Unmarshal(data, &names))
	}
	return names
}

// officialLanguages returns, for each locale, the countries in which it is an official language.
func officialLanguages() map[string][]string {
	var file struct {
		Territories []struct {
			Code      string `xml:"type,attr"`
			Languages []struct {
				Locale string `xml:"type,attr"`
				Status string `xml:"officialStatus,attr"`
			} `xml:"languagePopulation"`
		} `xml:"territoryInfo>territory"`
	}
	check(xml.Unmarshal(must(os.ReadFile(filepath.Join(*share, "unicode/cldr/common/supplemental/supplementalData.xml"))), &file))
	countries := make(map[string][]string)
	for _, territory := range file.Territories {
		for _, language := range territory.Languages {
			if language.Status == "official" || language.Status == "de_facto_official" {
				countries[language.Locale] = append(countries[language.Locale], territory.Code)
			}
		}
	}
	return countries
}
