package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// The keys of a job's state. They are a stored format: see docs/stored-formats.md.
const (
	inactiveKey  = "inactive"
	scheduledKey = "scheduled"
	deadlineKey  = "deadline"
	loadedKey    = "loaded"
	// prunedKey has the time at which a push last removed old reject files.
	prunedKey = "pruned"
	// These start keys of several parts.
	prunedHistoryKind = "pruned.history"
	varsKind          = "vars"
	owedKind          = "owed"
	runningKind       = "running"
)

// withConn calls use with the connection as a C, without the job's lock. It returns
// [errors.ErrUnsupported] if the connection is no C.
func withConn[C, T any](ctx context.Context, j *Job, use func(C) (T, error)) (none T, err error) {
	if err := j.checkIdentity(); err != nil {
		return none, err
	}
	conn, err := j.Destination.Open(ctx, j.Name, etl.Shared)
	if err != nil {
		return none, err
	}
	defer conn.Close()
	able, ok := etl.As[C](conn)
	if !ok {
		return none, fmt.Errorf("the job's destination does not keep this: %w", errors.ErrUnsupported)
	}
	return use(able)
}

// withConnIfMade is [withConn] for a question that has no answer before the job's first run. It makes no database.
func withConnIfMade[T any](ctx context.Context, j *Job, use func(etl.Conn) (T, error)) (none T, err error) {
	if j.isUnmade() {
		return none, j.checkIdentity()
	}
	return withConn(ctx, j, use)
}

// readJSON sets value from a key of the state, and leaves it alone if there is none.
func readJSON(ctx context.Context, conn etl.Conn, key string, value any) error {
	stored, err := readState(ctx, conn, key)
	if stored == "" {
		return err
	}
	return json.Unmarshal([]byte(stored), value)
}

// readState returns "" if the destination keeps no state.
func readState(ctx context.Context, conn etl.Conn, key string) (string, error) {
	keeper, ok := etl.As[etl.StateKeeper](conn)
	if !ok {
		return "", nil
	}
	value, err := keeper.State(ctx, key)
	if err != nil {
		return "", &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading the job's state: %w", err)}
	}
	return value, nil
}

// writeState does nothing if the destination keeps no state.
func writeState(ctx context.Context, conn etl.Conn, key, value string) error {
	if keeper, ok := etl.As[etl.StateKeeper](conn); ok {
		return keeper.SetState(ctx, key, value)
	}
	return nil
}

func readTime(ctx context.Context, conn etl.Conn, key string) (time.Time, error) {
	stored, err := readState(ctx, conn, key)
	if stored == "" {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, stored)
}

func writeTime(ctx context.Context, conn etl.Conn, key string, t time.Time) error {
	return writeState(ctx, conn, key, t.UTC().Format(time.RFC3339Nano))
}

// isDue reports whether a chore was last done more than a while ago, and if so notes that it is done now.
func isDue(ctx context.Context, conn etl.Conn, key string, every time.Duration) bool {
	last, err := readTime(ctx, conn, key)
	return err == nil && time.Since(last) >= every && writeTime(ctx, conn, key, now()) == nil
}

func (j *Job) setState(ctx context.Context, key, value string) error {
	_, err := withConn(ctx, j, func(s etl.StateKeeper) (any, error) { return nil, s.SetState(ctx, key, value) })
	return err
}

// Active reports whether the job may run. It may until it is deactivated.
func (j Job) Active(ctx context.Context) (bool, error) {
	inactive, err := withConnIfMade(ctx, &j, func(conn etl.Conn) (string, error) { return readState(ctx, conn, inactiveKey) })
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
	return withConnIfMade(ctx, &j, func(conn etl.Conn) (time.Time, error) { return readTime(ctx, conn, scheduledKey) })
}

// SetLastScheduled marks the times up to this one as dealt with, as when a
// schedule first starts. A run with [Options.Scheduled] does so by itself.
func (j Job) SetLastScheduled(ctx context.Context, at time.Time) error {
	return j.setState(ctx, scheduledKey, at.UTC().Format(time.RFC3339Nano))
}
