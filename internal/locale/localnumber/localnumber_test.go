package localnumber

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readings has, for each decimal and group, what texts become. "" is a failure.
var readings = map[[2]string]map[string]string{
	{",", "."}: {
		"7.250": "7250", "7.250,40": "7250.40", "7250,4": "7250.4", "-0,5": "-0.5", "−1.234.567": "-1234567", "+1,5": "1.5", ",5": "0.5", "007": "007", "1,5E-3": "1.5E-3",
		"72.50,4": "", "1.2345": "", "1234.567": "", "0.123": "", ".123": "", "1.": "", "1,": "", "1,234.567": "", "1,2,3": "", "1.23.456": "",
		"": "", "-": "", ",": "", "--1": "", "1-": "-1", "7,00 +": "7.00", "(1.012,50)": "-1012.50", "( 7 ) ": "-7", "- 7": "-7", "-7-": "", "(-7)": "", "-(7)": "", "(7": "", "()": "", "1 234": "", "1e": "", "e5": "", "€1": "",
	},
	{"", ","}:  {"1,234.5": "1234.5", "1,5": ""},
	{",", ""}:  {"1234,5": "1234.5", "1.234,5": ""},
	{",", " "}: {"1 234,5": "1234.5", "1\u00a0234\u202f567": "1234567", "12 34": ""},
	{".", "'"}: {"1'234’567.8": "1234567.8"},
	{"٫", "٬"}: {"1٬234٫5": "1234.5"},
}

func TestConvert(t *testing.T) {
	for marks, texts := range readings {
		spelling, err := New(marks[0], marks[1])
		require.NoError(t, err)
		for text, want := range texts {
			got, ok := spelling.Convert(text)
			assert.Equal(t, want, got, "%q: %s", marks, text)
			assert.Equal(t, want != "", ok, "%q: %s", marks, text)
		}
	}
}

func TestBadMarks(t *testing.T) {
	for _, marks := range [][2]string{{",", ","}, {"", "."}, {"\u00a0", " "}, {",,", ""}, {"1", ""}, {"e", ""}, {",", "-"}, {"\xff", ""}} {
		_, err := New(marks[0], marks[1])
		assert.Error(t, err, "%q", marks)
	}
}

func FuzzConvert(f *testing.F) {
	for _, texts := range readings {
		for text := range texts {
			f.Add(text)
		}
	}
	grammar := regexp.MustCompile(`^((\d+|[1-9]\d?\d?([ \x{a0}\x{202f}\x{2009}]\d{3})+)(,\d+)?|,\d+)([eE][-+]?\d+)?$`)
	signed := regexp.MustCompile(`(?s)^(?:\((.*)\)|[-−](.*)|(.*)[-−]|\+(.*)|(.*)\+)$`)
	plain := strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "\u2009", "", ",", ".")
	bare := regexp.MustCompile(`^\.`)
	spelling, err := New(",", " ")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := spelling.Convert(text)
		text = strings.TrimSpace(text)
		sign := ""
		if parts := signed.FindStringSubmatch(text); parts != nil {
			if parts[4]+parts[5] == "" {
				sign = "-"
			}
			text = strings.TrimSpace(strings.Join(parts[1:], ""))
		}
		require.Equal(t, grammar.MatchString(text), ok)
		if ok {
			require.Equal(t, sign+bare.ReplaceAllString(plain.Replace(text), "0."), got)
		}
	})
}
