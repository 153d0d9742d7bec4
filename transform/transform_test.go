package transform_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/stagetest"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/xlsx"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/transform/steptest"
)

// fails stands for a step that is counted as failed, and leaves its input.
const fails = "<fails>"

type gives = map[string]string

func TestSteps(t *testing.T) {
	for name, c := range map[string]struct {
		step etl.Transformer
		want gives
	}{
		"lower": {transform.Lower(), gives{"ÉMILE@X": "émile@x", "@AZ[`az{": "@az[`az{", "ΟΔΟΣ ΣΑΣ Σ": "οδος σας σ", "İZMİR": "izmir"}},
		"upper": {transform.Upper(), gives{"émile": "ÉMILE", "@AZ[`az{": "@AZ[`AZ{", "Straße": "STRASSE", "𐐨😀": "𐐀😀"}},
		"title": {transform.Title(), gives{
			"jean-pierre DUPONT": "Jean-Pierre Dupont", "o'BRIEN": "O'Brien", "JOHN'S": "John's", "i'll": "I'll", "l’église": "L’Église",
			"3RD street": "3rd Street", "j.r.r.": "J.R.R.", "'quoted' ΩΣ": "'Quoted' Ως", "e\u0301MILE": "E\u0301mile",
		}},
		"trim":     {transform.Trim(), gives{"\u00a0 a  b\t\r\n": "a  b", "  ": ""}},
		"collapse": {transform.CollapseSpaces(), gives{" a   b\tc\r\nd\u00a0e ": "a b c d e", "a b": "a b"}},
		"accents": {transform.StripAccents(), gives{
			"Crème": "Creme", "Cre\u0300me": "Creme", "Łódź Tromsø Đà Nẵng": "Lodz Tromso Da Nang", "Ελλάδα": "Ελλαδα", "ßæ≠ がぎ 한국 हिन्दी": "ßæ≠ がぎ 한국 हिन्दी",
		}},
		"nfc":          {transform.NFC(), gives{"Cre\u0300me": "Crème", "\u1112\u1161\u11ab": "한", "ﬁ": "ﬁ"}},
		"keep left":    {transform.KeepLeft(2), gives{"éèa": "éè", "é": "é", "abé": "ab"}},
		"keep right":   {transform.KeepRight(2), gives{"aéè": "éè", "a": "a"}},
		"remove left":  {transform.RemoveLeft(2), gives{"éèa": "a", "é": ""}},
		"remove right": {transform.RemoveRight(1), gives{"aé": "a", "a": ""}},
		"keep none":    {transform.KeepLeft(0), gives{"é": ""}},
		"replace":      {transform.Replace("a.", "$1"), gives{"a.aba.": "$1ab$1", "ab": "ab"}},
		"remove ascii": {transform.RemoveChars("$,"), gives{"$1,234é": "1234é", "$": ""}},
		"remove wide":  {transform.RemoveChars("€-]"), gives{"€1-2]ë₭": "12ë₭"}},
		"map":          {transform.Map(gives{"Mr": "M", "n/a": ""}), gives{"Mr": "M", "mr": "mr", "Mrs": "Mrs", "n/a": ""}},
		"map default":  {transform.Map(gives{"Mr": "M"}, transform.Default("?")), gives{"Mr": "M", "Dr": "?"}},
		"map to empty": {transform.Map(gives{"Mr": "M"}, transform.Default("")), gives{"Dr": ""}},
		"map empty":    {transform.Map(gives{"": "none"}), gives{"": "none", "a": "a"}},
		"map any case": {transform.Map(gives{"Été": "S", "Straße": "St", "": "-"}, transform.IgnoreCase()), gives{"ÉTÉ": "S", "STRASSE": "St", "ete": "ete", "": "-"}},
		"date":         {transform.Date("dd/MM/yyyy", "MM/dd/yyyy", "d.M.yy"), gives{"01/02/2024": "2024-02-01", "01/13/2024": "2024-01-13", "1.1.45": "1945-01-01", "1.1.44": "2044-01-01", "soon": fails}},
		"number":       {transform.Number(",", "."), gives{"7.250,40": "7250.40", "72.50,4": fails}},
		"accountants":  {transform.Number(",", "."), gives{"7,00-": "-7.00", "(1.012,50)": "-1012.50"}},
		"french date":  {transform.DateIn("fr", "d MMMM yyyy"), gives{"3 février 2024": "2024-02-03", "3 February 2024": fails}},
		"round": {transform.Round(2), gives{
			"33.33333": "33.33", "0.005": "0.01", "-2.675": "-2.68", "99.999": "100", "-9.995": "-10", "-0.001": "0", "1.5": "1.5", "100": "100", "1.2345e2": "123.45",
			"2024-03-15T14:30:59.125+01:00": "2024-03-15T14:30:59.13+01:00", "2024-12-31 23:59:59.999Z": "2025-01-01 00:00:00Z", "2024-03-15 14:30:59.001": "2024-03-15 14:30:59",
			"2024-03-15": "2024-03-15", "9999-12-31 23:59:59.999": fails, "1,5": fails, "1e5000": fails,
		}},
		"round to none": {transform.Round(0), gives{"10.4": "10", "0.5": "1", "-0.5": "-1", "99.5": "100"}},
		"shift left":    {transform.Shift(-2), gives{"0001234": "12.34", "-5": "-0.05", "1200": "12", "000": "0", "12%": fails}},
		"shift right":   {transform.Shift(3), gives{"1.5": "1500", "0.00001": "0.01"}},
		"pad":           {transform.Pad(5, ""), gives{"420": "00420", "123456": "123456", "é": "0000é"}},
		"pad wide":      {transform.Pad(3, "·"), gives{"a": "··a"}},
		"regex":         {transform.Regex(`(\d+)/(?P<b>\d+)|x`, "$2-$1st $$${b}$b"), gives{"12/34": "34-12st $3434", "x12/34": fails, "12/34\n": fails, "x": "-st $"}},
		"regex whole":   {transform.Regex(`(a|ab)`, "<$1>"), gives{"ab": "<ab>"}},
		"leading zeros": {transform.NoLeadingZeros(), gives{"0": "0", "0.5": "0.5", "10": "10", "007": fails, "-01": fails, "(01)": fails}},
		"country":       {transform.Country(), gives{"België": "BE", "na": "NA", "N/A": fails}},
		"language":      {transform.Language(), gives{"pt-BR": "pt", "allemand": "de", "haw": fails}},
		"func": {transform.Func(func(text string) (string, error) {
			if text == "error" || text == "" {
				return "changed", errors.New("no")
			}
			return strings.ReplaceAll(text[1:], "0", "\x00"), nil
		}), gives{"abc": "bc", "error": fails, "éa": fails, "a10": fails}},
		"chain":       {transform.Chain(transform.Trim(), nil, transform.Chain(transform.Country(), transform.Lower())), gives{" Spain ": "es"}},
		"empty chain": {transform.Chain(), gives{"a": "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			if _, listed := c.want[""]; !listed {
				c.want[""] = ""
			}
			for text, value := range c.want {
				want := stagetest.Outcome{Value: value}
				if value == fails {
					want = stagetest.Outcome{Value: text, Failures: 1}
				}
				assert.Equal(t, want, stagetest.Load(t, etl.Column{Transform: c.step}, text, ""), text)
			}
		})
	}
}

func TestFailuresNameTheCauseAndOnlyAHintThatHelps(t *testing.T) {
	date := transform.Date("dd/MM/yyyy[ HH:mm]", "E d MMM yyyy[ h a]", "unix")
	euros := transform.Number(",", ".")
	for _, c := range []struct {
		step             etl.Transformer
		text, rule, hint string
	}{
		{date, "31/02/2024", "no_such_day", ""}, {date, "2024-02-31", "no_such_day", ""}, {date, "12/31/2024", "no_such_day", "swap"},
		{date, "00/00/0000", "no_such_day", "null_values"}, {date, "01/02/2024 25:00", "no_such_time", ""}, {date, "Fri 15 Mar 2024 13 PM", "no_such_hour", ""},
		{date, "Mon 15 Mar 2024", "weekday", ""}, {date, "ven 15 mars 2024", "date_name", "locale"}, {date, "1710513000000", "year_range", "unix_ms"},
		{date, "1.2.2024", "date_pattern", "list of patterns"}, {date, "n/a", "date_pattern", "null_values"},
		{euros, "1,234.5", "number", "decimal and group"}, {euros, "1.234,5 €", "number", "remove_chars"}, {euros, "1,2,3", "number", ""}, {euros, "-", "number", "null_values"},
		{transform.Round(1), "1,25", "round", "number step"}, {transform.Round(1), "2024-02-31 10:00", "no_such_day", ""},
		{transform.Shift(1), "5%", "shift", "remove_chars"}, {transform.Regex("a", ""), "b", "regex", ""},
		{transform.Country(), "Belg", "country_name", "map"}, {transform.Language(), "Fren", "language_name", "map"},
	} {
		_, err := steptest.Cell{Text: c.text}.Transform(t.Context(), c.step)
		var violation *reject.Violation
		require.ErrorAs(t, err, &violation, c.text)
		assert.Equal(t, c.rule, violation.Rule, c.text)
		assert.Contains(t, violation.Hint, c.hint, c.text)
		assert.Equal(t, c.hint == "", violation.Hint == "", c.text)
	}
}

func TestAFailedStepRejectsAColumnThatIsNotText(t *testing.T) {
	load := func(kind etl.Type, step etl.Transformer, text string) stagetest.Outcome {
		return stagetest.Load(t, etl.Column{Type: kind, Transform: step}, text, "")
	}
	assert.Contains(t, load(etl.Decimal, transform.Number(",", ""), "1.250").Detail, "written like 1234,5")
	assert.Contains(t, load(etl.Decimal, transform.Chain(transform.Number(",", ""), transform.Round(1)), "1.250").Detail, "written like 1234,5")
	assert.Contains(t, load(etl.Date, transform.Date("yyyy-dd-MM"), "2024-12-31").Detail, "no such day")

	date := transform.Date("dd/MM/yyyy")
	assert.Equal(t, stagetest.Outcome{Value: "2024-03-15", Failures: 1}, load(etl.Date, date, "2024-03-15"))
	assert.Equal(t, stagetest.Outcome{Value: "2024-03-15 14:30:00", Failures: 1}, load(etl.DateTime, date, "2024-03-15 14:30:00"))
}

func TestNumberLeavesAStoredNumberAlone(t *testing.T) {
	book := excelize.NewFile()
	for i, row := range [][]any{{"id", "v"}, {1, 1.234}, {2, "1.234"}} {
		require.NoError(t, book.SetSheetRow("Sheet1", "A"+strconv.Itoa(i+1), &row))
	}
	content, err := book.WriteToBuffer()
	require.NoError(t, err)

	table := new(sink.Memory)
	p := stagetest.Pipeline(etl.Column{Type: etl.Decimal, Transform: transform.Chain(transform.RemoveChars("€"), transform.Number(",", "."))}, table)
	p.Source = source.Reader("in.xlsx", content, source.Formats(xlsx.Format))
	_, err = p.Run(t.Context())
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff([][]etl.Value{{"1", "1.234"}, {"2", "1234"}}, table.Rows()))
}

func TestChainGoesOnAfterAFailedStep(t *testing.T) {
	step := transform.Chain(transform.RemoveChars("!"), transform.Country(), transform.Upper(), transform.Language())
	assert.Equal(t, stagetest.Outcome{Value: "ATLANTIS", Failures: 2}, stagetest.Load(t, etl.Column{Transform: step}, "atlantis!", ""))
}

func TestFatalErrorInAChainFailsTheLoad(t *testing.T) {
	down := errors.New("the service is down")
	step := transform.Chain(transform.Trim(), transform.Func(func(string) (string, error) { return "", etl.Fatal(down) }))
	_, err := stagetest.Pipeline(etl.Column{Transform: step}, new(sink.Memory), []string{"1", "a", ""}).Run(t.Context())
	require.ErrorIs(t, err, down)
}

func TestBadArguments(t *testing.T) {
	for words, step := range map[string]etl.Transformer{
		"the month is MM":   transform.Chain(transform.Trim(), transform.Date("yyyy", "dd/mm/yyyy")),
		`locale is "xx"`:    transform.DateIn("xx", "yyyy"),
		"round is -1":       transform.Round(-1),
		"shift is 5000":     transform.Shift(5000),
		"width is 0":        transform.Pad(0, "0"),
		`with is "ab"`:      transform.Pad(3, "ab"),
		"has $2, which":     transform.Regex("(a)", "$2"),
		"has $, which":      transform.Regex("a", "5 $"),
		"unexpected )":      transform.Regex("a)|(b", ""),
		"needs a pattern":   transform.Date(),
		"keep_right is -1":  transform.KeepRight(-1),
		"the old text":      transform.Replace("", "x"),
		"no NUL":            transform.Replace("a", "\x00"),
		"one character":     transform.RemoveChars(""),
		"are both":          transform.Number(",", ","),
		"two letter cases":  transform.Map(gives{"a": "1", "A": "2"}, transform.IgnoreCase()),
		"its value must be": transform.Map(gives{"a": "\xff"}),
		"default must be":   transform.Map(nil, transform.Default("\x00")),
	} {
		stagetest.Refuses(t, etl.Column{Transform: step}, words)
	}
}

// holder is a caller's step that holds another, and does not prepare it.
type holder struct{ inner etl.Transformer }

func (h holder) Transform(c *etl.Cell) error { return h.inner.Transform(c) }

func TestStepsAreSharedByWorkers(t *testing.T) {
	step := transform.Chain(transform.Upper(), transform.NFC(), transform.Country(), transform.Lower())
	for _, step := range []etl.Transformer{step, holder{step}} {
		table := new(sink.Memory)
		p := stagetest.Pipeline(etl.Column{Transform: step}, table, slices.Repeat([][]string{{"1", "belgië", ""}}, 5000)...)
		p.Workers, p.ChunkSize = 4, 256
		_, err := p.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, slices.Repeat([][]etl.Value{{"1", "be"}}, 5000), table.Rows())
	}
}

func TestUnpreparedStepNeverGuessesTheRunDate(t *testing.T) {
	_, err := stagetest.Pipeline(etl.Column{Transform: holder{transform.Date("d/M/yy")}}, new(sink.Memory), []string{"1", "1/1/20", ""}).Run(t.Context())
	require.ErrorContains(t, err, "etl.Prepare")
}
