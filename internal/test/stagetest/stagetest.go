// Package stagetest runs steps and rules in a pipeline, for their tests and benchmarks.
package stagetest

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// An Outcome is what became of one cell.
type Outcome struct {
	// Value is what was stored, and Detail why nothing was.
	Value, Detail string
	// Failures counts the steps that failed.
	Failures int64
}

// Pipeline loads rows whose header is id, v and other. Column v is the one given.
// The run date is 15 June 2024.
func Pipeline(column etl.Column, into etl.Sink, rows ...[]string) etl.Pipeline {
	column.Name = "v"
	return etl.Pipeline{
		Source:  source.Rows([]string{"id", "v", "other"}, rows...),
		Columns: []etl.Column{{Name: "id"}, column},
		Mode:    etl.Append, Sink: into, CatchUp: true, Workers: 1,
		RunDate: time.Date(2024, time.June, 15, 0, 0, 0, 0, time.UTC),
	}
}

// Load takes one cell through a column, beside another that is not loaded.
func Load(t testing.TB, column etl.Column, text, other string) Outcome {
	t.Helper()
	table := new(sink.Memory)
	rejects := new(reject.Collector)
	p := Pipeline(column, table, []string{"1", text, other})
	p.Rejects = rejects
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	outcome := Outcome{Failures: result.TransformFailures["v"]}
	if result.Rejected > 0 {
		outcome.Detail = rejects.Rejects()[0].Detail
	} else {
		outcome.Value = string(table.Rows()[0][1])
	}
	return outcome
}

// Refuses checks that a column is refused before anything is read, with some words in the error.
func Refuses(t testing.TB, column etl.Column, words string) {
	t.Helper()
	err := Pipeline(column, nil).Check()
	require.ErrorIs(t, err, etl.ErrInvalid)
	require.ErrorContains(t, err, words)
}

// With lends a function the column's step, or else its rule, prepared and applied to any text.
// The function runs on another goroutine than the test's.
func With(t testing.TB, column etl.Column, use func(apply func(text string) (string, error))) {
	t.Helper()
	_, err := Pipeline(etl.Column{Type: column.Type, Transform: &lender{column, etl.Env{}, use}}, new(sink.Memory), []string{"1", "x", "Belgium"}).Run(t.Context())
	require.NoError(t, err)
}

type lender struct {
	column etl.Column
	env    etl.Env
	use    func(func(string) (string, error))
}

func (l *lender) Prepare(env etl.Env) (etl.Transformer, error) {
	return &lender{l.column, env, l.use}, nil
}

func (l *lender) Transform(c *etl.Cell) error {
	step, err := etl.Prepare(l.column.Transform, l.env)
	if err != nil {
		return etl.Fatal(err)
	}
	rule, err := etl.Prepare(l.column.Validate, l.env)
	if err != nil {
		return etl.Fatal(err)
	}
	l.use(func(text string) (_ string, err error) {
		c.SetText(text)
		if step != nil {
			err = step.Transform(c)
		} else {
			err = rule.Validate(c)
		}
		return c.Text(), err
	})
	return nil
}

// A Workload is a stage, and varied text for it.
type Workload struct {
	Name   string
	Column etl.Column
	Text   func(r *rand.Rand) string
}

// cells is too many for a processor to learn their branches.
const cells = 1 << 15

// texts lie side by side, as the cells of a file do.
func (w Workload) texts() []string {
	r := rand.New(rand.NewPCG(1, 1))
	var joined []byte
	ends := make([]int, cells+1)
	for i := range cells {
		joined = append(joined, w.Text(r)...)
		ends[i+1] = len(joined)
	}
	all := string(joined)
	texts := make([]string, cells)
	for i := range texts {
		texts[i] = all[ends[i]:ends[i+1]]
	}
	return texts
}

// Benchmark times each workload, by the cell.
func Benchmark(b *testing.B, workloads []Workload) {
	for _, w := range workloads {
		texts := w.texts()
		b.Run(w.Name, func(b *testing.B) {
			b.ReportAllocs()
			With(b, w.Column, func(apply func(string) (string, error)) {
				b.ResetTimer()
				for i := range b.N {
					_, _ = apply(texts[i%cells])
				}
			})
		})
	}
}

// NoAllocations checks that no workload allocates for a cell. Blocks that many cells share are allowed.
func NoAllocations(t *testing.T, workloads []Workload) {
	for _, w := range workloads {
		var allocations float64
		texts := w.texts()[:cells/4]
		With(t, w.Column, func(apply func(string) (string, error)) {
			allocations = testing.AllocsPerRun(1, func() {
				for _, text := range texts {
					_, _ = apply(text)
				}
			})
		})
		if allocations > float64(len(texts))/100 {
			t.Errorf("%s: %v allocations for %d cells", w.Name, allocations, len(texts))
		}
	}
}

// OneOf returns a maker of text that picks at random.
func OneOf(texts ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return texts[r.IntN(len(texts))] }
}

// Word returns a maker of words of some letters, from fewest to most of them.
func Word(letters string, fewest, most int) func(*rand.Rand) string {
	runes := []rune(letters)
	return func(r *rand.Rand) string {
		word := make([]rune, fewest+r.IntN(most-fewest+1))
		for i := range word {
			word[i] = runes[r.IntN(len(runes))]
		}
		return string(word)
	}
}
