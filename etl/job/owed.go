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
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

// A Notification is a final record of which one of the job's [Job.Recipients] has yet to be told.
type Notification struct {
	Recipient string `json:"recipient"`
	// Record is as the history has it.
	Record Record `json:"record"`
}

func (n Notification) key() string { return ledger.Key(owedKind, n.Record.ID, n.Recipient) }

func runningKey(scope string) string { return ledger.Key(runningKind, scope) }

// Owed returns the notifications that have not been delivered, oldest first. If a process was killed
// during an execution, and the job has Recipients, that execution first gets its record, which is [Failed].
// There are none unless the destination is an [etl.StateLister].
func (j Job) Owed(ctx context.Context) ([]Notification, error) {
	running, err := listState[Record](ctx, &j, runningKind)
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
	_, err := peek(ctx, &j, func(conn etl.Conn) (any, error) { return nil, writeState(ctx, conn, n.key(), "") })
	return err
}

// listState returns the values of the state's keys of one kind, in the order of the keys.
func listState[T any](ctx context.Context, j *Job, kind string) ([]T, error) {
	return peek(ctx, j, func(conn etl.Conn) ([]T, error) {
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

// A lastOutcome commits with a load's rows, so that the record of a killed execution can say what it had loaded.
type lastOutcome struct {
	Execution string     `json:"execution"`
	File      FileRecord `json:"file"`
}

// finishIfKilled is finishKilled for a caller that does not hold the lock.
func (j *Job) finishIfKilled(ctx context.Context, scope string) error {
	conn, err := j.open(ctx, scope, etl.NoWait)
	if err != nil {
		return err
	}
	defer conn.Close()
	feeds, _ := j.feeds() // where they need the variables of a run, the record lists no files
	return j.finishKilled(ctx, conn, feeds, scope)
}

// finishKilled stores the record of an execution that left word that it was running, and no longer holds the lock.
func (j *Job) finishKilled(ctx context.Context, conn etl.Conn, feeds []*spec.Feed, scope string) error {
	var record Record
	if err := readJSON(ctx, conn, runningKey(scope), &record); err != nil || record.ID == "" {
		return err
	}
	if !isStored(ctx, conn, record.ID) {
		entries := j.newLedger(conn)
		for _, load := range spec.Loads(feeds) {
			var last lastOutcome
			entries.LastOutcome(ctx, ledger.Subject{Load: load, Day: pattern.ParseDay(record.Date)}, &last)
			if last.Execution == record.ID {
				record.Files = append(record.Files, last.File)
			}
		}
		record.Failure = warning(errors.New("the process ended before the execution did: the loads that had committed stand, and the last into each table is listed"))
		record.Transient = true
		record.finish()
		if err := entries.Err(); err != nil {
			return err
		}
		if err := j.storeRecord(ctx, conn, record); err != nil {
			return err
		}
	}
	return writeState(ctx, conn, runningKey(scope), "")
}
