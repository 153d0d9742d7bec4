// Package riverjob spreads the jobs of a [schedule.Runner] over several
// machines, through River (https://riverqueue.com) on PostgreSQL.
//
// Every process sets the same tasks, calls [Register], and starts its River client
// in place of [schedule.Runner.Run]. River's leader queues a step whenever a job
// may have work, and whichever worker takes it does what is due. A step carries
// only the job's name. What is due follows from the job's destination, so a step
// that is lost, late or doubled changes nothing.
package riverjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/flatfeed/flatfeed/etl/schedule"
)

// Options tune [Register]. The zero value is the defaults.
type Options struct {
	// Queue is the River queue for the steps. The default is "flatfeed". If the
	// client's settings lack it, it is added with 10 workers.
	Queue string
	// Recheck is the longest time between two steps of a job, and so how soon a
	// run is taken up again after its worker was killed. A trigger's own poll
	// takes its place. The default is one minute.
	Recheck time.Duration
	// Timeout is how long a step may take before it is rolled back. The default is 24 hours.
	Timeout time.Duration
}

// Register adds to a River client's settings the worker and the periodic jobs
// that run the runner's tasks. Call it before [river.NewClient], when all tasks are set.
func Register(config *river.Config, runner *schedule.Runner, options Options) error {
	if options.Recheck < 0 || options.Timeout < 0 {
		return errors.New("the options Recheck and Timeout cannot be negative")
	}
	if config.Workers == nil {
		config.Workers = river.NewWorkers()
	}
	if err := river.AddWorkerSafely(config.Workers, &worker{runner: runner, timeout: cmp.Or(options.Timeout, 24*time.Hour)}); err != nil {
		return err
	}
	queue := cmp.Or(options.Queue, "flatfeed")
	if config.Queues == nil {
		config.Queues = map[string]river.QueueConfig{}
	}
	if _, has := config.Queues[queue]; !has {
		config.Queues[queue] = river.QueueConfig{MaxWorkers: 10}
	}
	if config.LeaderElectionDisabled {
		return nil
	}
	for _, name := range runner.Names() {
		task, err := runner.Task(name)
		if err != nil || task.Next(time.Now()).IsZero() {
			continue
		}
		// A step that fails needs no retry of River's: the next one takes up the same work.
		insert := func() (river.JobArgs, *river.InsertOpts) {
			return step{name}, &river.InsertOpts{Queue: queue, MaxAttempts: 1}
		}
		config.PeriodicJobs = append(config.PeriodicJobs, river.NewPeriodicJob(
			pace{task, cmp.Or(options.Recheck, time.Minute)}, insert, &river.PeriodicJobOpts{RunOnStart: true}))
	}
	return nil
}

// A step is not made unique. River would count one whose worker was killed as
// running until its rescue, and refuse the very steps that make up for it.
type step struct {
	Job string `json:"job"`
}

func (step) Kind() string { return "flatfeed_step" }

// A pace says when to queue a task's next step.
type pace struct {
	task    schedule.Task
	recheck time.Duration
}

// skew keeps a step from reaching a worker whose clock has not quite come to the scheduled time or the deadline.
const skew = time.Second

func (p pace) Next(now time.Time) time.Time {
	next := p.task.Next(now)
	latest := now.Add(p.recheck)
	if trigger := p.task.Plan.Trigger; trigger != nil {
		latest = now.Add(cmp.Or(trigger.Poll, schedule.DefaultPoll))
	}
	if next.IsZero() || !next.Before(latest) {
		return latest
	}
	return next.Add(skew)
}

type worker struct {
	river.WorkerDefaults[step]
	runner  *schedule.Runner
	timeout time.Duration
}

func (w *worker) Timeout(*river.Job[step]) time.Duration { return w.timeout }

func (w *worker) Work(ctx context.Context, queued *river.Job[step]) error {
	if err := w.runner.Step(ctx, queued.Args.Job); err != nil {
		return fmt.Errorf("job %q: %w", queued.Args.Job, err)
	}
	return nil
}
