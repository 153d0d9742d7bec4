package expr_test

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform/expr"
)

// cells are the one row that expressions are tried on. The zone is Brussels.
var cells = []struct {
	name string
	kind etl.Type
	text string
}{
	{"qty", etl.Integer, "3"}, {"price", etl.Decimal, "19.99"}, {"tiny", etl.Float, "1e-7"}, {"wide", etl.Decimal, "12345678901234567890.123456789"},
	{"name", etl.String, "Émile"}, {"blank", etl.String, ""}, {"paid", etl.Boolean, "yes"}, {"day", etl.Date, "2024-03-15"}, {"at", etl.DateTime, "2024-03-15 00:00"},
	{"no_qty", etl.Integer, ""}, {"no_flag", etl.Boolean, ""}, {"no_day", etl.Date, ""}, {"unit price", etl.Decimal, "2"},
}

func pipeline(t testing.TB, expression string, result etl.Type, rows int) etl.Pipeline {
	zone, err := time.LoadLocation("Europe/Brussels")
	require.NoError(t, err)
	p := etl.Pipeline{Mode: etl.Append, Zone: zone, Workers: 1, Columns: []etl.Column{{Name: "result", Type: result, Formula: expr.New(expression)}}}
	header, row := []string{"Not loaded"}, []string{"007"}
	for _, cell := range cells {
		p.Columns = append(p.Columns, etl.Column{Name: cell.name, Type: cell.kind})
		header = append(header, cell.name)
		row = append(row, cell.text)
	}
	p.Source = source.Rows(header, slices.Repeat([][]string{row}, rows)...)
	return p
}

// evaluate returns the stored value, or the id of the rule that rejected the row after a !.
func evaluate(t testing.TB, expression string, result etl.Type) (string, error) {
	table, rejects := new(sink.Memory), new(reject.Collector)
	p := pipeline(t, expression, result, 1)
	p.Sink, p.Rejects = table, rejects
	if _, err := p.Run(t.Context()); err != nil {
		return "", err
	}
	if rejected := rejects.Rejects(); len(rejected) > 0 {
		return "!" + rejected[0].Faults[0].Rule, nil
	}
	return string(table.Rows()[0][0]), nil
}

var results = map[etl.Type]map[string]string{
	etl.String: {
		"qty * price": "59.97", "0.1 + 0.2": "0.3", "1 / 4": "0.25", "1 / 3 * 3": "1", "-7 % 3": "-1", "-qty + +1": "-2", "1.5 ** 2": "2.25", "qty ^ 0": "1", "1_000.5e1": "10005",
		"wide * 10 - wide": "111111110111111111011.111111101", "tiny * 2": "0.0000002", `$env["unit price"] * 2`: "4", `"é" == "" ? 1.5 : 1.21`: "1.21",
		"round(2 / 3, 2)": "0.67", "round(-2.5)": "-3", "round(price, qty - 2)": "20", "round(1 / 3 * 1.5)": "1", "abs(1 - qty)": "2", "min(qty, price, 2.5)": "2.5", "max(qty, price)": "19.99",
		"1 / 3": "!endless_fraction", "qty / 0": "!division_by_zero", "qty % 0": "!division_by_zero", "wide ** 50": "!overflow", "round(1, price)": "!round_digits",
		"qty > 5 and 1 / 0 > 1": "false", "qty > 0 ? 1 : 1 / 0": "1", "(1 / 0) ?? 1": "!division_by_zero",

		`name + " " + blank + row["Not loaded"]`: "Émile 007", "upper(name) + lower(name)": "ÉMILEémile", "len(name)": "5", "len(blank)": "0", `trim(" a ") + trim("xbx", "x")`: "ab",
		`string(price) + string(paid) + string(day)`: "19.99true2024-03-15", "string(at)": "2024-03-14 23:00:00Z", "name | upper()": "ÉMILE",
		`name contains "mil"`: "true", `name startsWith "m"`: "false", `name not endsWith "e"`: "false", `name matches "^.m"`: "true", `blank == ""`: "true", `name < "F"`: "false",
		`name in ["a", "Émile"]`: "true", `name not in []`: "true", "qty in [1, 3.0]": "true", `day in ["2024-03-16", no_day]`: "", "no_qty in [1, nil]": "true",

		"1 < qty <= 3": "true", "qty != 3": "false", "paid == true": "true", "not paid": "false", "if paid { 1 } else { 2 }": "1",
		`day >= "2024-03-15"`: "true", "day == at": "true", `at < "2024-03-15 00:00:01"`: "true", `max(day, "2025-01-01")`: "2025-01-01",

		"no_qty + 1": "", "no_qty == 1": "", "no_qty != 1": "", "no_qty == nil": "true", "nil != no_day": "false", "not no_flag": "", "min(no_qty, 1)": "", "max(1, no_qty)": "",
		"no_flag and false": "false", "no_flag and true": "", "no_flag or true": "true", "no_flag or false": "", "no_flag ? 1 : 2": "2",
		"no_qty ?? qty": "3", "no_flag ?? true": "true", "no_day ?? day": "2024-03-15", `"a" + string(no_qty)`: "", `string(no_qty) ?? "none"`: "none", "paid ? nil : 1": "",
	},
	etl.Integer:  {"qty * 2.5 * 2": "15", "qty / 2": "!integer", "9000000000 * 9000000000": "!integer_range", `row["Not loaded"]`: "7"},
	etl.Decimal:  {"1 / 1024": "!scale"},
	etl.Float:    {"1 / 3": "0.3333333333333333"},
	etl.Boolean:  {`paid ? "N" : "Y"`: "false", "qty - 2": "true"},
	etl.Date:     {"at": "2024-03-15", "no_day ?? day": "2024-03-15"},
	etl.DateTime: {"at": "2024-03-14 23:00:00", "day": "2024-03-14 23:00:00", "string(at)": "2024-03-14 23:00:00", `string(day) + " 14:30"`: "2024-03-15 13:30:00"},
}

func TestResults(t *testing.T) {
	for kind, expressions := range results {
		for expression, want := range expressions {
			got, err := evaluate(t, expression, kind)
			if assert.NoError(t, err, expression) {
				assert.Equal(t, want, got, expression)
			}
		}
	}
}

var mistakes = map[string]string{
	"qty * prise":         `at character 7: no column is called "prise"; did you mean price?`,
	"qty +\n  rnd(price)": `at character 3 of the expression's line 2: no function is called "rnd"`,
	"roud(price)":         "did you mean round?",
	"name == cancelled":   "text needs quotes",
	"qty == null":         "did you mean nil?",
	"qty +":               "ends too soon",
	"":                    "ends too soon",
	"qty = 1":             "write ==",
	"name * 2":            "at character 1: name is text, where a number is needed",
	`"a" + qty`:           "string() makes text of it",
	`qty == "3"`:          `"3" is text, where a number is needed`,
	"day + 1":             "day is a date, where a number is needed",
	`day > "15/03/2024"`:  "is not a date",
	`day == ""`:           "is nil",
	"qty < nil":           "only == and !=",
	`name ?? "x"`:         "never nil",
	"trim(name) != nil":   "never nil",
	"qty and paid":        "where true or false is needed",
	`paid ? 1 : "a"`:      "where a number is needed",
	"round()":             "wrong number of arguments",
	"round(price, -1)":    "from 0 on",
	"qty in 1..3":         "followed by a list",
	"name matches name":   "in quotes",
	`name matches "("`:    "missing closing )",
	"row[name]":           "header in quotes",
	"2 ** qty":            "written out",
	`"\x00"`:              "no NUL",
	"map([1], # + 1)":     `no function is called "map"`,
	"let a = 1; a":        "not among",
	"name.Foo()":          "no function",
	"2 ** 9999999999":     "more than 2000 operations",
	`name matches "(.{1000}){1}a{1000}b{1000}"`:                        "too large",
	strings.Repeat("(", 40) + "paid" + strings.Repeat(" ?: paid)", 40): "more than 2000 operations",
	strings.Repeat("1 + ", 5000) + "1":                                 "may have 16384",
}

func TestMistakes(t *testing.T) {
	for expression, words := range mistakes {
		err := pipeline(t, expression, etl.String, 1).CheckDeclared()
		var mistake *expr.Error
		if assert.ErrorAs(t, err, &mistake, expression) {
			assert.ErrorIs(t, err, etl.ErrInvalid)
			assert.Contains(t, mistake.Error(), words, expression)
		}
	}
}

func TestAResultThatItsUseCannotRead(t *testing.T) {
	assert.ErrorContains(t, pipeline(t, "qty > 1", etl.Date, 1).Check(), "where a date is needed")
	p := pipeline(t, "1", etl.String, 1)
	p.SkipIf = expr.New("name")
	assert.ErrorContains(t, p.Check(), "where true or false is needed")
}

func TestACheckWithNoMessageQuotesItsRule(t *testing.T) {
	p := pipeline(t, "1", etl.String, 1)
	p.Checks = []etl.Check{{Rule: expr.New("qty >\n  5"), Column: "qty"}}
	p.Sink = new(sink.Memory)
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "qty: expected qty > 5", result.Samples[0].Detail)
}

// Before the table has been looked at, its columns may be of any type.
func TestColumnsOfUnknownType(t *testing.T) {
	for _, expression := range []string{"a + b > 1", `a + b == "x"`, `(a ?? "2024-01-01") < day`, `(paid ? a : "x") * 2 > 1`, "a", "min(a, b) in [day]"} {
		p := pipeline(t, "1", etl.String, 1)
		p.SkipIf = expr.New(expression)
		assert.NoError(t, p.Check(), expression)
	}
}

func TestTextCannotDoubleWithoutEnd(t *testing.T) {
	p := pipeline(t, "c0", etl.String, 1)
	for i := range 60 {
		p.Columns = append(p.Columns, etl.Column{Name: fmt.Sprint("c", i), Formula: expr.New(fmt.Sprintf("c%d + c%[1]d", i+1))})
	}
	rejects := new(reject.Collector)
	p.Columns = append(p.Columns, etl.Column{Name: "c60", Value: "x"})
	p.Sink, p.Rejects = new(sink.Memory), rejects
	_, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "text_too_long", rejects.Rejects()[0].Faults[0].Rule)
}

// randomArithmetic returns an expression and its value, which is nil if it divides by zero.
func randomArithmetic(r *rand.Rand, depth int) (string, *big.Rat) {
	if depth == 0 || r.IntN(5) == 0 {
		cell := cells[r.IntN(4)]
		if r.IntN(2) == 0 {
			cell.text = fmt.Sprintf("%d.%d", r.Int64N(1<<r.IntN(63)), r.IntN(1000))
			cell.name = cell.text
		}
		value, _ := new(big.Rat).SetString(cell.text)
		return cell.name, value
	}
	left, a := randomArithmetic(r, depth-1)
	right, b := randomArithmetic(r, depth-1)
	operation := r.IntN(7)
	text := fmt.Sprintf([]string{"(%s + %s)", "(%s - %s)", "(%s * %s)", "(%s / %s)", "min(%s, %s)", "abs(-%s + %s)", "round(%s * %s, 2)"}[operation], left, right)
	if a == nil || b == nil || (operation == 3 && b.Sign() == 0) {
		return text, nil
	}
	switch operation {
	case 0:
		a.Add(a, b)
	case 1:
		a.Sub(a, b)
	case 2:
		a.Mul(a, b)
	case 3:
		a.Quo(a, b)
	case 4:
		a = slices.MinFunc([]*big.Rat{a, b}, (*big.Rat).Cmp)
	case 5:
		a.Abs(a.Sub(b, a))
	default:
		a.SetString(a.Mul(a, b).FloatString(2))
	}
	return text, a
}

func checkArithmetic(t *testing.T, seed uint64) {
	expression, value := randomArithmetic(rand.New(rand.NewPCG(seed, 1)), 3)
	got, err := evaluate(t, expression, etl.String)
	require.NoError(t, err, expression)
	want := "!division_by_zero"
	if value != nil {
		want = "!endless_fraction"
		if digits, ends := value.FloatPrec(); ends {
			want = value.FloatString(digits)
		}
	}
	require.Equal(t, want, got, expression)
}

func TestArithmeticAgreesWithMathBig(t *testing.T) {
	for seed := range uint64(500) {
		checkArithmetic(t, seed)
	}
}

func FuzzArithmetic(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(checkArithmetic)
}

func FuzzExpression(f *testing.F) {
	for expression := range results[etl.String] {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		_, err := evaluate(t, expression, etl.String)
		if err != nil && !errors.Is(err, etl.ErrInvalid) && !errors.Is(err, etl.ErrHeader) {
			t.Fatal(err)
		}
	})
}

// A repeated formula lends its expression to a function, which may run it many times on one row.
type repeated struct {
	etl.Formula
	use func(evaluate func())
}

func (r repeated) Bind(b *etl.Binder) (func(etl.Row) (etl.Value, error), error) {
	call, err := r.Formula.Bind(b)
	return func(row etl.Row) (etl.Value, error) {
		r.use(func() { _, _ = call(row) })
		return call(row)
	}, err
}

func repeat(t testing.TB, expression string, use func(evaluate func())) {
	p := pipeline(t, "", etl.String, 1)
	p.Columns[0].Formula = repeated{expr.New(expression), use}
	p.Sink = new(sink.Memory)
	_, err := p.Run(t.Context())
	require.NoError(t, err)
}

var workloads = []string{
	`name == "Dr"`, "price < 99000", `name + " " + name`, "price * 1.21", "round(price / 1.21, 2)", "price / 8", "qty / 0",
	`upper(name) in ["A", "B"] or name matches "^.m" and day <= at`, "string(no_qty ?? len(trim(name)))",
}

func TestNothingIsAllocatedForARow(t *testing.T) {
	for _, expression := range workloads {
		allocations := -1.0
		repeat(t, expression, func(evaluate func()) { allocations = testing.AllocsPerRun(1000, evaluate) })
		assert.Zero(t, allocations, expression)
	}
}

func BenchmarkExpressions(b *testing.B) {
	for _, expression := range workloads {
		b.Run(expression, func(b *testing.B) {
			repeat(b, expression, func(evaluate func()) {
				b.ResetTimer()
				for range b.N {
					evaluate()
				}
			})
		})
	}
}
