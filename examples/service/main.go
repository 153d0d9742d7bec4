// Service embeds a trigger, the HTTP API and a sink of its own. Orders that are
// dropped in the folder inbox, or pushed to the API, reach a function as structs.
//
//	FLATFEED_TOKEN=secret go run ./examples/service
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/httpapi"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
)

type order struct {
	ID    int64
	Email string
}

// A shop takes the rows itself, and leaves the job's lock, history and state to
// a database. It keeps no ledger, so after a crash an order may come twice.
type shop struct {
	database etl.Destination
	orders   etl.Sink
}

type conn struct {
	etl.Conn
	etl.History
	etl.StateKeeper
	orders etl.Sink
}

func (s shop) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	c, err := s.database.Open(ctx, job, access)
	if err != nil {
		return nil, err
	}
	return conn{c, c.(etl.History), c.(etl.StateKeeper), s.orders}, nil
}

func (c conn) Table(string) etl.Sink { return c.orders }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:8080")
	if err == nil {
		err = run(ctx, listener, func(_ context.Context, o order) error { _, err := fmt.Println(o); return err })
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, listener net.Listener, take func(context.Context, order) error) error {
	runner := &schedule.Runner{Logger: slog.Default()}
	err := runner.Set(schedule.Task{
		Plan: schedule.Plan{Trigger: &schedule.Trigger{Poll: time.Second, Settle: time.Second}},
		Job: job.Job{
			Name: "shop", Location: source.Dir("inbox"), After: job.Rename(),
			Destination: shop{sqlite.File("shop.db"), sink.Each(take)},
			Files:       []job.File{{Regex: `orders.*\.csv`, Loads: []job.Load{{Table: "orders", Mode: etl.Append}}}},
		},
	})
	if err != nil {
		return err
	}
	api, err := httpapi.New(httpapi.Config{Runner: runner, Authorize: httpapi.Bearer(os.Getenv("FLATFEED_TOKEN"))})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runner.Run(ctx) })
	group.Go(func() error { return httpapi.Serve(ctx, listener, api) })
	return group.Wait()
}
