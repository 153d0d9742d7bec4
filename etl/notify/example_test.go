package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/notify"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func Example() {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct {
			Type string
			Data job.Record
		}
		if json.NewDecoder(r.Body).Decode(&event) == nil {
			fmt.Println(event.Type, event.Data.Status)
		}
	}))
	defer receiver.Close()

	var inbox source.MemoryDir
	inbox.Set("people.csv", "id,name\n1,Ada\n", time.Now())
	people := job.Job{
		Name: "people", Location: &inbox, Destination: &sink.MemoryDestination{},
		Files: []job.File{{Name: "people.csv", Loads: []job.Load{{Table: "people", Mode: etl.Append}}}},
	}

	var sender notify.Sender
	_, err := sender.Attach(&people, notify.Settings{
		Webhooks: []notify.Webhook{{URL: receiver.URL, Secret: "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := people.Run(context.Background(), job.Options{}); err != nil {
		log.Print(err)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	if err := sender.Close(ctx); err != nil {
		log.Print(err)
	}
	// Output:
	// execution.started RUNNING
	// execution.finished SUCCESS
}
