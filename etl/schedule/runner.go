package schedule

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

var (
	// ErrUnknownJob is the error of a name that a [Runner] has no job for.
	ErrUnknownJob = errors.New("there is no such job")
	// ErrStopped is the error of a [Runner] that is shutting down.
	ErrStopped = errors.New("the runner is shutting down")
)

// A Runner holds jobs by name, and runs each on a goroutine of its own, so that
// none holds up another. Between runs it keeps no connection open.
//
// The zero value is ready to use. Set its fields first; its methods may then be
// called from several goroutines.
type Runner struct {
	// Logger is told of the failures that leave no record, and is the logger of each
	// job that has none. By default nothing is logged.
	Logger *slog.Logger
	// OnRecord is called with the final record of each execution of every job,
	// pushed rows included, from several goroutines. The execution waits for it.
	OnRecord func(job.Record)
	// Grace is how long running executions get to finish at shutdown, before they
	// are rolled back. The default is 10 seconds.
	Grace time.Duration

	busy   sync.WaitGroup
	queues queues

	mu      sync.Mutex
	workers map[string]*worker
	running bool
	// stopping is closed as shutdown begins, and work ends when the grace is over.
	stopping chan struct{}
	work     context.Context
	abort    context.CancelFunc
}

// lock takes the mutex, and sets up a zero Runner.
func (r *Runner) lock() {
	r.mu.Lock()
	if r.workers == nil {
		r.workers = map[string]*worker{}
		r.stopping = make(chan struct{})
		r.work, r.abort = context.WithCancel(context.Background())
	}
}

// Set adds a task, in place of any other whose job has that name. An execution
// of the old one goes on to its end. The error is that of [Task.Check].
func (r *Runner) Set(task Task) error {
	if err := task.Check(); err != nil {
		return fmt.Errorf("job %q: %w", task.Job.Name, err)
	}
	r.lock()
	defer r.mu.Unlock()
	r.remove(task.Job.Name)
	w := newWorker(task, r)
	r.workers[task.Job.Name] = w
	if r.running {
		r.busy.Go(func() { w.loop(r.work) })
	}
	return nil
}

// Remove takes a job away, if it is there. An execution of it goes on to its
// end, and its tables, ledger and history stay.
func (r *Runner) Remove(name string) {
	r.lock()
	defer r.mu.Unlock()
	r.remove(name)
}

func (r *Runner) remove(name string) {
	if w := r.workers[name]; w != nil {
		close(w.removed)
		delete(r.workers, name)
	}
}

// Names returns the names of the jobs, sorted.
func (r *Runner) Names() []string {
	r.lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.workers))
}

// Task returns the task of this name as it was set, or [ErrUnknownJob].
func (r *Runner) Task(name string) (Task, error) {
	r.lock()
	defer r.mu.Unlock()
	if w := r.workers[name]; w != nil {
		return w.task, nil
	}
	return Task{}, ErrUnknownJob
}

// Run follows the plans until ctx ends. It then starts nothing more, and returns
// when every execution has finished or, after [Runner.Grace], been rolled back.
// A job's failure is in its record and never stops the Runner, which runs only once.
func (r *Runner) Run(ctx context.Context) error {
	r.lock()
	if r.running || closed(r.stopping) {
		r.mu.Unlock()
		return errors.New("the runner has been started before")
	}
	r.running = true
	for _, w := range r.workers {
		r.busy.Go(func() { w.loop(r.work) })
	}
	r.mu.Unlock()

	<-ctx.Done()
	r.lock()
	r.running = false
	close(r.stopping)
	r.mu.Unlock()

	defer r.abort()
	defer time.AfterFunc(cmp.Or(r.Grace, 10*time.Second), r.abort).Stop()
	r.busy.Wait()
	return nil
}

// with calls use on a job, as work that shutdown waits for and can cancel.
func (r *Runner) with(ctx context.Context, name string, use func(context.Context, *worker) error) (err error) {
	r.lock()
	w := r.workers[name]
	switch {
	case w == nil:
		err = ErrUnknownJob
	case closed(r.stopping):
		err = ErrStopped
	default:
		r.busy.Add(1)
	}
	r.mu.Unlock()
	if err != nil {
		return err
	}
	defer r.busy.Done()
	defer recoverAs(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.work, cancel)()
	return use(ctx, w)
}

// Step does whatever is due for one job, and returns. It is for a host that has
// its own clock or queue in place of [Runner.Run], and it does no harm to call
// it too often, or in several processes. A job that is running is left alone.
func (r *Runner) Step(ctx context.Context, name string) error {
	return r.with(ctx, name, func(ctx context.Context, w *worker) error {
		_, err := w.step(ctx)
		return err
	})
}

// Execute runs a job now, as [job.Job.Run] does. Started, if not nil, is called
// with the record once the execution has begun.
func (r *Runner) Execute(ctx context.Context, name string, options job.Options, started func(job.Record)) (record job.Record, err error) {
	err = r.with(ctx, name, func(ctx context.Context, w *worker) error {
		j := *w.job
		j.Observe = func(ctx context.Context, record job.Record) {
			if started != nil && record.Status == job.Running {
				started(record)
			}
			w.job.Observe(ctx, record)
		}
		run := func() (err error) {
			record, err = j.Run(ctx, options)
			return err
		}
		if options.NoWait && !options.DryRun {
			return run()
		}
		return r.queues.do(ctx, queueKey{job: name}, 1, run)
	})
	return record, err
}

// Push loads rows into a job's table, as [job.Job.Push] does. Pushes to one table
// wait their turn here, so that at most four of them hold a connection.
func (r *Runner) Push(ctx context.Context, name, table string, rows []byte, key string) (job.Record, error) {
	return r.PushFrom(ctx, name, table, io.NewSectionReader(bytes.NewReader(rows), 0, int64(len(rows))), key)
}

// PushFrom is [Runner.Push] for rows that are not in memory, such as those in a temporary file.
func (r *Runner) PushFrom(ctx context.Context, name, table string, rows *io.SectionReader, key string) (record job.Record, err error) {
	err = r.with(ctx, name, func(ctx context.Context, w *worker) error {
		return r.queues.do(ctx, queueKey{name, table}, pushesAtOnce, func() (err error) {
			record, err = w.job.PushFrom(ctx, table, rows, key)
			return err
		})
	})
	return record, err
}

// SetActive activates or deactivates a job, for every process and across
// restarts. The scheduled times and deadlines that passed while it was inactive are not made up.
func (r *Runner) SetActive(ctx context.Context, name string, active bool) error {
	return r.with(ctx, name, func(ctx context.Context, w *worker) error {
		was, err := w.job.Active(ctx)
		if err != nil {
			return err
		}
		for _, t := range []*timer{w.schedule, w.deadline} {
			if t == nil || !active || was {
				continue
			}
			if err := t.countFrom(ctx, time.Now()); err != nil {
				return err
			}
		}
		return w.job.SetActive(ctx, active)
	})
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// recoverAs turns a panic in one job's own location, destination or observer into
// an error, so that the other jobs go on.
func recoverAs(err *error) {
	if recovered := recover(); recovered != nil {
		*err = fmt.Errorf("panic: %v", recovered)
	}
}
