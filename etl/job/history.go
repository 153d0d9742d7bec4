package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/flatfeed/flatfeed/etl"
)

// History returns the job's records, newest first: no more than limit, or all if
// that is 0. Before is empty for the first page, and then the last ID of the page before.
// It is [errors.ErrUnsupported] unless the destination keeps an [etl.History].
func (j Job) History(ctx context.Context, before string, limit int) ([]Record, error) {
	if before != "" && uuid.Validate(before) != nil {
		return nil, fmt.Errorf("the execution to start before is %w", ErrNotFound)
	}
	if limit <= 0 {
		limit = math.MaxInt32
	}
	return j.history(ctx, before, limit)
}

func (j *Job) history(ctx context.Context, before string, limit int) ([]Record, error) {
	if j.isUnmade() {
		return []Record{}, j.checkIdentity()
	}
	return shared(ctx, j, func(h etl.History) ([]Record, error) { return readHistory(ctx, h, before, limit) })
}

func readHistory(ctx context.Context, h etl.History, before string, limit int) ([]Record, error) {
	stored, err := h.Executions(ctx, before, limit)
	if err != nil {
		return nil, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading the history: %w", err)}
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
	notFound := fmt.Errorf("the execution is %w", ErrNotFound)
	if uuid.Validate(id) != nil {
		return Record{}, notFound
	}
	// All IDs have one length, so none lies between id and this.
	records, err := j.history(ctx, id+"0", 1)
	if len(records) == 0 || records[0].ID != id {
		return Record{}, cmp.Or(err, notFound)
	}
	return records[0], nil
}

// OpenRejects opens one of the reject files that a record lists. It returns
// [ErrNotFound] for any other name, and for a file that has since been removed.
func (j Job) OpenRejects(ctx context.Context, record Record, name string) (io.ReadCloser, error) {
	if !slices.ContainsFunc(record.loads(), func(load *LoadRecord) bool { return slices.Contains(load.RejectFiles, name) }) {
		return nil, fmt.Errorf("the reject file is %w in this execution", ErrNotFound)
	}
	content, err := j.Rejects.location().Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the reject file is %w: it has been removed", ErrNotFound)
	}
	return content, err
}
