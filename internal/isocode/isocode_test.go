package isocode

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func searches(t *testing.T, search Search, spellings map[string]string) {
	t.Helper()
	for want, texts := range spellings {
		for text := range strings.SplitSeq(texts, "|") {
			got, found := search(text)
			assert.Equal(t, want, got, text)
			assert.Equal(t, want != "", found, text)
		}
	}
}

func TestCountries(t *testing.T) {
	searches(t, Countries(), map[string]string{
		"BE": "BE|be|bel|056|56|Belgium| Belgium\u00a0|België|Belgie\u0308|BELGIQUE|Belgien|Bélgica|Belgio|Бельгия|比利时|بلجيكا|ベルギー|Kingdom of Belgium",
		"AF": "4|04|004", "NA": "NA|na|Namibia", "NE": "Niger|the Niger|Niger (the)", "NG": "Nigeria",
		"DE": "Bundesrepublik Deutschland|République fédérale d'Allemagne", "CN": "People's Republic of China", "MM": "Burma|Мьянма",
		"GB": "UK|uk|U.K.|the UK|Great Britain|Royaume-Uni|Vereinigtes Königreich|Verenigd Koninkrijk",
		"US": "USA|U.S.A.|U.S.|United States of America|Etats-Unis|EE.UU.|США",
		"KR": "South Korea|Korea, Republic of|Korea (the Republic of)|대한민국|한국|\u1103\u1162\u1112\u1161\u11ab\u1106\u1175\u11ab\u1100\u116e\u11a8",
		"KP": "North Korea|Korea (North)", "CG": "Congo|Congo-Brazzaville", "CD": "DR Congo|Congo-Kinshasa",
		"DM": "Dominica", "DO": "Dominican Republic", "GY": "Guyana", "GF": "Guyane|French Guiana", "GN": "Guinea",
		"CI": "Côte d'Ivoire|Cote d’Ivoire|Ivory Coast", "TR": "Turkey|Türkiye|TÜRKİYE|Turkiye", "CZ": "Czechia|Czech Republic|Česko",
		"AT": "Österreich|Osterreich|Oesterreich", "GR": "Ελλάδα|ΕΛΛΑΔΑ", "FI": "Suomi", "GE": "საქართველო", "SZ": "Swaziland|Eswatini",
		"KN": "St. Kitts & Nevis|Saint Kitts and Nevis", "SV": "El Salvador", "NL": "Holland|The Netherlands|Nederland", "VN": "Vietnam|Viet Nam|Việt Nam",
		"": "|N/A|N.A.|n a|N-A|N_A|None|null|unknown|-|?|Belgium?|Belg|Belgiun|Europe|EU|XK|ZZ|999|0|5 6|-56|56.0|12be34|GER|SUI|NED|RSA|" +
			"Korea|Republic of China|Kingdom of France|AN|YU|XKX|Virgin Islands|America|Soviet Union|Yugoslavia|Netherlands Antilles|Belgium, France|the|la be|\xff|" + strings.Repeat("a", 1000),
	})
}

func TestLanguages(t *testing.T) {
	searches(t, Languages(), map[string]string{
		"fr": "fr|FR|fre|fra|French|Français|francais|fr-CA|fra-BE|fr_BE@euro", "de": "Deutsch|allemand|ger|deu|de-CH-1996",
		"nl": "Nederlands|Flemish|Dutch; Flemish|néerlandais|dut", "en": "en_US|en_US.UTF-8|EN-gb|en-001|British English", "pt": "pt-BR|Português",
		"zh": "中文|zh-Hant-TW|chi|Mandarin", "ja": "日本語", "ru": "Русский", "ar": "العربية", "el": "Greek|Ελληνικά", "es": "Español|Castilian|es-419",
		"tl": "tl|TL|tgl|Tagalog", "no": "no|Norwegian|norsk", "nb": "nb-NO|norsk bokmål", "he": "iw|iw_IL|עברית",
		"": "|Dutch; French|Dutch;|Montenegrin|haw|und|mul|fil|fil-PH|Filipino|Klingon|Cantonese|Swiss German|xx|xx-US|N/A|n.a.|Fren|no-reply|no-one|de-facto|en-|en-x|fr-en|fr/en|en_US,fr",
	})
}

func TestEveryKeyIsFoundBothWays(t *testing.T) {
	for _, table := range []*table{&countryTable, &languageTable} {
		table.once.Do(table.buildIndex)
		require.Len(t, table.index, strings.Count(table.lines(), "\n"))
		for key, want := range table.index {
			got, _ := table.search([]byte(key))
			require.Equal(t, want, got, key)
		}
	}
	search := Countries()
	for range indexAfter + 1 {
		code, _ := search("Belgique")
		require.Equal(t, "BE", code)
	}
}

func TestSets(t *testing.T) {
	var countryCodes, languageCodes int
	for n := range 1 << 16 {
		text := string([]byte{byte(n >> 8), byte(n)})
		if IsCountry(text) {
			countryCodes++
			code, _ := Country(text)
			assert.Equal(t, text, code)
		}
		if IsLanguage(text) {
			languageCodes++
			code, _ := Language(text)
			assert.Equal(t, text, code)
		}
	}
	assert.Equal(t, []int{249, 183}, []int{countryCodes, languageCodes})
}
