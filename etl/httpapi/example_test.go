package httpapi_test

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/httpapi"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink"
)

func Example() {
	runner := &schedule.Runner{}
	err := runner.Set(schedule.Task{Job: job.Job{
		Name: "crm", Destination: &sink.MemoryDestination{},
		Files: []job.File{{Name: "people.csv", Loads: []job.Load{{Table: "people", Mode: etl.Append}}}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	const token = "a long random text"

	api, err := httpapi.New(httpapi.Config{Runner: runner, Authorize: httpapi.Bearer(token)})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/etl/", http.StripPrefix("/etl", api))

	request := httptest.NewRequest(http.MethodPost, "/etl/jobs/crm/tables/people/rows", strings.NewReader(`[{"name": "Ada"}]`))
	request.Header.Set("Authorization", "Bearer "+token)
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, request)

	var record job.Record
	if err := json.NewDecoder(response.Body).Decode(&record); err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Code, record.Status, record.Files[0].Loads[0].Counters())
	// Output: 200 SUCCESS read 1, created 1
}
