package transform_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/stagetest"
	"github.com/flatfeed/flatfeed/transform"
)

func BenchmarkSteps(b *testing.B)      { stagetest.Benchmark(b, workloads()) }
func TestNoStepAllocates(t *testing.T) { stagetest.NoAllocations(t, workloads()) }

func workloads() (all []stagetest.Workload) {
	add := func(name string, step etl.Transformer, text func(*rand.Rand) string) {
		all = append(all, stagetest.Workload{Name: name, Column: etl.Column{Transform: step}, Text: text})
	}
	word := stagetest.Word("abcdefghijklmnopqrstuvwxyzABCDE", 4, 12)
	cyrillic, cjk := stagetest.Word("абвгдеёжзийклмнопАБВГДЕ", 4, 12), stagetest.Word("東京都大阪府北海道山田太郎さくら", 2, 8)
	road := stagetest.OneOf("Street", "Street", "Avenue", "Road", "Lane")
	address := func(r *rand.Rand) string { return fmt.Sprintf("%d %s %s", r.IntN(400), word(r), road(r)) }
	wide := func(r *rand.Rand) string { return cyrillic(r) + " " + cyrillic(r) }
	money := func(format string) func(*rand.Rand) string {
		return func(r *rand.Rand) string {
			return strings.NewReplacer("$0,", "$", "€0.", "€").Replace(fmt.Sprintf(format, r.IntN(3)/2*r.IntN(99), 100+r.IntN(900), r.IntN(100)))
		}
	}
	date := func(layouts ...string) func(*rand.Rand) string {
		return func(r *rand.Rand) string {
			return time.Unix(r.Int64N(2e9), 0).UTC().Format(layouts[r.IntN(len(layouts))])
		}
	}

	for _, s := range []struct {
		name string
		step etl.Transformer
	}{
		{"Lower", transform.Lower()}, {"Upper", transform.Upper()}, {"Title", transform.Title()}, {"Trim", transform.Trim()},
		{"CollapseSpaces", transform.CollapseSpaces()}, {"StripAccents", transform.StripAccents()}, {"NFC", transform.NFC()},
		{"KeepLeft", transform.KeepLeft(4)}, {"KeepRight", transform.KeepRight(4)},
		{"RemoveLeft", transform.RemoveLeft(4)}, {"RemoveRight", transform.RemoveRight(4)},
		{"Replace", transform.Replace("Street", "St")},
	} {
		add(s.name+"/word", s.step, word)
		add(s.name+"/address", s.step, address)
		add(s.name+"/cyrillic", s.step, wide)
		add(s.name+"/cjk", s.step, cjk)
	}
	add("Upper/accented", transform.Upper(), stagetest.Word("abcdefghijklmnopqrstuvwxyzéüß", 4, 12))
	add("CollapseSpaces/runs", transform.CollapseSpaces(), func(r *rand.Rand) string { return word(r) + "   " + word(r) })
	add("NFC/decomposed", transform.NFC(), func(r *rand.Rand) string { return word(r) + "e\u0301" })
	add("RemoveChars/dollars", transform.RemoveChars("$,"), money("$%d,%d.%02d"))
	add("RemoveChars/euros", transform.RemoveChars("€."), money("€%d.%d,%02d"))
	add("Number/plain", transform.Number(",", "."), func(r *rand.Rand) string { return money("€%d.%d,%02d")(r)[len("€"):] })
	add("Number/failing", transform.Number(",", "."), word)
	decimal := func(r *rand.Rand) string { return fmt.Sprintf("%d.%04d", r.IntN(1e5), r.IntN(1e4)) }
	add("Number/symbol", transform.Number(",", "."), money("€%d.%d,%02d"))
	add("Round/number", transform.Round(2), decimal)
	add("Round/time", transform.Round(0), func(r *rand.Rand) string { return date(time.DateTime)(r) + ".9999999" })
	add("Shift", transform.Shift(-2), decimal)
	add("Pad", transform.Pad(12, "0"), word)
	add("NoLeadingZeros", transform.NoLeadingZeros(), decimal)
	add("Date/optional", transform.Date("dd/MM/yyyy[ HH:mm]"), date("02/01/2006", "02/01/2006 15:04"))
	add("Date/unix", transform.Date("unix"), decimal)
	add("Date/excel", transform.Date("excel"), decimal)
	add("Date/padded", transform.Date("dd/MM/yyyy"), date("02/01/2006"))
	add("Date/unpadded", transform.Date("M/d/yyyy"), date("1/2/2006"))
	add("Date/time", transform.Date("dd/MM/yyyy HH:mm:ss"), date("02/01/2006 15:04:05"))
	add("Date/names", transform.Date("d MMM yyyy"), date("2 Jan 2006"))
	add("Date/several", transform.Date("dd/MM/yyyy", "dd.MM.yy", "yyyyMMdd"), date("02/01/2006", "02.01.06", "20060102"))
	add("Date/failing", transform.Date("dd/MM/yyyy"), date("2006-01-02"))
	titles, sexes := stagetest.OneOf("Mr", "Mrs", "Ms", "Miss", "Dr"), map[string]string{"Mr": "M", "Mrs": "F", "Ms": "F", "Miss": "F"}
	add("Map/exact", transform.Map(sexes), titles)
	add("Map/ignore_case", transform.Map(sexes, transform.IgnoreCase()), titles)
	add("Map/unmatched", transform.Map(sexes, transform.IgnoreCase()), word)
	add("Country/names", transform.Country(), stagetest.OneOf(strings.Split("Belgium,FRANCE,DEU,fr,United Kingdom,056,España,中国,Россия,USA,Italy", ",")...))
	add("Country/failing", transform.Country(), word)
	add("Language/names", transform.Language(), stagetest.OneOf(strings.Fields("French dutch fra NL pt-BR en_US Deutsch русский")...))
	add("Language/failing", transform.Language(), word)
	add("Chain", transform.Chain(transform.Trim(), transform.Upper(), transform.KeepLeft(6)), word)
	add("Func", transform.Func(func(text string) (string, error) { return text[1:], nil }), word)
	return all
}
