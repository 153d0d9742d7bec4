package telemetry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/telemetry"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/validate"
)

const cell = "ada@private.example"

// A backend collects what a Tracer reports.
type backend struct {
	*testing.T
	tracer *telemetry.Tracer
	spans  *tracetest.InMemoryExporter
	reader *metric.ManualReader
}

func newBackend(t *testing.T) backend {
	b := backend{T: t, spans: tracetest.NewInMemoryExporter(), reader: metric.NewManualReader()}
	b.tracer = telemetry.New(
		telemetry.WithTracerProvider(trace.NewTracerProvider(trace.WithSyncer(b.spans))),
		telemetry.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(b.reader))))
	t.Cleanup(func() {
		spans, err := json.Marshal(b.spans.GetSpans())
		require.NoError(t, err)
		assert.NotContains(t, string(spans)+fmt.Sprint(b.counts()), cell)
	})
	return b
}

// counts returns each counter's sum and each histogram's count, by its name and its attributes' values.
func (b backend) counts() map[string]int64 {
	var collected metricdata.ResourceMetrics
	require.NoError(b, b.reader.Collect(context.Background(), &collected))
	counts := map[string]int64{}
	add := func(name string, attributes attribute.Set, n int64) {
		for _, a := range attributes.ToSlice() {
			name += " " + a.Value.AsString()
		}
		counts[strings.Join(strings.Fields(name), " ")] = n
	}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, point := range data.DataPoints {
					add(m.Name, point.Attributes, point.Value)
				}
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					add(m.Name, point.Attributes, int64(point.Count))
				}
			}
		}
	}
	return counts
}

func (b backend) job(content string) job.Job {
	var inbox source.MemoryDir
	inbox.Set("people.csv", content, time.Now())
	return job.Job{
		Name: "crm", Location: &inbox, Destination: &sink.MemoryDestination{}, Rejects: job.Rejects{Location: &source.MemoryDir{}}, Tracer: b.tracer,
		Tables: map[string]job.Table{"people": {Columns: []etl.Column{{Name: "id", Type: etl.Integer}}}},
		Files:  []job.File{{Name: "people.csv", Loads: []job.Load{{Table: "people", Mode: etl.Append}}}},
	}
}

func TestAnExecution(t *testing.T) {
	b := newBackend(t)
	record, err := b.job("id\n1\n2\n"+cell+"\n").Run(t.Context(), job.Options{})
	require.NoError(t, err)

	spans := b.spans.GetSpans()
	require.Len(t, spans, 3)
	load, file, execution := spans[0], spans[1], spans[2]
	assert.Equal(t, []string{"flatfeed.load", "flatfeed.file", "flatfeed.execution"}, []string{load.Name, file.Name, execution.Name})
	assert.Equal(t, file.SpanContext, load.Parent)
	assert.Equal(t, execution.SpanContext, file.Parent)
	assert.Contains(t, execution.Attributes, attribute.String("flatfeed.execution", record.ID))
	assert.Contains(t, file.Attributes, attribute.String("flatfeed.file", "people.csv"))
	assert.Subset(t, load.Attributes, []attribute.KeyValue{attribute.String("flatfeed.table", "people"), attribute.Int("flatfeed.rows.rejected", 1)})
	assert.Empty(t, cmp.Diff(map[string]int64{
		"flatfeed.executions crm WARNING":           1,
		"flatfeed.execution.duration crm WARNING":   1,
		"flatfeed.files crm WARNING":                1,
		"flatfeed.load.duration crm WARNING people": 1,
		"flatfeed.rows crm created people":          2,
		"flatfeed.rows crm rejected people":         1,
	}, b.counts()))
}

func TestADryRunCountsInNoMetric(t *testing.T) {
	b := newBackend(t)
	_, err := b.job("id\n1\n").Run(t.Context(), job.Options{DryRun: true})
	require.NoError(t, err)
	assert.Len(t, b.spans.GetSpans(), 3)
	assert.Empty(t, b.counts())
}

func TestRowsThatAreRolledBackAreNotCounted(t *testing.T) {
	b := newBackend(t)
	j := b.job("id\n1\n")
	j.Atomic = true
	failing := etl.Column{Name: "id", Validate: validate.Func(func(etl.Value) error { return etl.Fatal(errors.New("out of order")) })}
	j.Files[0].Loads = append(j.Files[0].Loads, job.Load{Table: "other", Mode: etl.Append, Columns: []etl.Column{failing}})
	_, err := j.Run(t.Context(), job.Options{})
	require.Error(t, err)
	assert.Equal(t, int64(1), b.counts()["flatfeed.executions crm FAILED"])
	assert.NotContains(t, fmt.Sprint(b.counts()), "flatfeed.rows")
}

func TestAPipelineByItself(t *testing.T) {
	b := newBackend(t)
	p := etl.Pipeline{Source: source.Text("email\n" + cell + "\n"), Mode: etl.Append, Sink: &sink.Memory{}, Table: "people", Tracer: b.tracer}
	_, err := p.Run(t.Context())
	require.NoError(t, err)
	p.Columns = []etl.Column{{Name: "email", Validate: validate.Func(func(v etl.Value) error { return etl.Fatal(fmt.Errorf("cannot check %s", v)) })}}
	_, err = p.Run(t.Context())
	require.ErrorContains(t, err, cell)

	spans := b.spans.GetSpans()
	assert.Equal(t, []codes.Code{codes.Unset, codes.Error}, []codes.Code{spans[0].Status.Code, spans[1].Status.Code})
	assert.Empty(t, cmp.Diff(map[string]int64{
		"flatfeed.load.duration SUCCESS people": 1,
		"flatfeed.load.duration FAILED people":  1,
		"flatfeed.rows created people":          1,
	}, b.counts()))
}
