package validate_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/stagetest"
	"github.com/flatfeed/flatfeed/validate"
)

func BenchmarkRules(b *testing.B)      { stagetest.Benchmark(b, workloads()) }
func TestNoRuleAllocates(t *testing.T) { stagetest.NoAllocations(t, workloads()) }

func workloads() (all []stagetest.Workload) {
	add := func(name string, kind etl.Type, rule etl.Validator, text func(*rand.Rand) string) {
		all = append(all, stagetest.Workload{Name: name, Column: etl.Column{Type: kind, Validate: rule}, Text: text})
	}
	word, cyrillic := stagetest.Word("abcdefghijklmnopqrstuvwxyz", 4, 9), stagetest.Word("абвгдеёжзийклмноп", 4, 9)
	digits := stagetest.Word("123456789", 1, 6)
	email := func(word func(*rand.Rand) string) func(*rand.Rand) string {
		return func(r *rand.Rand) string { return fmt.Sprintf("%s.%s@%s.example", word(r), word(r), word(r)) }
	}
	decimal := func(r *rand.Rand) string { return digits(r) + "." + digits(r) }
	add("Email/ascii", "", validate.Email(), email(word))
	add("Email/cyrillic", "", validate.Email(), email(cyrillic))
	add("Email/failing", "", validate.Email(), word)
	add("Phone", "", validate.Phone(), func(r *rand.Rand) string { return "+3247012" + digits(r) })
	add("Country", "", validate.Country(), stagetest.OneOf("BE", "FR", "US", "NA", "JP"))
	add("Language", "", validate.Language(), stagetest.OneOf("nl", "fr", "en", "zh"))
	add("Pattern/ascii", "", validate.Pattern(`[A-Z]{2}-\d+`), func(r *rand.Rand) string { return "AB-" + digits(r) })
	add("Pattern/cyrillic", "", validate.Pattern(`\pL+`), cyrillic)
	add("Pattern/failing", "", validate.Pattern(`[A-Z]{2}-\d+`), word)
	add("OneOf", "", validate.OneOf("new", "paid", "shipped", "cancelled"), stagetest.OneOf("new", "paid", "shipped", "cancelled"))
	add("Min/integer", etl.Integer, validate.Min("0"), digits)
	add("Max/decimal", etl.Decimal, validate.Max("999999.99"), decimal)
	add("Max/float", etl.Float, validate.Max("1e6"), decimal)
	add("Min/date", etl.Date, validate.Min("1900-01-01"), func(r *rand.Rand) string { return time.Unix(r.Int64N(2e9), 0).Format(time.DateOnly) })
	add("All/passing", etl.Integer, validate.All(validate.Min("0"), validate.Max("1000000")), digits)
	add("All/failing", "", validate.All(validate.Email(), validate.Country()), word)
	add("Func", "", validate.Func(func(etl.Value) error { return nil }), word)
	add("Row", "", validate.Row(func(row etl.Row) error { row.Get("id"); return nil }), word)
	return all
}
