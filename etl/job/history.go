package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/flatfeed/flatfeed/etl"
)

// shared calls use with the connection as a T, without the job's lock. It returns
// [errors.ErrUnsupported] if the destination is no T.
func shared[T any](ctx context.Context, j *Job, use func(T) error) error {
	if err := j.checkIdentity(); err != nil {
		return err
	}
	conn, err := j.Destination.Open(ctx, j.Name, etl.Shared)
	if err != nil {
		return err
	}
	defer conn.Close()
	able, ok := conn.(T)
	if !ok {
		return fmt.Errorf("the job's destination does not keep this: %w", errors.ErrUnsupported)
	}
	return use(able)
}

// History returns the job's records, newest first: no more than limit, or all if
// that is 0. Before is empty for the first page, and then the last ID of the page before.
// It is [errors.ErrUnsupported] unless the destination keeps an [etl.History].
func (j Job) History(ctx context.Context, before string, limit int) ([]Record, error) {
	records := []Record{}
	if before != "" && uuid.Validate(before) != nil {
		return nil, fmt.Errorf("the execution to start before is %w", ErrNotFound)
	}
	if limit <= 0 {
		limit = math.MaxInt32
	}
	if err := j.checkIdentity(); err != nil || j.unmade() {
		return records, err
	}
	err := shared(ctx, &j, func(h etl.History) (err error) {
		records, err = readHistory(ctx, h, before, limit)
		return err
	})
	return records, err
}

func readHistory(ctx context.Context, h etl.History, before string, limit int) ([]Record, error) {
	stored, err := h.Executions(ctx, before, limit)
	if err != nil {
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	records := make([]Record, len(stored))
	for i, e := range stored {
		if err := json.Unmarshal([]byte(e.Record), &records[i]); err != nil {
			return nil, fmt.Errorf("reading the record of execution %s: %w", e.ID, err)
		}
	}
	return records, nil
}

// Execution returns the record with this ID, or [ErrNotFound].
func (j Job) Execution(ctx context.Context, id string) (Record, error) {
	var records []Record
	if uuid.Validate(id) == nil && !j.unmade() {
		err := shared(ctx, &j, func(h etl.History) (err error) {
			// All IDs have one length, so none lies between id and this.
			records, err = readHistory(ctx, h, id+"0", 1)
			return err
		})
		if err != nil {
			return Record{}, err
		}
	}
	if len(records) == 0 || records[0].ID != id {
		return Record{}, fmt.Errorf("the execution is %w", ErrNotFound)
	}
	return records[0], nil
}

// OpenRejects opens one of the reject files that a record lists. It returns
// [ErrNotFound] for any other name, and for a file that has since been removed.
func (j Job) OpenRejects(ctx context.Context, record Record, name string) (io.ReadCloser, error) {
	for _, file := range record.Files {
		for _, load := range file.Loads {
			if !slices.Contains(load.RejectFiles, name) {
				continue
			}
			content, err := j.Rejects.location().Open(ctx, name)
			if errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("the reject file is %w: it has been removed", ErrNotFound)
			}
			return content, err
		}
	}
	return nil, fmt.Errorf("the reject file is %w in this execution", ErrNotFound)
}

// The keys of a job's state.
const (
	inactiveKey  = "inactive"
	scheduledKey = "scheduled"
)

func (j *Job) state(ctx context.Context, key string) (value string, err error) {
	err = shared(ctx, j, func(s etl.StateKeeper) (err error) {
		value, err = s.State(ctx, key)
		return err
	})
	if errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return value, err
}

func (j *Job) setState(ctx context.Context, key, value string) error {
	return shared(ctx, j, func(s etl.StateKeeper) error { return s.SetState(ctx, key, value) })
}

// Active reports whether the job may run. It may until it is deactivated.
func (j Job) Active(ctx context.Context) (bool, error) {
	inactive, err := j.state(ctx, inactiveKey)
	return inactive == "" && err == nil, err
}

// SetActive activates or deactivates the job, in its destination, for every
// process. An execution that has started goes on. It is [errors.ErrUnsupported]
// unless the destination is an [etl.StateKeeper].
func (j Job) SetActive(ctx context.Context, active bool) error {
	if active {
		return j.setState(ctx, inactiveKey, "")
	}
	return j.setState(ctx, inactiveKey, "true")
}

// LastScheduled returns the latest scheduled time that has been dealt with, or the zero time.
func (j Job) LastScheduled(ctx context.Context) (time.Time, error) {
	stored, err := j.state(ctx, scheduledKey)
	if stored == "" {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, stored)
}

// SetLastScheduled marks the times up to this one as dealt with, as when a
// schedule first starts. A run with [Options.Scheduled] does so by itself.
func (j Job) SetLastScheduled(ctx context.Context, at time.Time) error {
	return j.setState(ctx, scheduledKey, at.UTC().Format(time.RFC3339Nano))
}
