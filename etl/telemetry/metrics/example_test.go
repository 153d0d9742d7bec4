package metrics_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/etl/telemetry/metrics"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func Example() {
	var inbox source.MemoryDir
	inbox.Set("people.csv", "id,name\n1,Ada\n", time.Now())
	people := job.Job{
		Name: "people", Location: &inbox, Destination: &sink.MemoryDestination{},
		Files: []job.File{{Name: "people.csv", Loads: []job.Load{{Table: "people", Mode: etl.Append}}}},
	}
	runner := &schedule.Runner{}

	exporter, err := metrics.New(runner)
	if err != nil {
		log.Fatal(err)
	}
	people.Tracer = exporter.Tracer()

	if err := runner.Set(schedule.Task{Job: people}); err != nil {
		log.Fatal(err)
	}
	if _, err := runner.Execute(context.Background(), "people", job.Options{}, nil); err != nil {
		log.Fatal(err)
	}
	scrape := httptest.NewRecorder()
	exporter.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "flatfeed_rows") {
			fmt.Print(line)
		}
	}
	// Output: flatfeed_rows_total{flatfeed_job="people",flatfeed_outcome="created",flatfeed_table="people"} 1
}
