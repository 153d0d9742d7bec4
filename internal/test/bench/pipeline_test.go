package bench

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/telemetry"
	"github.com/flatfeed/flatfeed/internal/test/sampledata"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

// plainPipeline is the plain job in Go, into a sink that keeps nothing.
func plainPipeline(text string) etl.Pipeline {
	return etl.Pipeline{
		Source: source.Text(text),
		Columns: []etl.Column{
			{Name: "id", Type: etl.Integer, Required: true},
			{Name: "email", Required: true, MaxLength: 120, Transform: transform.Lower(), Validate: validate.Email()},
			{Name: "first_name"},
			{Name: "last_name", MaxLength: 40, Transform: transform.Upper()},
			{Name: "title", Transform: transform.Map(map[string]string{"Mr": "M", "Mrs": "F", "Ms": "F", "Miss": "F"})},
			{Name: "birth_date", Type: etl.Date, Transform: transform.Date("dd/MM/yyyy")},
			{Name: "country", Transform: transform.Country(), Validate: validate.Country()},
			{Name: "language", Transform: transform.Language(), Validate: validate.Language()},
			{Name: "postcode", Transform: transform.KeepLeft(4)},
			{Name: "address", Transform: transform.Replace("Street", "St")},
			{Name: "balance", Type: etl.Decimal, Precision: 12, Scale: 2, Transform: transform.RemoveChars("$,")},
			{Name: "last_seen", Type: etl.DateTime},
			{Name: "phone"},
		},
		Mode:    etl.Append,
		Sink:    sink.Func(func(context.Context, *etl.Batch) error { return nil }),
		Rejects: new(reject.Collector),
	}
}

// emptyStore finds nothing and keeps nothing, so that only sink.Keyed is timed.
type emptyStore struct{}

func (s emptyStore) Begin(context.Context, etl.Load) (sink.StoreTx, error) { return s, nil }
func (emptyStore) Commit(context.Context) error                            { return nil }
func (emptyStore) Rollback(context.Context) error                          { return nil }

func (emptyStore) Find(context.Context, []sink.Key) (map[sink.Key][]etl.Value, error) {
	return nil, nil
}

func (emptyStore) Apply(_ context.Context, changes iter.Seq[sink.Change]) error {
	for range changes {
	}
	return nil
}

type customer struct {
	ID    int64
	First string    `flatfeed:"first_name"`
	Last  string    `flatfeed:"last_name"`
	Born  time.Time `flatfeed:"birth_date"`
	Seen  time.Time `flatfeed:"last_seen"`

	Email, Title, Country, Language, Postcode, Address, Phone, Balance string
}

// BenchmarkPipeline times what only Go can set up. Each run builds its pipeline anew, as a test or a request handler would.
func BenchmarkPipeline(b *testing.B) {
	keyed := func(p *etl.Pipeline, to etl.Sink) { p.Sink, p.Mode, p.Key = to, etl.CreateOrUpdate, []string{"id"} }
	variants := []struct {
		name   string
		change func(*etl.Pipeline)
	}{
		{"func", func(*etl.Pipeline) {}},
		{"custom transformer", func(p *etl.Pipeline) {
			p.Columns[sampledata.Phone].Transform = transform.Func(func(s string) (string, error) { return strings.ReplaceAll(s, " ", ""), nil })
		}},
		{"rule across columns", func(p *etl.Pipeline) { p.Columns[sampledata.LastSeen].Validate = afterBirth{} }},
		{"keyed", func(p *etl.Pipeline) { keyed(p, sink.Keyed(emptyStore{})) }},
		{"memory", func(p *etl.Pipeline) { keyed(p, new(sink.Memory)) }},
		{"memory, sync", func(p *etl.Pipeline) {
			keyed(p, new(sink.Memory))
			p.Mode = etl.Sync
		}},
		{"keyed, repeats", func(p *etl.Pipeline) {
			keyed(p, sink.Keyed(emptyStore{}))
			p.Repeats = etl.RepeatsFirst
		}},
		{"compute and skip", func(p *etl.Pipeline) {
			p.Columns = append(p.Columns, etl.Column{Name: "label", Compute: label})
			p.Skip = func(row etl.Row) bool { return row.Get("id") == "0" }
		}},
		{"wrapped", func(p *etl.Pipeline) {
			p.Sink = sink.Wrap(p.Sink, func(_ etl.Load, tx etl.Tx) etl.Tx { return struct{ etl.Tx }{tx} })
		}},
		{"tee", func(p *etl.Pipeline) { p.Rejects = reject.Tee(p.Rejects, &reject.Collector{Limit: 1000}) }},
		{"traced", func(p *etl.Pipeline) { p.Tracer = telemetry.New() }},
		{"each", func(p *etl.Pipeline) { p.Sink = sink.Each(func(context.Context, customer) error { return nil }) }},
	}
	for _, size := range sizes {
		b.Run(size.name, func(b *testing.B) {
			var text strings.Builder
			require.NoError(b, sampledata.Export{Rows: size.rows, Seed: 3}.WriteCSV(&text))
			b.Run("preview", func(b *testing.B) {
				for b.Loop() {
					preview, err := plainPipeline(text.String()).Preview(b.Context(), small)
					require.NoError(b, err)
					require.Len(b, preview.Rows, small)
				}
			})
			for _, variant := range variants {
				b.Run(variant.name, func(b *testing.B) {
					b.SetBytes(int64(text.Len()))
					b.ReportAllocs()
					for b.Loop() {
						p := plainPipeline(text.String())
						variant.change(&p)
						if result, err := p.Run(b.Context()); err != nil || result.Created < int64(size.rows*9/10) {
							b.Fatal(result.Counters, err)
						}
					}
				})
			}
		})
	}
}

func label(row etl.Row) (etl.Value, error) {
	return etl.Value(row.Get("first_name").Text() + " " + row.Get("last_name").Text()), nil
}

type afterBirth struct{}

func (afterBirth) Validate(c *etl.Cell) error {
	if c.Value() < c.Row().Get("birth_date") {
		return errors.New("expected a time after the birth date")
	}
	return nil
}
