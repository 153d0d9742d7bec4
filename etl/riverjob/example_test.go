package riverjob_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/riverjob"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/source"
)

// Each machine runs this program, against a database that has River's tables.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	var runner schedule.Runner
	err = runner.Set(schedule.Task{Plan: schedule.Plan{At: "02:00"}, Job: job.Job{
		Name: "orders", Location: source.Dir("/mnt/inbox"), Destination: postgres.Database(pool),
		Files: []job.File{{Name: "orders_$yyyyMMdd.csv", Loads: []job.Load{{Table: "orders", Mode: etl.Append}}}},
	}})
	if err != nil {
		log.Fatal(err)
	}

	config := &river.Config{SoftStopTimeout: 10 * time.Second}
	if err := riverjob.Register(config, &runner, riverjob.Options{}); err != nil {
		log.Fatal(err)
	}
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	if err != nil {
		log.Fatal(err)
	}
	if err := client.Start(ctx); err != nil {
		log.Fatal(err)
	}
	<-client.Stopped()
}
