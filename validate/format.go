package validate

import (
	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/isocode"
	"github.com/flatfeed/flatfeed/internal/text/swar"
	"github.com/flatfeed/flatfeed/reject"
)

var (
	errPhone = &reject.Violation{
		Rule:    "phone",
		Message: "expected a phone number as + and 7 to 15 digits (E.164)",
		Hint:    "the phone step reads other spellings",
	}
	errCountry = &reject.Violation{
		Rule:    "country",
		Message: "expected a country's two-letter ISO 3166-1 code, in upper case",
		Hint:    "the country step reads names and other codes",
	}
	errLanguage = &reject.Violation{
		Rule:    "language",
		Message: "expected a language's two-letter ISO 639-1 code, in lower case",
		Hint:    "the language step reads names and other codes",
	}
)

// Phone demands the form of E.164: a +, then 7 to 15 digits of which the first is not 0.
func Phone() etl.Validator { return phone{} }

type phone struct{}

func (phone) Validate(c *etl.Cell) error {
	text := c.Peek()
	if text == "" {
		return nil
	}
	if len(text) < 1+7 || len(text) > 1+15 || text[0] != '+' || text[1] == '0' {
		return errPhone
	}
	// Two words cover every length, and the + is read as a 0 in either.
	head := swar.Load(text, 0) ^ ('+' ^ '0')
	tail := swar.Load(text, len(text)-8)
	if len(text) == 8 {
		tail = head
	}
	if swar.Between(head, '0', '9')&swar.Between(tail, '0', '9') != swar.High {
		return errPhone
	}
	return nil
}

// Country demands one of the 249 ISO 3166-1 alpha-2 codes, in upper case.
func Country() etl.Validator { return &code{isocode.CountryCodes(), errCountry} }

// Language demands an ISO 639-1 code, in lower case.
func Language() etl.Validator { return &code{isocode.LanguageCodes(), errLanguage} }

type code struct {
	codes *isocode.Set
	fault error
}

func (k *code) Validate(c *etl.Cell) error {
	if k.codes.Has(c.Peek()) || c.Peek() == "" {
		return nil
	}
	return k.fault
}
