package main

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

type cldrName struct {
	Code string `xml:"type,attr"`
	Name string `xml:",chardata"`
}

type cldrLocale struct {
	Territories []cldrName `xml:"localeDisplayNames>territories>territory"`
	Languages   []cldrName `xml:"localeDisplayNames>languages>language"`
}

// cldrNames returns nothing for a locale that CLDR lacks.
func cldrNames(locale string) (names cldrLocale) {
	data, err := os.ReadFile(filepath.Join(*cldr, "main", locale+".xml"))
	if !errors.Is(err, fs.ErrNotExist) {
		check(err)
		check(xml.Unmarshal(data, &names))
	}
	return names
}

func readSupplemental(name string, into any) {
	data := must(os.ReadFile(filepath.Join(*cldr, "supplemental", name)))
	check(xml.Unmarshal(data, into))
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
	readSupplemental("supplementalData.xml", &file)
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

// A languageAlias is a code that CLDR replaces by another.
type languageAlias struct {
	Code        string `xml:"type,attr"`
	Replacement string `xml:"replacement,attr"`
	Reason      string `xml:"reason,attr"`
}

func languageAliases() []languageAlias {
	var file struct {
		Aliases []languageAlias `xml:"metadata>alias>languageAlias"`
	}
	readSupplemental("supplementalMetadata.xml", &file)
	return file.Aliases
}
