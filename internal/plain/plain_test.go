package plain

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/reject"
)

const refused = "refused"

type parser = func(string, *arena.Arena) (string, error)

func parse(p parser, s string) string {
	plain, err := p(s, new(arena.Arena))
	if err != nil {
		return refused
	}
	return plain
}

func zone(t *testing.T, name string) *time.Location {
	z, err := time.LoadLocation(name)
	require.NoError(t, err)
	return z
}

func TestPlainForms(t *testing.T) {
	for name, c := range map[string]struct {
		parser parser
		pairs  map[string]string
	}{
		"integer": {Integer, map[string]string{
			"7": "7", "+7": "7", "007": "7", "7.00": "7", "-0": "0", "0": "0", "-12": "-12", "-9223372036854775808": "-9223372036854775808",
			"9223372036854775808": refused, "7.5": refused, "1E3": refused, "1_000": refused, "0x10": refused, " 7": refused, "-": refused, ".": refused, "٧": refused,
		}},
		"decimal": {Decimal(6, 2), map[string]string{
			"1.50": "1.5", "-0.10": "-0.1", ".5": "0.5", "-.5": "-0.5", "5.": "5", "-0.00": "0", "1.25E2": "125", "125e-2": "1.25", "0e999999999999": "0", "100": "100",
			"009999.990": "9999.99", "1.255": refused, "10000": refused, "1e4": refused, "1e-3": refused, "1e999999999999999999999": refused, "1,5": refused, "NaN": refused, "1e": refused,
		}},
		"float": {Float, map[string]string{
			"2.5e-3": "0.0025", "1.0": "1", "-0.0": "0", "1e21": "1e+21", "0.0000001": "1e-07", "0.10000000000000000001": "0.1",
			"1e999": refused, "1e-999": refused, "Inf": refused, "NaN": refused, "0x1p3": refused, "1_0": refused,
		}},
		"boolean": {Boolean, map[string]string{"TRUE": "true", "y": "true", "1": "true", "No": "false", "F": "false", "0": "false", "2": refused, "falsey": refused, "\x11": refused}},
		"date": {Date, map[string]string{
			"2024-02-29": "2024-02-29", "2000-02-29T00:00:00Z": "2000-02-29", "2024-03-15 00:00": "2024-03-15", "1900-02-29": refused, "2024-04-31": refused,
			"0000-01-01": refused, "2024-3-15": refused, "2024-03-15 00:00:00.1": refused, "2024-03-15x": refused, "20x4-03-15": refused,
		}},
		"datetime in UTC": {DateTime(time.UTC), map[string]string{
			"2024-03-15": "2024-03-15 00:00:00", "2024-03-15T14:30": "2024-03-15 14:30:00", "2024-03-15 14:30:05.5": "2024-03-15 14:30:05.500000",
			"2024-03-15 14:30:05.000": "2024-03-15 14:30:05", "2024-03-15 14:30:05.123456000": "2024-03-15 14:30:05.123456", "2024-03-15 14:30+01": "2024-03-15 13:30:00",
			"2024-01-01 00:30:00 +0530": "2023-12-31 19:00:00", "2024-03-15 14:30:05.1234567": refused, "2024-03-15 24:00:00": refused, "2024-03-15 14:30:60": refused,
			"9999-12-31 23:00-02:00": refused, "2024-03-15 14:30:00+25:00": refused, "2024-03-15 14:30:00 ": refused, "2024-03-15 14": refused,
		}},
		"datetime in Brussels": {DateTime(zone(t, "Europe/Brussels")), map[string]string{
			"2026-07-01 12:00": "2026-07-01 10:00:00", "2026-03-29 01:59": "2026-03-29 00:59:00", "2026-03-29 02:30": refused, "2026-03-29 03:00": "2026-03-29 01:00:00",
			"2026-10-25 02:30": "2026-10-25 00:30:00", "2026-10-25 03:00": "2026-10-25 02:00:00", "2026-03-29 02:30Z": "2026-03-29 02:30:00",
		}},
		"datetime where a day was skipped": {DateTime(zone(t, "Pacific/Apia")), map[string]string{"2011-12-30 12:00": refused, "2011-12-31 00:00": "2011-12-30 10:00:00"}},
	} {
		for text, want := range c.pairs {
			assert.Equal(t, want, parse(c.parser, text), "%s %q", name, text)
		}
	}
}

func TestErrorsNameTheCauseAndOnlyAHintThatHelps(t *testing.T) {
	decimal, dateTime := Decimal(6, 2), DateTime(time.UTC)
	for _, c := range []struct {
		parser           parser
		text, rule, hint string
	}{
		{Integer, "N/A", "integer", "null_values"}, {Integer, "1.250", "integer", "number step"}, {Integer, "7.5", "integer", "round step"},
		{Integer, "1,250", "integer", "number step"}, {Integer, "1-2-3", "integer", ""}, {Integer, "1E3", "integer_exponent", ""},
		{decimal, "7,00-", "decimal", "number step"}, {decimal, "-$7.00", "decimal", "remove_chars"}, {decimal, "12 kg", "decimal", "remove_chars"},
		{decimal, "1.2.3", "decimal", ""}, {decimal, "1.255", "scale", "round"}, {decimal, "10000", "precision", ""},
		{Date, "2024-02-31", "no_such_day", ""}, {Date, "31/01/2024", "date", "date step"}, {Date, "never", "date", "null_values"},
		{Date, "0000-00-00", "no_such_day", "null_values"}, {Date, "2024-01-01 10:00", "date_has_time", "datetime"},
		{dateTime, "2024-01-01 25:00", "no_such_time", ""}, {dateTime, "2024-01-01 1:00 PM", "datetime", "date step"},
		{dateTime, "2024-01-01 10:00:00.1234567", "time_precision", "round"},
	} {
		_, err := c.parser(c.text, new(arena.Arena))
		var violation *reject.Violation
		require.ErrorAs(t, err, &violation, c.text)
		assert.Equal(t, c.rule, violation.Rule, c.text)
		assert.Contains(t, violation.Hint, c.hint, c.text)
		assert.Equal(t, c.hint == "", violation.Hint == "", c.text)
	}
}

func TestLocalTimesComeBackOrEarlier(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kathmandu"} {
		z := zone(t, name)
		p := DateTime(z)
		for range 20_000 {
			instant := time.Unix(r.Int64N(2_200_000_000), 0)
			wall := instant.In(z).Format(time.DateTime)
			got := Time(parse(p, wall))
			if got.In(z).Format(time.DateTime) != wall || got.After(instant) {
				t.Fatalf("%s in %s gave %v", wall, name, got)
			}
		}
	}
}

func checkNumber(t *testing.T, s string) {
	decimal, float := parse(Decimal(60, 30), s), parse(Float, s)
	if float != refused {
		f, err := strconv.ParseFloat(s, 64)
		require.NoError(t, err)
		require.Equal(t, string(AppendFloat(nil, f)), float, s)
	}
	if integer := parse(Integer, s); integer != refused {
		require.Equal(t, decimal, integer, s)
	}
	if decimal == refused || decimal == "0" { // math/big would work out a zero's exponent, however large
		return
	}
	exact, ok := new(big.Rat).SetString(strings.ToLower(s))
	require.True(t, ok, s)
	require.Equal(t, strings.TrimSuffix(strings.TrimRight(exact.FloatString(30), "0"), "."), decimal, s)
	// math/big also rounds a half away from zero.
	require.Equal(t, parse(Decimal(60, 20), exact.FloatString(2)), string(Round([]byte(decimal), 2)), s)
	require.Equal(t, parse(Decimal(60, 20), exact.FloatString(0)), string(Round([]byte(decimal), 0)), s)
	shifted, err := AppendShifted(nil, s, -3)
	require.NoError(t, err)
	require.Equal(t, parse(Decimal(70, 35), new(big.Rat).Quo(exact, big.NewRat(1000, 1)).FloatString(35)), string(shifted), s)
	require.Equal(t, exact.Cmp(big.NewRat(-3, 2)), CompareNumbers(decimal, "-1.5"), s)
	require.Equal(t, exact.Cmp(big.NewRat(101, 10)), CompareNumbers(decimal, "10.1"), s)
}

func TestNumbersAgreeWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"0", "0", "1", "5", "9", ".", "-", "+", "e", "000000", "123456789"}
	for range 30_000 {
		var b strings.Builder
		for range 1 + r.IntN(7) {
			b.WriteString(pieces[r.IntN(len(pieces))])
		}
		checkNumber(t, b.String())
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("-001.2500e+3")
	f.Fuzz(checkNumber)
}

func FuzzDateTime(f *testing.F) {
	f.Add("2024-03-15T14:30:05.25+01:00")
	f.Fuzz(func(t *testing.T, s string) {
		plain := parse(DateTime(time.UTC), s)
		if plain == refused {
			return
		}
		got, err := time.Parse(time.DateTime, plain)
		require.NoError(t, err)
		require.Equal(t, got, Time(plain))
		if want, err := time.Parse(time.RFC3339, s); err == nil {
			require.True(t, want.Equal(got), "%q gave %q", s, plain)
		}
	})
}

func TestIsText(t *testing.T) {
	for _, start := range []string{"", strings.Repeat("a", 30)} {
		for text, want := range map[string]bool{"": true, "\x01\x7f": true, "é": true, "a\x00b": false, "a\x80": false, "\xff": false} {
			assert.Equal(t, want, IsText(start+text), "%q", start+text)
		}
	}
}
