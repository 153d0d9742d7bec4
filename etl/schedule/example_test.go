package schedule_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func ExampleRunner() {
	var inbox source.MemoryDir
	inbox.Set("people_20240501.csv", "id,name\n1,Ada\n", time.Now())
	people := job.Job{
		Name: "people", Location: &inbox, Destination: &sink.MemoryDestination{},
		Files: []job.File{{Name: "people_$yyyyMMdd.csv", Loads: []job.Load{{Table: "people", Mode: etl.Append}}}},
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	count := func(r job.Record) {
		fmt.Println(r.Date, r.Status)
		stop()
	}

	runner := &schedule.Runner{OnRecord: count}
	plan := schedule.Plan{Trigger: &schedule.Trigger{Settle: 10 * time.Millisecond}}
	if err := runner.Set(schedule.Task{Job: people, Plan: plan}); err != nil {
		log.Fatal(err)
	}
	if err := runner.Run(ctx); err != nil { // until ctx ends
		log.Fatal(err)
	}
	// Output: 2024-05-01 SUCCESS
}

// In Brussels, 31 March 2024 had no 02:30.
func ExamplePlan_Due() {
	brussels, _ := time.LoadLocation("Europe/Brussels")
	last := time.Date(2024, 3, 29, 2, 30, 0, 0, brussels)
	now := time.Date(2024, 3, 31, 9, 0, 0, 0, brussels)

	due, next, _ := schedule.Plan{At: "02:30"}.Due(brussels, last, now)
	for _, slot := range due {
		fmt.Println("due", slot.At)
	}
	fmt.Println("next", next)
	// Output:
	// due 2024-03-30 02:30:00 +0100 CET
	// due 2024-03-31 03:00:00 +0200 CEST
	// next 2024-04-01 02:30:00 +0200 CEST
}
