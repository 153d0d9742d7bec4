package phone_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/stagetest"
	"github.com/flatfeed/flatfeed/transform/phone"
)

// gives takes "" for a step that fails.
func gives(t *testing.T, step etl.Transformer, text, other, value string) {
	t.Helper()
	want := stagetest.Outcome{Value: cmp.Or(value, text)}
	if value == "" && text != "" {
		want.Failures = 1
	}
	assert.Equal(t, want, stagetest.Load(t, etl.Column{Transform: step}, text, other), "%q beside %q", text, other)
}

func TestE164(t *testing.T) {
	for _, country := range []string{"BE", "be", "Belgium", "32", "+32", "0032"} {
		gives(t, phone.E164(country), "0470/12.34.56", "", "+32470123456")
	}
	for _, c := range []struct{ country, want, texts string }{
		{"BE", "+32470123456", "470123456|32470123456|0032 470 12 34 56|(+32) 470-12-34-56|+32 (0)470 123456|+0032470123456"},
		{"BE", "+32470123456", "\u202a+32\u00a0470\u201112\u201134\u201156\u202c|＋３２４７０１２３４５６|٠٤٧٠١٢٣٤٥٦"},
		{"BE", "+442079460123", "+44 (0)20 7946 0123"},
		{"BE", "", "|12|+|0470 12 3A BC|0470123456 ext. 7|0470123456x7|047012345#6|047012345,6|0470123456 / 0470123457|32+470123456|++32470123456"},
		{"BE", "", "010 45 85 1|+999 1234567|4.70123456E8|" + strings.Repeat("0470123456", 40)},
		{"US", "+12015550123", "(201) 555-0123|1 201 555 0123|011 1 201 555 0123"},
		{"US", "", "555-0123|1-800-FLOWERS"},
		{"IT", "+390212345678", "02 1234 5678|39 02 1234 5678"},
		{"AR", "+5491123456789", "011 15-2345-6789"},
		{"XK", "+38343201234", "043 201 234"},
		{"DE", "+4915112345678", "0151 12345678|49 151 12345678|15112345678"},
		{"DE", "+491701234567", "491701234567"},
		{"DE", "+49491123456", "0491 123456|491123456"},
		{"BR", "+5555991234567", "55 99123-4567|55 55 99123-4567"},
		{"DE", "", "1701234567.0|030 1234 5678 9012"},
		{"", "+32470123456", "+32 470 12 34 56"},
		{"", "", "0470 12 34 56"},
	} {
		for text := range strings.SplitSeq(c.texts, "|") {
			gives(t, phone.E164(c.country), text, "", c.want)
		}
	}
}

func TestE164From(t *testing.T) {
	for _, c := range []struct{ column, fallback, country, text, want string }{
		{"other", "BE", "United Kingdom", "020 7946 0123", "+442079460123"},
		{"Other", "BE", "ita", "02 1234 5678", "+390212345678"},
		{"other", "BE", "", "0470 12 34 56", "+32470123456"},
		{"other", "", "", "0470 12 34 56", ""},
		{"other", "", "+32", "0470 12 34 56", "+32470123456"},
		{"other", "", "056", "0470 12 34 56", "+32470123456"},
		{"other", "", "33", "06 12 34 56 78", "+33612345678"},
		{"other", "BE", "32", "0470 12 34 56", ""},
		{"other", "BE", "Atlantis", "0470 12 34 56", ""},
		{"other", "BE", "Atlantis", "+32 470 12 34 56", "+32470123456"},
		{"absent", "BE", "", "0470 12 34 56", ""},
	} {
		gives(t, phone.E164From(c.column, c.fallback), c.text, c.country, c.want)
	}
}

func TestBadArguments(t *testing.T) {
	for _, country := range []string{"ZZ", "AQ", "999", "056", "3", "321", "+", "+BE", "Atlantis"} {
		stagetest.Refuses(t, etl.Column{Transform: phone.E164(country)}, "such as BE")
		stagetest.Refuses(t, etl.Column{Transform: phone.E164From("other", country)}, "such as BE")
	}
	stagetest.Refuses(t, etl.Column{Transform: phone.E164From("", "BE")}, "country_from")
}
