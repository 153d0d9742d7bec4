// Package telemetry reports executions, files and loads to OpenTelemetry, as spans and metrics.
//
// Set a [Tracer] as the Tracer of a job or of a pipeline. It reports names, statuses,
// counters and durations, and never a cell's value. A dry run has spans, and counts in no metric.
package telemetry

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/flatfeed/flatfeed/etl/telemetry"

// The attributes. Prometheus keeps the label job for itself, so each has the prefix.
const (
	jobKey       = attribute.Key("flatfeed.job")
	executionKey = attribute.Key("flatfeed.execution")
	dateKey      = attribute.Key("flatfeed.date")
	dryRunKey    = attribute.Key("flatfeed.dry_run")
	fileKey      = attribute.Key("flatfeed.file")
	tableKey     = attribute.Key("flatfeed.table")
	modeKey      = attribute.Key("flatfeed.mode")
	statusKey    = attribute.Key("flatfeed.status")
	stageKey     = attribute.Key("flatfeed.stage")
	outcomeKey   = attribute.Key("flatfeed.outcome")
)

// An Option is a setting of [New].
type Option func(*providers)

type providers struct {
	traces trace.TracerProvider
	meters metric.MeterProvider
}

// WithTracerProvider sends the spans to a provider. The default is OpenTelemetry's global one.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(p *providers) { p.traces = provider }
}

// WithMeterProvider sends the metrics to a provider. The default is OpenTelemetry's global one.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(p *providers) { p.meters = provider }
}

// A Tracer is a [job.Tracer], and so also an [etl.Tracer]. One serves any number of jobs and pipelines at once.
type Tracer struct {
	spans trace.Tracer
	meter metric.Meter

	executions       metric.Int64Counter
	files            metric.Int64Counter
	rows             metric.Int64Counter
	executionSeconds metric.Float64Histogram
	loadSeconds      metric.Float64Histogram
}

// New returns a Tracer. An instrument that its provider refuses is reported to OpenTelemetry's error handler.
func New(options ...Option) *Tracer {
	p := providers{traces: otel.GetTracerProvider(), meters: otel.GetMeterProvider()}
	for _, option := range options {
		option(&p)
	}
	t := &Tracer{spans: p.traces.Tracer(scope), meter: p.meters.Meter(scope)}
	t.executions = t.counter("flatfeed.executions", "{execution}", "Executions that have ended, by status.")
	t.files = t.counter("flatfeed.files", "{file}", "Files that executions have dealt with or missed, by status.")
	t.rows = t.counter("flatfeed.rows", "{row}", "Rows of the loads that committed, by outcome.")
	t.executionSeconds = t.histogram("flatfeed.execution.duration", "How long executions took.")
	t.loadSeconds = t.histogram("flatfeed.load.duration", "How long loads took.")
	return t
}

func (t *Tracer) counter(name, unit, description string) metric.Int64Counter {
	counter, err := t.meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
	if err != nil {
		otel.Handle(err)
	}
	return counter
}

func (t *Tracer) histogram(name, description string) metric.Float64Histogram {
	// A push takes milliseconds, and a large file may take an hour.
	buckets := metric.WithExplicitBucketBoundaries(0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600)
	histogram, err := t.meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), buckets)
	if err != nil {
		otel.Handle(err)
	}
	return histogram
}
