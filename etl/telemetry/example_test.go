package telemetry_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/telemetry"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func Example() {
	spans := tracetest.NewInMemoryExporter()
	provider := trace.NewTracerProvider(trace.WithSyncer(spans))

	pipeline := etl.Pipeline{Source: source.Text("id,name\n1,Ada\n"), Mode: etl.Append, Sink: &sink.Memory{}}
	pipeline.Tracer = telemetry.New(telemetry.WithTracerProvider(provider))
	if _, err := pipeline.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(spans.GetSpans()[0].Name)
	// Output: flatfeed.load
}
