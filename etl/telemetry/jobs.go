package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/metric"
	"golang.org/x/sync/errgroup"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

const (
	// A collection asks so many destinations at once, and waits so long for each and for all.
	// Prometheus gives a scrape 10 seconds by default.
	statusesAtOnce = 8
	statusTimeout  = 3 * time.Second
	collectTimeout = 8 * time.Second
)

// A jobGauge is one number of a job's status.
type jobGauge struct {
	name, unit, description string
	value                   func(schedule.Status) int64
}

var jobGauges = []jobGauge{
	{"flatfeed.job.active", "", "1 unless the job is deactivated.",
		func(s schedule.Status) int64 { return oneIf(s.Active) }},
	{"flatfeed.job.failed", "", "1 if the job's last execution failed.",
		func(s schedule.Status) int64 { return oneIf(s.LastExecution.Status == job.Failed) }},
	{"flatfeed.job.late", "", "1 if a scheduled run is overdue, or a deadline was missed and nothing has loaded since.",
		func(s schedule.Status) int64 { return oneIf(s.Late()) }},
	{"flatfeed.job.last_execution.timestamp", "s", "When the job's last execution ended, or 0.",
		func(s schedule.Status) int64 { return unix(s.LastExecution.FinishedAt) }},
	{"flatfeed.job.last_load.timestamp", "s", "When the last execution that loaded something ended, or 0.",
		func(s schedule.Status) int64 { return unix(s.LastLoad.FinishedAt) }},
	{"flatfeed.job.last_success.timestamp", "s", "When the last execution that loaded something and did not fail ended, or 0.",
		func(s schedule.Status) int64 { return unix(s.LastSuccess) }},
	{"flatfeed.job.next_run.timestamp", "s", "The job's next scheduled time, or 0.",
		func(s schedule.Status) int64 { return unix(s.NextRun) }},
	{"flatfeed.job.next_deadline.timestamp", "s", "The job's next deadline, or 0.",
		func(s schedule.Status) int64 { return unix(s.NextDeadline) }},
	{"flatfeed.notifications.owed", "{notification}", "Notifications that are stored and not yet delivered.",
		func(s schedule.Status) int64 { return int64(s.Owed) }},
}

// ObserveJobs adds gauges for the [schedule.Status] of each of the runner's jobs, until the registration is
// undone. They are read from the destinations at each collection, so they are right after a restart, and in every process.
func (t *Tracer) ObserveJobs(runner *schedule.Runner) (metric.Registration, error) {
	up, err := t.meter.Int64ObservableGauge("flatfeed.job.up",
		metric.WithDescription("1 if the job's status could be read from its destination. With 0, its other gauges are left out."))
	if err != nil {
		return nil, err
	}
	gauges := make([]metric.Int64ObservableGauge, len(jobGauges))
	all := []metric.Observable{up}
	for i, g := range jobGauges {
		gauges[i], err = t.meter.Int64ObservableGauge(g.name, metric.WithUnit(g.unit), metric.WithDescription(g.description))
		if err != nil {
			return nil, err
		}
		all = append(all, gauges[i])
	}
	return t.meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		names := runner.Names()
		for i, status := range readStatuses(ctx, runner, names) {
			name := metric.WithAttributes(jobKey.String(names[i]))
			o.ObserveInt64(up, oneIf(status != nil), name)
			if status == nil {
				continue
			}
			for k, g := range jobGauges {
				o.ObserveInt64(gauges[k], g.value(*status), name)
			}
		}
		return nil
	}, all...)
}

// readStatuses returns a status for each name, or nil where it could not be read.
func readStatuses(ctx context.Context, runner *schedule.Runner, names []string) []*schedule.Status {
	ctx, cancel := context.WithTimeout(ctx, collectTimeout)
	defer cancel()
	statuses := make([]*schedule.Status, len(names))
	var group errgroup.Group
	group.SetLimit(statusesAtOnce)
	for i, name := range names {
		group.Go(func() error {
			statuses[i] = readStatus(ctx, runner, name)
			return nil
		})
	}
	_ = group.Wait()
	return statuses
}

func readStatus(ctx context.Context, runner *schedule.Runner, name string) *schedule.Status {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	task, err := runner.Task(name)
	if err != nil {
		return nil
	}
	status, err := task.Status(ctx, time.Now())
	if err != nil {
		return nil
	}
	return &status
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func unix(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}
