package etl_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/transform/expr"
	"github.com/flatfeed/flatfeed/transform/phone"
	"github.com/flatfeed/flatfeed/validate"
)

// A spelling is one format's way to write the rows of a contact list.
type spelling struct {
	name, head, row, broken, tail string
	options                       []source.Option
}

var contactSpellings = []spelling{
	{name: "csv", head: "id,name,country,phone\n", row: "%s,%s,%s,%s\n", broken: "a,row,with,too,many,cells\n"},
	{
		name: "csv with a trailer after its end", head: "id,name,country,phone\n", row: "%s,%s,%s,%s\n", broken: "\nA title\n",
		tail:    "Notes\nEND\n" + strings.Repeat("\n", 200_000),
		options: []source.Option{source.StopAt("^Notes"), source.Trailer("^END$")},
	},
	{
		name: "jsonl", row: `{"id":"%s","name":"%s","country":"%s","phone":"%s"}` + "\n", broken: "{broken\n",
		options: []source.Option{source.As("jsonl")},
	},
	{
		name: "json", head: `{"rows":[`, row: `{"id":"%s","name":"%s","country":"%s","phone":"%s"},` + "\n", broken: "17,",
		tail:    `1],"after"` + strings.Repeat(" ", 200_000) + `:1}`,
		options: []source.Option{source.As("json"), source.JSONPath("rows")},
	},
	{
		name: "fixed", row: "%-8s%-20s%-12s%s\n", broken: "\n",
		options: []source.Option{source.Fixed(source.Layout{Fields: []source.Field{
			{Name: "id", From: 1, To: 8}, {Name: "name", From: 9, To: 28}, {Name: "country", From: 29, To: 40}, {Name: "phone", From: 41, To: 60},
		}})},
	},
}

// contacts returns a file in which about one row in fifty is at fault.
func (s spelling) contacts(rows int) etl.Source {
	random := rand.New(rand.NewPCG(1, 2))
	countries := []string{"Belgium", "FRA", "de", "Nederland", "Spain"}
	var text strings.Builder
	text.WriteString(s.head)
	for row := range rows {
		id := fmt.Sprint(row + 1)
		switch random.IntN(100) {
		case 0:
			id += "x"
		case 1:
			text.WriteString(s.broken)
		}
		name := fmt.Sprintf("name %x", random.Uint32())
		fmt.Fprintf(&text, s.row, id, name, countries[random.IntN(len(countries))], fmt.Sprintf("0475 %06d", random.IntN(1e6)))
	}
	return source.Text(text.String()+s.tail, s.options...)
}

// contactsLoad has only standard steps, rules and formulas, which keep no text.
func contactsLoad(from etl.Source, to io.Writer) etl.Pipeline {
	return etl.Pipeline{
		Source: from, Sink: sink.CSV(to), Mode: etl.Append, ChunkSize: 4 << 10, Workers: 3,
		Columns: []etl.Column{
			{Name: "id", Type: etl.Integer},
			{Name: "name", Transform: transform.Chain(transform.Trim(), transform.Upper()), Validate: validate.Warn(validate.Pattern("NAME [^F].*"))},
			{Name: "country", Transform: transform.Country(), Validate: validate.Country()},
			{Name: "phone", Transform: phone.E164("BE")},
			{Name: "label", Formula: expr.New(`name + "/" + country`)},
		},
	}
}

// A keeper keeps some of the texts that it is shown, each beside a copy.
type keeper struct {
	sync.Mutex
	shown        int
	kept, copies []string
}

func (k *keeper) show(text func() string) {
	k.Lock()
	defer k.Unlock()
	k.shown++
	if k.shown%700 == 0 { // so that batches with and without a kept text take turns
		k.kept = append(k.kept, text())
		k.copies = append(k.copies, strings.Clone(text()))
	}
}

type stageFunc func(c *etl.Cell)

func (f stageFunc) Transform(c *etl.Cell) error { f(c); return nil }
func (f stageFunc) Validate(c *etl.Cell) error  { f(c); return nil }

type formulaFunc func(row etl.Row) (etl.Value, error)

func (f formulaFunc) Bind(*etl.Binder) (func(etl.Row) (etl.Value, error), error) { return f, nil }

type keepingTx struct {
	etl.Tx
	keeper *keeper
}

func (t keepingTx) Write(ctx context.Context, b *etl.Batch) error {
	for i := range b.Len() {
		t.keeper.show(func() string { return string(b.Row(i)[1]) })
	}
	return t.Tx.Write(ctx, b)
}

type keepingEncoder struct{ keepingTx }

func (t keepingEncoder) Write(ctx context.Context, b *etl.Batch) error { return t.Tx.Write(ctx, b) }

func (t keepingEncoder) AppendRow(b []byte, row []etl.Value) []byte {
	t.keeper.show(func() string { return string(row[0]) })
	return append(b, '\n')
}

func TestTextThatACallerKeepsNeverChanges(t *testing.T) {
	showRow := func(k *keeper, row etl.Row) { k.show(func() string { return string(row.Get("name")) }) }
	function := func(k *keeper) formulaFunc {
		return func(row etl.Row) (etl.Value, error) {
			showRow(k, row)
			return etl.Null, nil
		}
	}
	ways := map[string]func(p *etl.Pipeline, k *keeper){
		"a step, as sent": func(p *etl.Pipeline, k *keeper) {
			p.Columns[0].Transform = stageFunc(func(c *etl.Cell) { k.show(c.Text) })
		},
		"a validator, as made by a step": func(p *etl.Pipeline, k *keeper) {
			p.Columns[1].Validate = stageFunc(func(c *etl.Cell) { k.show(func() string { return string(c.Value()) }) })
		},
		"a cell's row": func(p *etl.Pipeline, k *keeper) {
			p.Columns[0].Validate = stageFunc(func(c *etl.Cell) { showRow(k, c.Row()) })
		},
		"Compute": func(p *etl.Pipeline, k *keeper) { p.Columns[4] = etl.Column{Name: "label", Compute: function(k)} },
		"Formula": func(p *etl.Pipeline, k *keeper) { p.Columns[4].Formula = function(k) },
		"SkipIf":  func(p *etl.Pipeline, k *keeper) { p.SkipIf = function(k) },
		"Skip": func(p *etl.Pipeline, k *keeper) {
			p.Skip = func(row etl.Row) bool {
				showRow(k, row)
				return false
			}
		},
		"a check's rule": func(p *etl.Pipeline, k *keeper) { p.Checks = []etl.Check{{Rule: function(k)}} },
		"a check's function": func(p *etl.Pipeline, k *keeper) {
			p.Checks = []etl.Check{{Func: func(row etl.Row) error {
				showRow(k, row)
				return nil
			}}}
		},
		"a wrapper's Write": func(p *etl.Pipeline, k *keeper) {
			p.Sink = sink.Wrap(p.Sink, func(_ etl.Load, tx etl.Tx) etl.Tx { return keepingTx{tx, k} })
		},
		"an encoder": func(p *etl.Pipeline, k *keeper) {
			p.Sink = encodingSink{p.Sink, k}
		},
	}
	for name, keep := range ways {
		t.Run(name, func(t *testing.T) {
			var k keeper
			p := contactsLoad(contactSpellings[0].contacts(20_000), io.Discard)
			keep(&p, &k)
			_, err := p.Run(t.Context())
			require.NoError(t, err)
			require.Greater(t, len(k.kept), 20)
			assert.Equal(t, k.copies, k.kept)
		})
	}
}

type encodingSink struct {
	etl.Sink
	keeper *keeper
}

func (s encodingSink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := s.Sink.Begin(ctx, load)
	return keepingEncoder{keepingTx{tx, s.keeper}}, err
}

// heldRejects keeps each reject's strings, as [reject.Writer] allows.
type heldRejects struct{ all [][]string }

func (h *heldRejects) Begin(context.Context, reject.Feed) (reject.Writer, error) { return h, nil }
func (h *heldRejects) Commit(context.Context) ([]string, error)                  { return nil, nil }
func (h *heldRejects) Abort()                                                    {}

func (h *heldRejects) Write(r *reject.Reject) error {
	h.all = append(h.all, append([]string{r.Detail, r.Value, r.Object}, r.Cells...))
	return nil
}

func TestRecyclingChangesNoResult(t *testing.T) {
	type outcome struct {
		Table   string
		Rejects [][]string
		Result  etl.Result
	}
	for _, s := range contactSpellings {
		t.Run(s.name, func(t *testing.T) {
			load := func(skip func(etl.Row) bool) outcome {
				var table strings.Builder
				var rejects heldRejects
				p := contactsLoad(s.contacts(20_000), &table)
				p.Rejects = &rejects
				p.Skip = skip
				result, err := p.Run(t.Context())
				require.NoError(t, err)
				result.Duration = 0
				return outcome{table.String(), rejects.all, result}
			}
			recycled := load(nil)
			kept := load(func(etl.Row) bool { return false })
			require.Greater(t, len(kept.Rejects), 100)
			require.Positive(t, kept.Result.Warned)
			assert.Empty(t, cmp.Diff(kept, recycled))
		})
	}
}

func TestRecyclingSavesMoreMemoryThanTheCellsTake(t *testing.T) {
	const rows, cellBytes = 200_000, 35
	for _, s := range contactSpellings {
		t.Run(s.name, func(t *testing.T) {
			allocated := func(skip func(etl.Row) bool) uint64 {
				p := contactsLoad(s.contacts(rows), nil)
				p.Sink = sink.CSVFile(t.TempDir() + "/out.csv")
				p.ChunkSize = 0
				p.Skip = skip
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				_, err := p.Run(t.Context())
				runtime.ReadMemStats(&after)
				require.NoError(t, err)
				return after.TotalAlloc - before.TotalAlloc
			}
			// Once for the file's text, and once for what the steps make of it.
			const saved = 3 * rows * cellBytes / 2
			assert.Less(t, allocated(nil)+saved, allocated(func(etl.Row) bool { return false }))
		})
	}
}
