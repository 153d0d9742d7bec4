package letters

import (
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// A failure here, after a new version of Go or of x/text, asks for go generate.
func TestEveryCharacterHasTheCaseThatXTextGivesIt(t *testing.T) {
	upper := cases.Upper(language.Und)
	title := cases.Title(language.Und)
	var wrong []rune
	for r := range rune(0x20000) {
		text := string(r)
		if utf8.ValidRune(r) && (string(appendUpper(nil, r)) != upper.String(text) || string(appendTitle(nil, r)) != title.String(text)) {
			wrong = append(wrong, r)
		}
	}
	assert.Empty(t, wrong)
	assert.Less(t, unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi, uint32(0x20000), "no later character has a case")
}
