package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/httpapi"
	"github.com/flatfeed/flatfeed/etl/notify"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/etl/telemetry/metrics"
)

type serveCmd struct {
	Jobs    []string `arg:"" name:"job" help:"The definition files."`
	Listen  string   `placeholder:"ADDRESS" help:"Serve the HTTP API there, as in 127.0.0.1:8080, to callers that have the bearer token in FLATFEED_TOKEN."`
	State   string   `placeholder:"FOLDER" help:"Where jobs that are put or deleted through the API are kept (default: .flatfeed-api beside the first job)."`
	LogJSON bool     `name:"log-json" help:"Log as JSON lines."`
}

// notifyGrace is how long notifications get once the last execution has ended.
const notifyGrace = 5 * time.Second

func (c *serveCmd) Run(ctx context.Context, a *app) error {
	token := os.Getenv("FLATFEED_TOKEN")
	if c.Listen != "" && token == "" {
		return wrongCall(errors.New("--listen needs the variable FLATFEED_TOKEN: set it to a long random text, such as `openssl rand -hex 32` prints"))
	}
	log := slog.New(slog.NewTextHandler(a.stderr, nil))
	if c.LogJSON {
		log = slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
	runner := &schedule.Runner{Logger: log}
	exporter, err := metrics.New(runner)
	if err != nil {
		return err
	}
	sender := &notify.Sender{Logger: log}
	taskOf := func(d *definition.Definition) (task schedule.Task, err error) {
		task = schedule.Task{Job: d.Job, Plan: d.Plan}
		task.Job.Tracer = exporter.Tracer()
		task.Resend, err = sender.Attach(&task.Job, d.Notify)
		return task, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyGrace)
		defer cancel()
		_ = sender.Close(ctx) // it has logged what it could not deliver
	}()

	restricted, err := c.setJobs(a, runner, taskOf)
	if err != nil {
		return err
	}
	// Jobs that were put run with no --listen too, so the handler is always made.
	handler, err := httpapi.New(httpapi.Config{
		Runner: runner, Authorize: httpapi.Bearer(token), Metrics: exporter, Logger: log,
		Folder: cmp.Or(c.State, filepath.Join(filepath.Dir(c.Jobs[0]), ".flatfeed-api")),
		Define: func(text []byte) (schedule.Task, error) {
			d, err := definition.Parse(text, restricted)
			if err != nil {
				return schedule.Task{}, err
			}
			return taskOf(d)
		},
	})
	if err != nil {
		return wrongCall(errors.New(err.Error())) // as text, since a definition's mistakes alone would not name the kept file
	}
	return c.serve(ctx, runner, handler, log)
}

// setJobs returns the options for definitions that may name only these jobs' places.
func (c *serveCmd) setJobs(a *app, runner *schedule.Runner, taskOf func(*definition.Definition) (schedule.Task, error)) (restricted definition.Options, err error) {
	var all []*definition.Definition
	for _, path := range c.Jobs {
		d, err := a.definition(path, nil)
		if err != nil {
			return restricted, err
		}
		if _, err := runner.Task(d.Job.Name); err == nil {
			return restricted, wrongCall(fmt.Errorf("%s: another definition is also named %q", path, d.Job.Name))
		}
		task, err := taskOf(d)
		if err == nil {
			err = runner.Set(task)
		}
		if err != nil {
			return restricted, wrongCall(fmt.Errorf("%s: %w", path, err))
		}
		if (schedule.Task{Job: d.Job, Plan: d.Plan}).Next(time.Now()).IsZero() && c.Listen == "" {
			runner.Logger.Warn("the job has no schedule or trigger, and will not run", "job", d.Job.Name)
		}
		all = append(all, d)
	}
	restricted = a.drivers.Options()
	restricted.Restricted = true
	restricted.Registry = definition.RegistryOf(all...)
	return restricted, nil
}

func (c *serveCmd) serve(ctx context.Context, runner *schedule.Runner, handler http.Handler, log *slog.Logger) error {
	group, ctx := errgroup.WithContext(ctx)
	if c.Listen != "" {
		listener, err := net.Listen("tcp", c.Listen)
		if err != nil {
			return err
		}
		log.Info("listening", "address", listener.Addr().String())
		group.Go(func() error { return httpapi.Serve(ctx, listener, handler) })
	}
	log.Info("started", "jobs", len(runner.Names()))
	defer log.Info("stopped")
	group.Go(func() error { return runner.Run(ctx) })
	return group.Wait()
}
