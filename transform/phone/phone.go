// Package phone has the step that writes phone numbers in E.164: +32470123456.
//
// It is apart from package transform so that only programs that use it carry the
// world's numbering plans. Those are libphonenumber's, and cost nothing at start-up.
package phone

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/isocode"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/internal/text/lookup"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/transform/phone/internal/dialplan"
)

var (
	errImpossible = &reject.Violation{Rule: "phone_number", Message: "expected one whole phone number, with its area code and of a length that its country uses"}
	errLetters    = &reject.Violation{Rule: "phone_letters", Message: "expected a phone number with no letters and no extension"}
	errNoCountry  = &reject.Violation{
		Rule:    "phone_country",
		Message: "expected a phone number that starts with +, since its country is not known",
		Hint:    "the phone step's country, or the column that country_from names, gives it one",
	}
)

// E164 reads numbers as they are dialled in a country: in their national form, after
// a + or the country's international prefix, or after its own calling code with no +.
// The country is a code or a name ("BE", "Belgium"), or a calling code ("32", "+32").
// With "", only numbers that start with + are read.
//
// A number must be possible, which means of a length that its country uses; it
// need not be in service. A local number without its area code fails the step.
// So does one with letters or an extension, since neither can be kept.
func E164(country string) etl.Transformer {
	plan, err := planOf(country)
	if err != nil {
		return stage.Invalid[etl.Transformer](err)
	}
	return fixed{plan}
}

// E164From is [E164] in the country that another column of the row has, as it was
// sent. Where that cell is empty, the country is fallback, which may be "".
//
// A national number fails the step if the cell is not a country, or the file has no
// such column. Digits in the cell may be a calling code or an ISO numeric code, and
// are no country if they could be either: write +32 or 056 for Belgium, not 32.
func E164From(column, fallback string) etl.Transformer {
	plan, err := planOf(fallback)
	if column == "" {
		err = errors.New("phone's country_from needs the name of a column")
	}
	if err != nil {
		return stage.Invalid[etl.Transformer](err)
	}
	return stage.PerWorker(func() etl.Transformer {
		countries := isocode.Countries()
		return &fromColumn{column, plan, lookup.Memo[*dialplan.Plan]{Search: func(cell string) (*dialplan.Plan, bool) {
			plan := planOfCell(strings.TrimSpace(cell), countries)
			return plan, plan != nil
		}}}
	})
}

func planOf(country string) (*dialplan.Plan, error) {
	if country == "" {
		return nil, nil
	}
	plan := dialplan.CallingCode(strings.TrimPrefix(strings.TrimPrefix(country, "+"), "00"))
	if plan == nil && strings.Trim(country, "+0123456789") != "" {
		plan = planOfName(country, isocode.Countries())
	}
	if plan == nil {
		return nil, fmt.Errorf("phone's country is %q, and must be one that has phone numbers, as a code such as BE or a calling code such as 32", country)
	}
	return plan, nil
}

// planOfName also knows the regions that have a numbering plan and no ISO code, such as XK.
func planOfName(name string, countries isocode.Search) *dialplan.Plan {
	if code, found := countries(name); found {
		return dialplan.Region(code)
	}
	if len(name) != 2 {
		return nil
	}
	return dialplan.Region(strings.ToUpper(name))
}

func planOfCell(cell string, countries isocode.Search) *dialplan.Plan {
	code, plus := strings.CutPrefix(cell, "+")
	calling := dialplan.CallingCode(code)
	if plus {
		return calling
	}
	if calling == nil {
		return planOfName(cell, countries)
	}
	if _, isNumericCode := countries(cell); isNumericCode {
		return nil
	}
	return calling
}

type fixed struct{ plan *dialplan.Plan }

func (f fixed) Transform(c *etl.Cell) error {
	if c.Peek() == "" {
		return nil
	}
	b, ok := f.plan.Append(c.Buffer(), c.Peek())
	if !ok {
		return f.explain(c.Peek())
	}
	c.SetBytes(b)
	return nil
}

func (f fixed) explain(text string) error {
	switch {
	case strings.ContainsFunc(text, unicode.IsLetter):
		return errLetters
	case f.plan == nil && !strings.ContainsAny(text, "+＋"):
		return errNoCountry
	}
	return errImpossible
}

type fromColumn struct {
	column   string
	fallback *dialplan.Plan
	plans    lookup.Memo[*dialplan.Plan]
}

func (f *fromColumn) Transform(c *etl.Cell) error {
	var plan *dialplan.Plan
	if country, exists := c.Row().Lookup(f.column); country != etl.Null {
		plan, _ = f.plans.Get(string(country))
	} else if exists {
		plan = f.fallback
	}
	return fixed{plan}.Transform(c)
}
