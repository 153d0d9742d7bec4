package phone_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/stagetest"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/transform/phone"
)

func BenchmarkE164(b *testing.B)           { stagetest.Benchmark(b, workloads()) }
func TestE164DoesNotAllocate(t *testing.T) { stagetest.NoAllocations(t, workloads()) }

var thirty = strings.Fields("BE FR NL DE GB IT ES PT PL SE CH AT IE US CA MX BR AR CO RU TR IN CN JP KR AU ZA NG EG ID")

func workloads() (all []stagetest.Workload) {
	add := func(name string, step etl.Transformer, text func(*rand.Rand) string) {
		all = append(all, stagetest.Workload{Name: name, Column: etl.Column{Transform: step}, Text: text})
	}
	add("national", phone.E164("BE"), numbers(phonenumbers.NATIONAL, "BE"))
	add("international", phone.E164("BE"), numbers(phonenumbers.INTERNATIONAL, thirty...))
	for _, region := range []string{"US", "DE", "BR", "AR"} {
		add("national/"+region, phone.E164(region), numbers(phonenumbers.NATIONAL, region))
	}
	add("country_from", phone.E164From("other", ""), numbers(phonenumbers.NATIONAL, "BE"))
	add("failing/letters", phone.E164("BE"), stagetest.Word("abcdefgh 0123", 3, 14))
	add("failing/short", phone.E164("BE"), stagetest.Word("0123456789", 2, 7))
	add("no-break spaces", phone.E164("FR"), func(r *rand.Rand) string {
		return "06\u00a012\u00a034\u00a056\u00a0" + stagetest.Word("0123456789", 2, 2)(r)
	})
	return all
}

// numbers are the regions' examples, with a last digit of their own.
func numbers(format phonenumbers.PhoneNumberFormat, regions ...string) func(*rand.Rand) string {
	var examples []string
	for _, region := range regions {
		for _, kind := range []phonenumbers.PhoneNumberType{phonenumbers.MOBILE, phonenumbers.FIXED_LINE} {
			examples = append(examples, phonenumbers.Format(phonenumbers.GetExampleNumberForType(region, kind), format))
		}
	}
	return func(r *rand.Rand) string {
		example := examples[r.IntN(len(examples))]
		return example[:len(example)-1] + string('0'+r.Int32N(10))
	}
}

// BenchmarkE164From times a whole load of national numbers, each in its row's country.
func BenchmarkE164From(b *testing.B) {
	r, rows := rand.New(rand.NewPCG(1, 1)), make([][]string, 30_000)
	for i, region := range thirty {
		number := numbers(phonenumbers.NATIONAL, region)
		for row := i; row < len(rows); row += len(thirty) {
			rows[row] = []string{"1", number(r), region}
		}
	}
	r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	discard := sink.Func(func(context.Context, *etl.Batch) error { return nil })
	for b.Loop() {
		result, err := stagetest.Pipeline(etl.Column{Transform: phone.E164From("other", "")}, discard, rows...).Run(b.Context())
		require.NoError(b, err)
		require.Empty(b, result.TransformFailures)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)), "ns/row")
}
