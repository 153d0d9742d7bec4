package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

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
	// noted is the last task's feed and date to be noted as moved, so that many matches need one note.
	noted *plan.Task
}

// moveAll acts once on each file that the execution has hashed, and that every feed which has it is done with.
func (m *mover) moveAll(ctx context.Context, outcomes []*outcome, found listing.Listing) {
	feedsOf := make(map[string]int)
	for _, files := range found {
		for _, file := range files {
			feedsOf[file.Info.Name]++
		}
	}
	done := make(map[string][]*outcome)
	for _, o := range outcomes {
		if name := o.task.Info.Name; o.done && o.content != nil && o.content.Digest() != "" {
			done[name] = append(done[name], o)
			if len(done[name]) == feedsOf[name] {
				movedTo, err := m.move(ctx, done[name])
				m.report(ctx, done[name], movedTo, err)
			}
		}
	}
}

// move acts on one file, given what each of its feeds made of it.
func (m *mover) move(ctx context.Context, outcomes []*outcome) (movedTo string, err error) {
	for _, o := range outcomes {
		task := o.task
		if task.CatchUp || task.NoEntry != nil || (m.noted != nil && m.noted.Feed == task.Feed && m.noted.Day.Equal(task.Day)) {
			continue
		}
		if err := m.ledger.NoteMoved(ctx, task.Feed, task.Info.Name, task.Day); err != nil {
			return "", err
		}
		m.noted = task
	}
	if err := outcomes[0].content.Unchanged(ctx); err != nil {
		return "", err
	}
	return m.act(ctx, outcomes[0].task.Info.Name)
}

func (m *mover) report(ctx context.Context, outcomes []*outcome, movedTo string, err error) {
	if errors.Is(err, ErrChanged) {
		err = reworded{"it has changed since it was read, and stays for the next run", err}
	}
	for _, o := range outcomes {
		if !o.listed {
			o.file.skipAll(o.task)
		}
		o.listed = true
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
