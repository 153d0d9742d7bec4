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
	if j.isUnmade() {
		return []Record{}, j.checkIdentity()
	}
	return withConn(ctx, &j, func(h etl.History) ([]Record, error) { return readHistory(ctx, h, before, limit) })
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
	if uuid.Validate(id) != nil || j.isUnmade() {
		return Record{}, errNoExecution
	}
	return withConn(ctx, &j, func(h etl.History) (Record, error) { return readExecution(ctx, h, id) })
}

var errNoExecution = fmt.Errorf("the execution is %w", ErrNotFound)

func readExecution(ctx context.Context, h etl.History, id string) (Record, error) {
	// All IDs have one length, so none lies between id and this.
	records, err := readHistory(ctx, h, id+"0", 1)
	if len(records) == 0 || records[0].ID != id {
		return Record{}, cmp.Or(err, errNoExecution)
	}
	return records[0], nil
}

// LastLoaded returns the newest record in which a load committed, even if the history
// no longer has it. It is [ErrNotFound] if there is none.
func (j Job) LastLoaded(ctx context.Context) (Record, error) {
	record, err := withConnIfMade(ctx, &j, func(conn etl.Conn) (Record, error) { return lastLoaded(ctx, conn, false) })
	if err == nil && record.ID == "" {
		err = errNoExecution
	}
	return record, err
}

// A loadedNote is the last answer of [lastLoaded], so that it need read only the records that are newer.
type loadedNote struct {
	// Record is the newest that had loaded when the one with the ID Through was the newest of all.
	Record  Record `json:"record"`
	Through string `json:"through"`
}

// lastLoaded returns a record with no ID if none has loaded. It notes its answer if that was slow to find, or if told to.
func lastLoaded(ctx context.Context, conn etl.Conn, note bool) (Record, error) {
	const pageSize = 20
	history, ok := etl.As[etl.History](conn)
	var known loadedNote
	if err := readJSON(ctx, conn, loadedKey, &known); err != nil || !ok {
		return Record{}, err
	}
	found := known
	for before := ""; ; note = true {
		page, err := readHistory(ctx, history, before, pageSize)
		if err != nil {
			return Record{}, err
		}
		page = slices.DeleteFunc(page, func(r Record) bool { return r.ID <= known.Through })
		if len(page) > 0 {
			found.Through = max(found.Through, page[0].ID)
			before = page[len(page)-1].ID
		}
		i := slices.IndexFunc(page, Record.hasLoaded)
		if i >= 0 {
			found.Record = page[i]
		}
		if i >= 0 || len(page) < pageSize {
			break
		}
	}
	if note && found.Through != known.Through {
		return found.Record, writeState(ctx, conn, loadedKey, asJSON(found))
	}
	return found.Record, nil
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
