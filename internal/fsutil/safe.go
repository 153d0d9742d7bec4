package fsutil

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
)

// SafeName makes any text a short part of a name, with no dot, that every location takes.
func SafeName(text string) string {
	const longest = 60
	safe := strings.Map(func(r rune) rune {
		if r == '-' || unicode.In(r, unicode.Letter, unicode.Digit) {
			return r
		}
		return '_'
	}, text)
	return cmp.Or(strings.ToValidUTF8(safe[:min(len(safe), longest)], ""), "_")
}

// DistinctName is [SafeName] for a name that no other text may share, even where a file system ignores case.
func DistinctName(text string) string {
	safe := SafeName(text)
	if safe == text && text == strings.ToLower(text) {
		return safe
	}
	return fmt.Sprintf("%s.%.6x", safe, sha256.Sum256([]byte(text)))
}
