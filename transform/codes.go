package transform

import (
	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/isocode"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/internal/text/lookup"
	"github.com/flatfeed/flatfeed/reject"
)

const ownSpellingHint = "a map step before this one reads other spellings"

var (
	errCountry  = &reject.Violation{Rule: "country_name", Message: "expected the code or the whole name of one country", Hint: ownSpellingHint}
	errLanguage = &reject.Violation{Rule: "language_name", Message: "expected the code or the whole name of a language in ISO 639-1", Hint: ownSpellingHint}
)

// Country writes a country as its ISO 3166-1 alpha-2 code. It reads the alpha-2,
// alpha-3 and numeric codes, UK, and everyday, ISO and UN names in the main world
// and European languages and the country's own. Case, accents and punctuation do not matter.
//
// It never guesses: part of a name fails the step, and so does a name that two
// countries have, such as Korea. NA is Namibia, and N/A fails.
func Country() etl.Transformer { return toCode(isocode.Countries, errCountry) }

// Language writes a language as its ISO 639-1 code, in lower case. It reads that
// code, both ISO 639-2 codes, tags such as pt-BR and en_US, and English, French
// and native names. A language that has no code of two letters fails the step.
func Language() etl.Transformer { return toCode(isocode.Languages, errLanguage) }

func toCode(newSearch func() isocode.Search, unknown error) etl.Transformer {
	return stage.PerWorker(func() etl.Transformer { return &code{lookup.Memo[string]{Search: newSearch()}, unknown} })
}

type code struct {
	memo    lookup.Memo[string]
	unknown error
}

func (k *code) Transform(c *etl.Cell) error {
	if c.Peek() == "" {
		return nil
	}
	text, found := k.memo.Get(c.Peek())
	if !found {
		return k.unknown
	}
	c.SetText(text)
	return nil
}
