package dialplan

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
	"github.com/stretchr/testify/require"
)

// oracle is the library's answer, less the numbers that we refuse or read otherwise on purpose.
type oracle struct{ valid map[string]*regexp.Regexp }

func newOracle(t testing.TB) oracle {
	collection, err := phonenumbers.MetadataCollection()
	require.NoError(t, err)
	o := oracle{make(map[string]*regexp.Regexp)}
	for _, m := range collection.GetMetadata() {
		o.valid[m.GetId()+strconv.Itoa(int(m.GetCountryCode()))] = regexp.MustCompile("^(?:" + m.GetGeneralDesc().GetNationalNumberPattern() + ")$")
	}
	return o
}

func (o oracle) e164(text, region string) string {
	number, err := phonenumbers.Parse(text, region)
	digits, own := phonenumbers.NormalizeDigitsOnly(text), strconv.Itoa(phonenumbers.GetCountryCodeForRegion(region))
	if err == nil && len(digits) >= rareDigits && strings.HasPrefix(digits, own) && phonenumbers.GetNationalSignificantNumber(number) == digits {
		if other, err := phonenumbers.Parse("+"+digits, region); err == nil && o.valid[region+own].MatchString(phonenumbers.GetNationalSignificantNumber(other)) {
			number = other
		}
	}
	if err != nil || phonenumbers.IsPossibleNumberWithReason(number) != phonenumbers.IS_POSSIBLE {
		return ""
	}
	result, national := phonenumbers.Format(number, phonenumbers.E164), phonenumbers.GetNationalSignificantNumber(number)
	code := int(number.GetCountryCode())
	main := o.valid[phonenumbers.GetRegionCodeForCountryCode(code)+strconv.Itoa(code)]
	if len(result) > 1+e164Digits || national[0] == '0' && !main.MatchString(national) {
		return ""
	}
	return result
}

func e164(text, region string) string {
	b, _ := Region(region).Append(nil, text)
	return string(b)
}

func examples(region string) (numbers []*phonenumbers.PhoneNumber) {
	for kind := range phonenumbers.UNKNOWN {
		if number := phonenumbers.GetExampleNumberForType(region, kind); number != nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func spellings(number *phonenumbers.PhoneNumber, from string) []string {
	code, national := strconv.Itoa(int(number.GetCountryCode())), phonenumbers.GetNationalSignificantNumber(number)
	local := phonenumbers.Format(number, phonenumbers.NATIONAL)
	return []string{
		local, national, national[len(national)/3:], "0" + national,
		code + national, code + " " + local, "+" + code + " " + local, "00" + code + national, "+00" + code + national,
		"(+" + code + ") " + national, "+" + code + " (0)" + national,
		phonenumbers.Format(number, phonenumbers.INTERNATIONAL),
		phonenumbers.FormatNationalNumberWithCarrierCode(number, "15"),
		strings.ReplaceAll(phonenumbers.FormatOutOfCountryCallingNumber(number, from), "~", " "),
	}
}

// mistype changes, drops or adds a digit.
func mistype(r *rand.Rand, text string) string {
	i, d := r.IntN(len(text)), strconv.Itoa(r.IntN(10))
	switch {
	case text[i]-'0' > 9:
		return text + d
	case r.IntN(3) == 0:
		return text[:i] + text[i+1:]
	}
	return text[:i] + d + text[i+r.IntN(2):]
}

func TestAgreesWithTheLibraryInEveryRegion(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(1, 2))
	regions := slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions()))
	var tried, possible, wrong int
	try := func(text, region string) {
		want := o.e164(text, region)
		if tried++; want != "" {
			possible++
		}
		if got := e164(text, region); got != want {
			t.Errorf("%q in %s gives %q, want %q", text, region, got, want)
			wrong++
			require.Less(t, wrong, 20)
		}
	}
	for _, region := range regions {
		require.NotNil(t, Region(region), region)
		for _, number := range examples(region) {
			for _, from := range []string{region, regions[r.IntN(len(regions))]} {
				for _, text := range spellings(number, from) {
					try(text, from)
					try(mistype(r, text), from)
				}
			}
		}
		for range 50 {
			try(strconv.FormatUint(1e19+r.Uint64N(8e18), 10)[2:5+r.IntN(15)], region)
		}
	}
	for code := range phonenumbers.GetSupportedGlobalNetworkCallingCodes() {
		try(phonenumbers.Format(phonenumbers.GetExampleNumberForNonGeoEntity(code), phonenumbers.INTERNATIONAL), "BE")
	}
	t.Logf("%d texts in %d regions, %d of them possible numbers", tried, len(regions), possible)
	require.Greater(t, possible, tried/3)
}

func FuzzAgreesWithTheLibrary(f *testing.F) {
	o := newOracle(f)
	for i, text := range []string{"0470 12 34 56", "+44 (0)20 7946 0123", "011 15-2345-6789", "90 15 11 96123 4567", "٠٤٧٠", "+", ""} {
		f.Add(text, uint8(20*i))
	}
	plain := regexp.MustCompile(`^\+?[0-9 ()-]{3,30}$`)
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		region := plans[int(n)%len(plans)].region
		got := e164(text, region)
		if len(region) == 2 && plain.MatchString(text) {
			require.Equal(t, o.e164(text, region), got, region)
		}
	})
}
