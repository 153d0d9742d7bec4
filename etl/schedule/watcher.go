package schedule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

// triedKey is the key of a job's [trials] in its state.
const triedKey = "schedule.tried.v1"

// A version is a file as a listing shows it. Time is in nanoseconds since 1970.
type version struct {
	Size int64 `json:"size"`
	Time int64 `json:"time"`
}

func versionOf(file source.FileInfo) version { return version{file.Size, file.ModTime.UnixNano()} }

// A trial is a version of a file that has had its run, and so is no reason for another.
type trial struct {
	version
	// Failed keeps the file out of later runs too.
	Failed bool `json:"failed,omitempty"`
	// Lasting says that the run did not load the file, so that the ledger knows nothing of it.
	Lasting bool `json:"lasting,omitempty"`
}

// trials go by the file's name.
type trials map[string]trial

func (t trials) of(file source.FileInfo) (trial, bool) {
	found, ok := t[file.Name]
	return found, ok && found.version == versionOf(file)
}

// A sighting says since when this process has seen a file unchanged. The file's own
// time is no guide: it comes from another clock, and an upload may set it to anything.
type sighting struct {
	version
	since time.Time
}

// A watcher is what this process knows of the files that wait in a job's location.
type watcher struct {
	lull        lull
	looked      time.Time
	seen        map[string]sighting
	tried       trials
	nextCatchUp time.Time
}

// watch lists the location, runs the deliveries that have settled, and returns when to look again.
func (e *entry) watch(ctx context.Context) (next time.Time, err error) {
	w := &e.watcher
	plan := e.task.Plan
	began := time.Now()
	catchUp := e.task.catchesUp() && !began.Before(w.nextCatchUp)
	if plan.Trigger == nil && !catchUp {
		return w.nextCatchUp, nil
	}
	deliveries, err := e.look(ctx)
	if err != nil {
		return next, err
	}
	w.see(deliveries, time.Now())

	if plan.Trigger == nil {
		deliveries = slices.DeleteFunc(deliveries, func(d job.Delivery) bool { return !d.CatchUp })
	}
	// Catch-up files that come before a plain one go with it, or they would put old data over new.
	for !catchUp && len(deliveries) > 0 {
		if last := deliveries[len(deliveries)-1]; !last.CatchUp && w.untried(last.Files) {
			break
		}
		deliveries = deliveries[:len(deliveries)-1]
	}
	for _, d := range deliveries {
		if next, err = e.deliver(ctx, d); errors.Is(err, job.ErrInactive) {
			break
		} else if err != nil {
			return next, err
		} else if !next.IsZero() {
			break // a later date must not overtake it
		}
	}

	if catchUp && next.IsZero() {
		w.nextCatchUp = began.Add(plan.catchUpEvery())
	}
	if w.nextCatchUp.After(began) {
		next = earliest(next, w.nextCatchUp)
	}
	if plan.Trigger != nil {
		next = earliest(next, time.Now().Add(plan.poll()))
	}
	return next, nil
}

// see notes the files that wait, and forgets those that no longer do.
func (w *watcher) see(deliveries []job.Delivery, now time.Time) {
	seen := map[string]sighting{}
	for _, d := range deliveries {
		for _, file := range d.Files {
			s, ok := w.seen[file.Name]
			if !ok || s.version != versionOf(file) {
				s = sighting{versionOf(file), now}
			}
			seen[file.Name] = s
		}
	}
	w.seen = seen
	w.looked = now
	w.learn(nil)
}

// learn adds trials, and keeps only those of files that still wait.
func (w *watcher) learn(more trials) {
	if w.tried == nil {
		w.tried = trials{}
	}
	for name, t := range more {
		if w.seen[name].version == t.version {
			w.tried[name] = t
		}
	}
	maps.DeleteFunc(w.tried, func(name string, t trial) bool { return w.seen[name].version != t.version })
}

func (w *watcher) untried(files []source.FileInfo) bool {
	return slices.ContainsFunc(files, func(file source.FileInfo) bool {
		_, tried := w.tried.of(file)
		return !tried
	})
}

// settled returns the leading files that have not changed for long enough, and
// when the next one will have: the zero time if there is none.
func (w *watcher) settled(files []source.FileInfo, settle time.Duration) ([]source.FileInfo, time.Time) {
	for i, file := range files {
		if at := w.seen[file.Name].since.Add(settle); at.After(w.looked) {
			return files[:i], at
		}
	}
	return files, time.Time{}
}

// deliver runs one date's files if they are ready, and returns when to look again for those that are not.
func (e *entry) deliver(ctx context.Context, d job.Delivery) (time.Time, error) {
	w := &e.watcher
	if !w.untried(d.Files) {
		return time.Time{}, nil
	}
	files, wait := w.settled(d.Files, e.task.Plan.settle())
	if len(files) < d.Needed || !w.untried(files) || e.ending() {
		return earliest(wait, time.Now().Add(e.task.Plan.poll())), nil
	}
	var stored trials
	if err := e.recall(ctx, triedKey, &stored); err != nil {
		return wait, err
	}
	w.learn(stored)
	if !w.untried(files) {
		return wait, nil
	}
	only := slices.DeleteFunc(slices.Clone(files), func(file source.FileInfo) bool {
		t, tried := w.tried.of(file)
		return tried && t.Failed
	})
	record, err := e.job.Run(ctx, job.Options{Date: d.Date, Only: only, CatchUp: d.CatchUp, Quiet: true, NoWait: true})
	if err != nil && (record.ID == "" || ctx.Err() != nil) {
		return wait, err
	}
	if moves := e.job.After != (job.After{}); w.judge(only, record, moves) {
		err = e.remember(context.WithoutCancel(ctx), triedKey, w.unloaded())
	} else {
		err = nil
	}
	if worthRetrying(record) {
		err = fmt.Errorf("%w: %s", errRecorded, record.Error)
	}
	return wait, err
}

// worthRetrying leaves out a file that loaded and could not be moved: to back off
// for that would hold up the later ones, for ever where the location is read-only.
func worthRetrying(record job.Record) bool {
	return (record.Status == job.Failed && record.Transient) ||
		slices.ContainsFunc(record.Files, func(f job.FileRecord) bool { return f.Status == job.Failed && f.Transient })
}

// judge notes which files have had their run, and reports whether any of them did not load.
func (w *watcher) judge(files []source.FileInfo, record job.Record, moves bool) (lasting bool) {
	failed := map[string]bool{}
	transient := map[string]bool{}
	loaded := map[string]bool{}
	heldBack := map[string]bool{}
	for _, file := range record.Files {
		failed[file.Name] = failed[file.Name] || file.Status == job.Failed
		transient[file.Name] = transient[file.Name] || file.Transient
		loaded[file.Name] = file.Status == job.Success || (file.Status == job.Warning && file.Error == "")
		heldBack[file.Name] = file.Status == job.Warning && len(file.Loads) == 0
	}
	retryable := worthRetrying(record)
	for _, file := range files {
		t := trial{version: versionOf(file), Failed: failed[file.Name] && !transient[file.Name]}
		if moves && !t.Failed && (loaded[file.Name] || (record.Error == "" && record.Status != job.Warning)) {
			// It has been taken away, so a file of that name is a new one, even with the same size and time.
			delete(w.seen, file.Name)
		} else if t.Failed || !retryable {
			t.Lasting = t.Failed || heldBack[file.Name] || (record.Status == job.Failed && !loaded[file.Name])
			w.tried[file.Name] = t
			lasting = lasting || t.Lasting
		}
	}
	return lasting
}

// unloaded returns the trials that other processes need, and this one after a restart. The ledger has the rest.
func (w *watcher) unloaded() trials {
	lasting := maps.Clone(w.tried)
	maps.DeleteFunc(lasting, func(_ string, t trial) bool { return !t.Lasting })
	return lasting
}
