package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

// A mover does the job's [After] to the files of one execution.
type mover struct {
	job      *Job
	ledger   *ledger.Ledger
	recorder *recorder
	// noted is the last task to be noted as moved, so that many matches of one feed and date need one note.
	noted *plan.Task
	// uses no longer counts, for a marker, the files that have been moved.
	uses listing.Uses
}

// moveAll acts once on each file that the execution has hashed, and that every feed which has it is done with.
func (m *mover) moveAll(ctx context.Context, outcomes []*outcome) {
	if m.job.After.action == keep {
		for _, o := range outcomes {
			if o.done && o.gone {
				m.recorder.warn(ctx, "noting a file that its server removed failed", m.note(ctx, o.task))
			}
		}
		return
	}
	done := make(map[string][]*outcome)
	for _, o := range outcomes {
		if name := o.task.Info.Name; o.done && o.task.HasFile() {
			done[name] = append(done[name], o)
			if len(done[name]) == m.uses[name] && o.hashed {
				movedTo, err := m.move(ctx, done[name])
				m.report(ctx, done[name], movedTo, err)
				delete(done, name)
			}
		}
	}
}

// note records that a date has had a plain file.
func (m *mover) note(ctx context.Context, task *plan.Task) error {
	if task.CatchUp || task.NoEntry != nil || (m.noted != nil && m.noted.Feed == task.Feed && m.noted.Day.Equal(task.Day)) {
		return nil
	}
	err := m.ledger.NoteMoved(ctx, task.Feed, task.Info.Name, task.Day)
	if err == nil {
		m.noted = task
	}
	return err
}

// move acts on one file, given what each of its feeds made of it.
func (m *mover) move(ctx context.Context, outcomes []*outcome) (movedTo string, err error) {
	for _, o := range outcomes {
		if err := m.note(ctx, o.task); err != nil {
			return "", err
		}
	}
	info := outcomes[0].task.Info
	err = fetch.New(m.job.Location, info).Unchanged(ctx)
	gone := errors.Is(err, fs.ErrNotExist)
	if err != nil && !gone {
		return "", err
	}
	// Markers go first. One that stayed behind would vouch for the next file of this name before that was complete.
	for _, o := range outcomes {
		for _, marker := range o.task.Feed.MarkersOf(o.task.Info.Name, o.task.Day) {
			m.uses[marker]--
			if m.uses[marker] > 0 {
				continue
			}
			if _, err := m.act(ctx, marker); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return "", err
			}
		}
	}
	if gone {
		return "", nil
	}
	return m.act(ctx, info.Name)
}

func (m *mover) report(ctx context.Context, outcomes []*outcome, movedTo string, err error) {
	if errors.Is(err, ErrChanged) {
		err = reworded{"it has changed since it was read, and stays for the next run", err}
	}
	for _, o := range outcomes {
		if o.file == nil {
			file := newFileRecord(o.task)
			if o.unmentioned {
				file.skipAll(o.task)
			}
			// A file that has only been counted is listed after all if it could not be moved.
			if err == nil && (!o.unmentioned || !m.recorder.lists(file)) {
				continue
			}
			o.file = file
		}
		o.file.MovedTo = movedTo
		if err != nil {
			m.recorder.announce(ctx)
			o.file.Status = Warning
			o.file.Failure = warning(fmt.Errorf("%s has been loaded, but after (%s) failed: %w", o.file.Name, m.job.After, err))
			o.file.Transient = true
		}
	}
}

// act returns the file's new name, if it has one.
func (m *mover) act(ctx context.Context, name string) (string, error) {
	if m.job.After.action == remove {
		return "", m.job.Location.Remove(ctx, name)
	}
	base := path.Join(spec.CleanFolder(m.job.After.folder), name)
	// A name that is taken gives way to that of the next second.
	const tries = 1000
	now := time.Now().In(m.job.zone())
	to := base
	if m.job.After.action == rename {
		to = listing.Renamed(name, now)
	}
	err := m.job.Location.Rename(ctx, name, to)
	for try := 0; errors.Is(err, fs.ErrExist) && try < tries; try++ {
		to = listing.Renamed(base, now.Add(time.Duration(try)*time.Second))
		err = m.job.Location.Rename(ctx, name, to)
	}
	if err != nil {
		return "", err
	}
	return to, nil
}
