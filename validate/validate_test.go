package validate_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/stagetest"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/validate"
)

func TestRules(t *testing.T) {
	long := func(n int) string { return strings.Repeat("a", n) }
	for _, c := range []struct {
		rule               etl.Validator
		kind               etl.Type
		good, bad, details string
	}{
		{
			validate.Email(), "", "a@b.co|A.b+c@Mail.Example|o'hara@mail.example|-_@1-2.3.xn--p1ai|émile@bücher.example|" + long(64) + "@" + long(63) + ".example",
			"nobody|a@b@c.example|A <a@mail.example>|a b@mail.example|@b.co|a@|a@b|a@b.|a@.co|a@b..co|.a@b.co|a.@b.co|a..b@b.co|a@-b.co|a@b-.co|a@b.co-|a@b_c.co|" +
				"a@1.2.3.4|a@[1.2.3.4]|a@b.co,c@d.co|a@b.co\n|a@b.co\u00a0|\u200ba@b.co|mailto:a@b.co|" + long(65) + "@b.co|a@" + long(64) + ".co|a@" + strings.Repeat(long(60)+".", 5) + "co",
			"email address",
		},
		{validate.Phone(), "", "+3210458514|+6834002|+123456789012345", "010458514|+0123456789|+32 10458514|+123456|+1234567890123456|+321045851x|+x210458514|+|+321045851/|+321045851:", "the phone step"},
		{validate.Country(), "", "BE|NA|ZW", "be|UK|XK|BEL|B|B1|é", "the country step"},
		{validate.Language(), "", "nl|tl|zu", "NL|xx|nld|pt-BR", "the language step"},
		{validate.Pattern("[A-Z]{2}[0-9]+|none"), "", "AB12|none", "xAB12|AB12x|AB12\n|xnone", "[A-Z]{2}[0-9]+|none (pattern)"},
		{validate.Pattern(`\d{2}`), etl.Integer, "0012", "07", "pattern"},
		{validate.OneOf("new", "paid", "new"), "", "new|paid", "New|unpaid", `"new", "paid"`},
		{validate.OneOf(strings.Split("abcdefghijklmnopqrstuvwxyz", "")...), "", "z", "A", `"t" and 6 more`},
		{validate.OneOf("1.50", "2"), etl.Decimal, "1.5|2.00", "1.51", "one_of"},
		{validate.OneOf("yes"), etl.Boolean, "true|1", "no", "one_of"},
		{validate.Min("-5"), etl.Integer, "-5|-4|0|10", "-6|-10", "at least -5 (min)"},
		{validate.Max("10"), etl.Integer, "9|010|-11", "11|100", "at most 10 (max)"},
		{validate.Max("9007199254740992"), etl.Integer, "9007199254740992", "9007199254740993", "max"},
		{validate.Max("9.95"), etl.Decimal, "9.950|9.9|-100", "9.951|10", "max"},
		{validate.Min("1e-3"), etl.Float, "0.001|1e30|2", "0.0009|1e-30|-1|-1e30", "min"},
		{validate.Min("2024-01-01"), etl.Date, "2024-01-01|2025-01-01", "2023-12-31", "min"},
		{validate.Max("2024-01-01 12:00"), etl.DateTime, "2024-01-01T13:00:00+01:00", "2024-01-01 12:00:00.000001", "max"},
		{validate.Max("130"), "", "99|0130|-1e3", "1000|1,000|0 years", "max"},
		{validate.Min("2024-01-01"), "", "2024-01-01|2024-01-01T10:00", "31/12/2023|2023-12-31", "min"},
		{validate.Min("b"), "", "b|ba", "a|B", "min"},
		{validate.All(nil, validate.All(validate.Min("1"), validate.Max("3"))), etl.Integer, "1|3", "0|4", "expected at"},
		{validate.Func(func(v etl.Value) error {
			if v.Int()%2 == 0 {
				return errors.New("expected an odd number")
			}
			return nil
		}), etl.Integer, "7", "8", "odd"},
	} {
		column := etl.Column{Type: c.kind, Validate: c.rule}
		for text := range strings.SplitSeq(c.good+"|", "|") {
			assert.Empty(t, stagetest.Load(t, column, text, "").Detail, text)
		}
		for text := range strings.SplitSeq(c.bad, "|") {
			assert.Contains(t, stagetest.Load(t, column, text, "").Detail, c.details, text)
		}
	}
}

func TestAllGivesEachRowItsOwnFaults(t *testing.T) {
	rule := validate.All(validate.Min("10"), validate.Max("20"), validate.Pattern(".*5"))
	stagetest.With(t, etl.Column{Type: etl.Integer, Validate: rule}, func(apply func(string) (string, error)) {
		for _, c := range [][2]string{
			{"1", "expected at least 10 (min), and expected a value that matches .*5 (pattern)"},
			{"21", "expected at most 20 (max), and expected a value that matches .*5 (pattern)"},
			{"22", "expected at most 20 (max), and expected a value that matches .*5 (pattern)"},
			{"5", "expected at least 10 (min)"},
		} {
			_, err := apply(c[0])
			assert.EqualError(t, err, c[1])
		}
	})
}

func TestBoundsOfAnUnknownTypeCompareByTheirLooks(t *testing.T) {
	assert.NoError(t, stagetest.Pipeline(etl.Column{Validate: validate.All(validate.Min("9"), validate.Max("10"))}, nil).Check())
	assert.NoError(t, stagetest.Pipeline(etl.Column{Validate: validate.All(validate.Min("5"), validate.Max("5"))}, nil).Check())
	stagetest.Refuses(t, etl.Column{Validate: validate.All(validate.Min("10"), validate.Max("9"))}, "above max")
}

func TestAWarningLoadsTheRowAndHidesNoFault(t *testing.T) {
	column := etl.Column{Type: etl.Integer, Validate: validate.All(validate.Warn(validate.Max("10")), validate.Max("20"), validate.Warn(validate.Pattern(".*0")), validate.Pattern("1.*"))}
	rejects := new(reject.Collector)
	p := stagetest.Pipeline(column, new(sink.Memory), []string{"1", "10", ""}, []string{"2", "15", ""}, []string{"3", "25", ""})
	p.Rejects = rejects
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, etl.Counters{Read: 3, Created: 2, Rejected: 1, Warned: 1}, result.Counters)

	violations := func(r reject.Reject) (all []reject.Violation) {
		for _, fault := range r.Faults {
			all = append(all, fault.Violation)
		}
		return all
	}
	assert.Empty(t, cmp.Diff([]reject.Violation{
		{Rule: "max", Args: map[string]string{"max": "20"}, Message: "expected at most 20 (max)"},
		{Rule: "pattern", Args: map[string]string{"pattern": "1.*"}, Message: "expected a value that matches 1.* (pattern)"},
	}, violations(rejects.Rejects()[0])))
	assert.Len(t, violations(result.WarningSamples[0]), 2)
}

func TestFatalErrorInAllFailsTheLoad(t *testing.T) {
	down := errors.New("the service is down")
	rule := validate.All(validate.Email(), validate.Warn(validate.Func(func(etl.Value) error { return etl.Fatal(down) })))
	_, err := stagetest.Pipeline(etl.Column{Validate: rule}, new(sink.Memory), []string{"1", "a", ""}).Run(t.Context())
	require.ErrorIs(t, err, down)
}

func TestRowSeesEmptyCells(t *testing.T) {
	column := etl.Column{Validate: validate.Row(func(row etl.Row) error {
		if !row.Get("v").IsSet() && !row.Get("other").IsSet() {
			return errors.New("expected one of the two")
		}
		return nil
	})}
	assert.Contains(t, stagetest.Load(t, column, "", "").Detail, "one of the two")
	assert.Empty(t, stagetest.Load(t, column, "", "x").Detail)
}

func TestBoundIsInThePipelinesZone(t *testing.T) {
	column := etl.Column{Type: etl.DateTime, Validate: validate.Min("2024-01-01")}
	p := stagetest.Pipeline(column, new(sink.Memory), []string{"1", "2024-01-01 00:00", ""}, []string{"2", "2023-12-31T21:59:00Z", ""})
	p.Zone = time.FixedZone("", 2*60*60)
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, etl.Counters{Read: 2, Created: 1, Rejected: 1}, result.Counters)
}

func TestBadArguments(t *testing.T) {
	for words, rule := range map[string]etl.Validator{
		"missing closing ]":                validate.All(validate.Email(), validate.Pattern("[a")),
		"unexpected )":                     validate.Pattern("a)|(b"),
		"at least one value":               validate.OneOf(),
		`one_of has "x"`:                   validate.OneOf("1", "x"),
		`min has "1.5"`:                    validate.Min("1.5"),
		"min is 10, which is above max, 9": validate.All(validate.Max("9"), validate.All(validate.Email(), validate.Min("10"))),
		"max needs a value":                validate.Max(""),
	} {
		stagetest.Refuses(t, etl.Column{Type: etl.Integer, Validate: rule}, words)
	}
}
