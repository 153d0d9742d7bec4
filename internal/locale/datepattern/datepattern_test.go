package datepattern

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/internal/plain"
)

var runDate = time.Date(2024, time.June, 15, 0, 0, 0, 0, time.UTC)

// readings has, for each pattern, what texts become. "" is a failure.
var readings = map[string]map[string]string{
	"dd/MM/yyyy": {
		"25/03/1990": "1990-03-25", "1/3/1990": "1990-03-01", "29/02/2000": "2000-02-29", "01/01/0001": "0001-01-01", "29/02/1900": "", "31/02/1990": "",
		"00/01/1990": "", "01/13/1990": "", "01/01/0000": "", "25/03/90": "", "25/03/19900": "", "25/03/1990x": "", "025/03/1990": "",
		"25-03-1990": "", "2:/03/1990": "", "25/03/1990 10:00": "", "": "", "２５/03/1990": "",
	},
	"dd.MM.yy":                               {"15.06.44": "1944-06-15", "14.06.44": "2044-06-14", "29.02.00": "2000-02-29", "1.1.99": "1999-01-01", "01.01.1999": "", "01.01.9": ""},
	"YYYYMMDD":                               {"20240315": "2024-03-15", "2024315": "", "202403150": ""},
	"dMMyyyy":                                {"5032024": "2024-03-05", "15032024": "2024-03-15", "032024": ""},
	"ddMMMyy":                                {"05MAR24": "2024-03-05", "5mar24": "2024-03-05"},
	"d MMM yyyy":                             {"5 Sept 2024": "2024-09-05", "5 SEPTEMBER 2024": "2024-09-05", "5  may 2024": "2024-05-05", "5 Marc 2024": "", "5 mars 2024": "", "5Mar 2024": ""},
	"EEE, d MMMM y":                          {"Fri, 15 March 2024": "2024-03-15", "friday, 15 mar 2024": "2024-03-15", "Mon, 15 March 2024": ""},
	"yyyy-MM-dd[ HH:mm[:ss]]":                {"2024-03-15": "2024-03-15", "2024-03-15 14:30": "2024-03-15 14:30:00", "2024-03-15 14:30:05": "2024-03-15 14:30:05", "2024-03-15 14": "", "2024-03-15:05": ""},
	"[yyyyMMdd][d.M.yyyy]['T'HH:mm][:ss][X]": {"20240315": "2024-03-15", "5.3.2024T10:00:01Z": "2024-03-05 10:00:01+00:00", "5.3.2024:01": ""},
	"'['yyyy']'":                             {"[2024]": "2024-01-01"},
	"d.MMM.yyyy":                             {"5.Mar.2024": "2024-03-05", "5.Mar..2024": "2024-03-05"},
	"unix": {
		"1710513000": "2024-03-15 14:30:00+00:00", "0": "1970-01-01 00:00:00+00:00", "1.710513e9": "2024-03-15 14:30:00+00:00", "1710513000.250": "2024-03-15 14:30:00.25+00:00",
		"-0.25": "1969-12-31 23:59:59.75+00:00", "-62135596800": "0001-01-01 00:00:00+00:00", "-62135596800.5": "", "1710513000000": "", "1e99999": "", "0x10": "",
	},
	"unix_ms": {"1710513000123": "2024-03-15 14:30:00.123+00:00", "-1": "1969-12-31 23:59:59.999+00:00", "253402300800000": ""},
	"excel": {
		"45366": "2024-03-15", "45366.6041666667": "2024-03-15 14:30:00", "45366.0000028935": "2024-03-15 00:00:00.250", "45366.99999999999": "2024-03-16",
		"1": "1900-01-01", "59.5": "1900-02-28 12:00:00", "60": "", "61": "1900-03-01", "2958465": "9999-12-31", "2958466": "", "0": "", "0.5": "", "-1": "", "NaN": "", "1e999": "",
	},
	"MM/yyyy":              {"03/2024": "2024-03-01"},
	"yyyy年M月d日":            {"2024年3月15日": "2024-03-15"},
	"d/M/y h 'o''clock'":   {"1/2/2024 5 o'clock": "2024-02-01 05:00:00"},
	"dd/MM/yyyy hh:mm":     {"15/03/2024 13:05": "2024-03-15 13:05:00", "15/03/2024 12:00": "2024-03-15 12:00:00", "15/03/2024 24:00": "", "15/03/2024 1:5": "", "15/03/2024 10:60": ""},
	"M/d/yyyy h:mm a":      {"3/5/2024 12:05 AM": "2024-03-05 00:05:00", "3/5/2024 12:05 pm": "2024-03-05 12:05:00", "3/5/2024 1:05\u202fPM": "2024-03-05 13:05:00", "3/5/2024 13:05 PM": "", "3/5/2024 0:05 AM": ""},
	"yyyyMMddHHmmssSSS":    {"20240315102030045": "2024-03-15 10:20:30.045", "20240315102060045": ""},
	"yyyy-MM-dd H:m:s.SSS": {"2024-03-15 1:2:3.5": "2024-03-15 01:02:03.5", "2024-03-15 01:02:03.123456789": "2024-03-15 01:02:03.123456789", "2024-03-15 01:02:03.": ""},
	"yyyy-MM-dd'T'HH:mmXXX": {
		"2024-03-15T10:00GMT": "2024-03-15 10:00:00+00:00", "2024-03-15T10:00UTC+01:00": "2024-03-15 10:00:00+01:00",
		"2024-03-15T10:00Z": "2024-03-15 10:00:00+00:00", "2024-03-15T10:00-05:30": "2024-03-15 10:00:00-05:30", "2024-03-15T10:00+0100": "2024-03-15 10:00:00+01:00",
		"2024-03-15T10:00+01": "2024-03-15 10:00:00+01:00", "2024-03-15T10:00+19:00": "", "2024-03-15T10:00+01:": "", "2024-03-15T10:00": "",
	},
}

func TestConvert(t *testing.T) {
	for pattern, texts := range readings {
		p, err := Compile(pattern)
		require.NoError(t, err)
		for text, want := range texts {
			got, ok := p.Convert(text, runDate)
			assert.Equal(t, want, got, "%s: %s", pattern, text)
			assert.Equal(t, want != "", ok, "%s: %s", pattern, text)
		}
	}
}

func TestBadPatternsSayHowToMend(t *testing.T) {
	for pattern, words := range map[string]string{
		"dd/mm/yyyy": "the month is MM", "yyyy-mm-dd HH:mm": "MM is the month", "dd/MM/yyyy HH:MM": "mm the minutes", "yyyy-MM-ddTHH:mm": "'T'",
		"": "no year", "dd/MM": "no year", "yyyy dd": "no month", "yyyy-MM HH": "no day", "yyyy-MM-dd HH:mm:SS": "they are ss", "yyyy-MM-dd HH ss": "no minutes",
		"yyyy-MM-dd HH:mm a": "is h", "yyyy-MM-dd a": "no hour", "yyyy-MM-dd 'at": "never closes", "yyyyMd": "write dd", "ddd/MM/yyyy": "dd is the longest",
		"yyyy yy": "already read", "yyyy\xff": "UTF-8",
		"yyyy[-MM": "never closes", "yyyy]": "no [ opened", "yyyy-MM-dd[ HH:MM]": "mm the minutes", "[dd/MM]": "no year", "[]": "no year", "yyyy[.][.][.][.][.][.][.][.][.]": "more than 8",
	} {
		_, err := Compile(pattern)
		assert.ErrorContains(t, err, words, pattern)
	}
}

func TestNamesByLocale(t *testing.T) {
	for locale, texts := range map[string][]string{
		"fr":    {"jeudi 15 août 2024", "JEU. 15 AOUT 2024", "jeu 15 aou\u0302t 2024"},
		"de-AT": {"Donnerstag 15 August 2024", "Do. 15 Aug. 2024"},
		"pt_BR": {"quinta-feira 15 ago. 2024"},
		"ru":    {"четверг 15 АВГУСТА 2024"},
		"tr":    {"PERŞEMBE 15 Ağustos 2024"},
	} {
		p, err := CompileIn(locale, "E d MMM yyyy")
		require.NoError(t, err)
		for _, text := range texts {
			got, _ := p.Convert(text, runDate)
			assert.Equal(t, "2024-08-15", got, text)
		}
	}
	_, err := CompileIn("xx", "yyyy")
	assert.ErrorContains(t, err, "de, el, en, es")
}

// Two names that differ only in their accents would be read as one.
func TestEveryNameGivesItsOwnNumber(t *testing.T) {
	for _, line := range strings.Split(strings.TrimSpace(nameLines), "\n")[1:] {
		parts := strings.SplitN(strings.TrimSpace(line), " ", 3)
		names, first, count := &namesIn(parts[0]).months, 1, 12
		if parts[1] == "weekdays" {
			names, first, count = &namesIn(parts[0]).weekdays, 0, 7
		}
		all := strings.Split(parts[2], ";")
		require.Len(t, all, count)
		for i, spellings := range all {
			for name := range strings.SplitSeq(strings.ToUpper(spellings), "|") {
				n, value := names.read(name, false)
				require.NotEmpty(t, name, line)
				assert.Equal(t, []int{len(name), first + i}, []int{n, value}, "%s: %s", parts[0], name)
			}
		}
	}
}

func TestReadsWhatPackageTimeWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ pattern, layout, plain string }{
		{"dd/MM/yyyy", "02/01/2006", time.DateOnly},
		{"M/d/yyyy h:mm:ss a", "1/2/2006 3:04:05 PM", time.DateTime},
		{"MM.dd.yyyy HH:mm", "01.02.2006 15:04", "2006-01-02 15:04:00"},
		{"yyyyMMddHHmmss", "20060102150405", time.DateTime},
		{"EEEE, MMMM d, yyyy", "Monday, January _2, 2006", time.DateOnly},
		{"EEE, dd MMM yyyy HH:mm:ss Z", time.RFC1123Z, time.DateTime + "-07:00"},
		{"dd-MM-yyyy HH.mm.ss,SSSSSS", "02-01-2006 15.04.05,000000", time.DateTime + ".000000"},
	} {
		p, err := Compile(c.pattern)
		require.NoError(t, err)
		for range 2000 {
			at := time.Unix(r.Int64N(3e11)-6e10, r.Int64N(1e9)).In(time.FixedZone("", (r.IntN(105)-48)*900))
			got, _ := p.Convert(at.Format(c.layout), runDate)
			require.Equal(t, at.Format(c.plain), got, c.pattern)
		}
	}
}

func FuzzConvert(f *testing.F) {
	for pattern, texts := range readings {
		for text := range texts {
			f.Add(pattern, text)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		p, err := Compile(pattern)
		if err != nil {
			return
		}
		got, ok := p.Convert(text, runDate)
		for _, l := range p.layouts {
			l.padded = nil
		}
		general, _ := p.Convert(text, runDate)
		require.Equal(t, general, got, "the shortcut changes the result")
		if !ok {
			return
		}
		require.NoError(t, plain.CheckTime(got))
	})
}
