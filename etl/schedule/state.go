package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

// readState decodes the JSON that the job's destination keeps under a key. It leaves v alone if there is none.
func readState(ctx context.Context, j *job.Job, key string, v any) error {
	// Opening a database file that is not there would make it.
	if file, ok := etl.As[interface{ LocalFile() string }](j.Destination); ok {
		if _, err := os.Stat(file.LocalFile()); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return withState(ctx, j, func(s etl.StateKeeper) error {
		stored, err := s.State(ctx, key)
		if err != nil || stored == "" {
			return err
		}
		return json.Unmarshal([]byte(stored), v)
	})
}

// writeState stores v as JSON under a key, in the job's destination.
func writeState(ctx context.Context, j *job.Job, key string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return withState(ctx, j, func(s etl.StateKeeper) error { return s.SetState(ctx, key, string(text)) })
}

// withState does nothing for a destination that keeps no state. The runner then relies on its own memory.
func withState(ctx context.Context, j *job.Job, use func(etl.StateKeeper) error) error {
	conn, err := j.Destination.Open(ctx, j.Name, etl.Shared)
	if err == nil {
		defer conn.Close()
		if keeper, ok := etl.As[etl.StateKeeper](conn); ok {
			err = use(keeper)
		}
	}
	if err != nil {
		return fmt.Errorf("the job's state in its destination: %w", err)
	}
	return nil
}
