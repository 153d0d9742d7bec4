package schedule

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// attemptsKey is the key in the job's state of the attempts that loaded nothing.
const attemptsKey = "schedule.tried.v1"

// A watcher runs a job when its files have arrived: all of them under a trigger, and otherwise only catch-up files.
type watcher struct {
	job       *job.Job
	plan      Plan
	catchesUp bool
	stopped   func() bool

	poller      poller
	pending     pendingFiles
	nextCatchUp time.Time
}

func newWatcher(j *job.Job, plan Plan, catchesUp bool, stopped func() bool) *watcher {
	return &watcher{
		job:       j,
		plan:      plan,
		catchesUp: catchesUp,
		stopped:   stopped,
		poller:    poller{job: j, seed: maphash.MakeSeed()},
		pending:   pendingFiles{attempts: map[string]attempt{}},
	}
}

// poll lists the location, runs the deliveries that have settled, and returns when to poll again.
func (w *watcher) poll(ctx context.Context) (time.Time, error) {
	began := time.Now()
	catchUpDue := w.catchesUp && !began.Before(w.nextCatchUp)
	if w.plan.Trigger == nil && !catchUpDue {
		return w.nextCatchUp, nil
	}
	deliveries, err := w.poller.look(ctx)
	if err != nil {
		return time.Time{}, err
	}
	w.pending.update(deliveries, time.Now())
	next, err := w.runAll(ctx, w.due(deliveries, catchUpDue))
	if err != nil {
		return next, err
	}

	if catchUpDue && next.IsZero() {
		w.nextCatchUp = began.Add(w.plan.catchUpEvery())
	}
	if w.nextCatchUp.After(began) {
		next = earliest(next, w.nextCatchUp)
	}
	if w.plan.Trigger != nil {
		next = earliest(next, time.Now().Add(w.plan.poll()))
	}
	return next, nil
}

// due returns the deliveries that this poll is to run.
func (w *watcher) due(deliveries []job.Delivery, catchUpDue bool) []job.Delivery {
	if w.plan.Trigger == nil {
		return slices.DeleteFunc(deliveries, func(d job.Delivery) bool { return !d.CatchUp })
	}
	if catchUpDue {
		return deliveries
	}
	// Catch-up files that come before a plain one go with it, or they would put old data over new.
	for i, d := range slices.Backward(deliveries) {
		if !d.CatchUp && w.pending.anyNew(d.Files) {
			return deliveries[:i+1]
		}
	}
	return nil
}

// runAll runs deliveries in order. It stops at one that has not settled, which
// a later date must not overtake, and returns when to poll again for it.
func (w *watcher) runAll(ctx context.Context, deliveries []job.Delivery) (time.Time, error) {
	for _, d := range deliveries {
		next, err := w.run(ctx, d)
		if errors.Is(err, job.ErrInactive) {
			return next, nil
		}
		if err != nil || !next.IsZero() {
			return next, err
		}
	}
	return time.Time{}, nil
}

// run loads those of one date's files that are ready, and returns when to poll again for the others.
func (w *watcher) run(ctx context.Context, d job.Delivery) (time.Time, error) {
	if !w.pending.anyNew(d.Files) {
		return time.Time{}, nil
	}
	files, next := w.pending.settled(d.Files, w.plan.settle())
	if len(files) < d.Needed || !w.pending.anyNew(files) || w.stopped() {
		return earliest(next, time.Now().Add(w.plan.poll())), nil
	}
	var stored map[string]attempt
	if err := readState(ctx, w.job, attemptsKey, &stored); err != nil {
		return next, err
	}
	w.pending.merge(stored)
	if !w.pending.anyNew(files) {
		return next, nil
	}

	files = w.pending.withoutFailed(files)
	record, err := w.job.Run(ctx, job.Options{Date: d.Date, Only: files, CatchUp: d.CatchUp, Quiet: true, NoWait: true})
	if err != nil && (record.ID == "" || ctx.Err() != nil) {
		return next, err
	}
	var unstored error
	anyNotLoaded := w.pending.addAttempts(files, record, w.job.After != job.After{})
	if anyNotLoaded {
		unstored = writeState(context.WithoutCancel(ctx), w.job, attemptsKey, w.pending.notLoaded())
	}
	if worthRetrying(record) {
		return next, fmt.Errorf("%w: %s", errRecorded, record.Error)
	}
	return next, unstored
}
