package isocode

// A Set holds codes of two letters, all in one case.
type Set struct {
	// first is the letter that bit 0 stands for.
	first byte
	// seconds has, for each first letter, a bit for each second one.
	seconds [26]uint32
}

// CountryCodes returns the ISO 3166-1 alpha-2 codes, in upper case.
func CountryCodes() Set { return Set{'A', countrySeconds} }

// LanguageCodes returns the ISO 639-1 codes, in lower case.
func LanguageCodes() Set { return Set{'a', languageSeconds} }

// Has reports whether a text is exactly one of the codes.
func (s *Set) Has(text string) bool {
	return len(text) == 2 && text[0]-s.first < 26 && s.seconds[text[0]-s.first]>>(text[1]-s.first)&1 != 0
}

// IsCountry reports whether a text is one of [CountryCodes].
func IsCountry(text string) bool { return new(CountryCodes()).Has(text) }

// IsLanguage reports whether a text is one of [LanguageCodes].
func IsLanguage(text string) bool { return new(LanguageCodes()).Has(text) }
