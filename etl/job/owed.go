package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
)

// A Notification is a final record of which one of the job's [Job.Recipients] has yet to be told.
type Notification struct {
	Recipient string `json:"recipient"`
	// Record is as the history has it.
	Record Record `json:"record"`
}

func (n Notification) key() string { return ledger.Key(owedKind, n.Record.ID, n.Recipient) }

// Owed returns the notifications that have not been delivered, oldest first. If a process was killed
// during an execution, and the job has Recipients, that execution first gets its record, which is [Failed].
// There are none unless the destination is an [etl.StateLister].
func (j Job) Owed(ctx context.Context) ([]Notification, error) {
	running, err := j.Unfinished(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range running {
		if j.Recipients == nil {
			break
		}
		if err := j.finishIfKilled(ctx, record.Scope); err != nil && !errors.Is(err, ErrBusy) {
			return nil, err
		}
	}
	return listState[Notification](ctx, &j, owedKind)
}

// Delivered takes a notification off the list of those that are owed. Of its record, only the ID is needed.
func (j Job) Delivered(ctx context.Context, n Notification) error {
	_, err := withConnIfMade(ctx, &j, func(conn etl.Conn) (any, error) { return nil, writeState(ctx, conn, n.key(), "") })
	return err
}

// listState returns the values of the state's keys of one kind, in the order of the keys.
func listState[T any](ctx context.Context, j *Job, kind string) ([]T, error) {
	return withConnIfMade(ctx, j, func(conn etl.Conn) ([]T, error) {
		lister, ok := etl.As[etl.StateLister](conn)
		if !ok {
			return nil, nil
		}
		stored, err := lister.ListState(ctx, kind)
		var values []T
		for _, key := range slices.Sorted(maps.Keys(stored)) {
			var value T
			if err := json.Unmarshal([]byte(stored[key]), &value); err != nil {
				return nil, fmt.Errorf("reading the job's state under %s: %w", key, err)
			}
			values = append(values, value)
		}
		return values, err
	})
}

// storeRecord adds a record to the history, after the notifications that are owed for it.
func (j *Job) storeRecord(ctx context.Context, conn etl.Conn, record Record) error {
	record = record.shortened()
	if _, lists := etl.As[etl.StateLister](conn); lists && j.Recipients != nil {
		for _, recipient := range j.Recipients(record) {
			n := Notification{recipient, record}
			if err := writeState(ctx, conn, n.key(), asJSON(n)); err != nil {
				return err
			}
		}
	}
	if history, ok := etl.As[etl.History](conn); ok {
		return history.AddExecution(ctx, etl.Execution{ID: record.ID, Record: asJSON(record)})
	}
	return nil
}

// isStored reports whether the history is known to have a record.
func isStored(ctx context.Context, conn etl.Conn, id string) bool {
	history, ok := etl.As[etl.History](conn)
	if !ok {
		return false
	}
	_, err := readExecution(ctx, history, id)
	return err == nil
}
