// Package metrics serves the instruments of package telemetry to Prometheus.
// It is for a host that has no OpenTelemetry pipeline of its own.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/etl/telemetry"
)

// An Exporter answers Prometheus's scrapes. It has a registry of its own, and starts no goroutine.
type Exporter struct {
	tracer  *telemetry.Tracer
	handler http.Handler
}

// New returns an Exporter with the status of each of the runner's jobs. For a job's
// counters and durations too, set [Exporter.Tracer] as its Tracer.
func New(runner *schedule.Runner) (*Exporter, error) {
	registry := prometheus.NewRegistry()
	reader, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutTargetInfo(), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	// Past a limit, the series of further jobs would be merged into one.
	provider := metric.NewMeterProvider(metric.WithReader(reader), metric.WithCardinalityLimit(0))
	tracer := telemetry.New(telemetry.WithMeterProvider(provider))
	if _, err := tracer.ObserveJobs(runner); err != nil {
		return nil, err
	}
	return &Exporter{tracer, promhttp.HandlerFor(registry, promhttp.HandlerOpts{})}, nil
}

// Tracer returns the tracer whose metrics the Exporter serves.
func (e *Exporter) Tracer() *telemetry.Tracer { return e.tracer }

// ServeHTTP writes the metrics. It checks no credentials: httpapi does that for its Config.Metrics.
func (e *Exporter) ServeHTTP(w http.ResponseWriter, r *http.Request) { e.handler.ServeHTTP(w, r) }
