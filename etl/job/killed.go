package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/reject"
)

// This file makes the record of an execution whose process was killed. Before its first load, an execution
// leaves a note in the job's state, and each load commits its outcome in the ledger. The note goes once the record is stored.

var errKilled = errors.New("the execution was interrupted before it could store its record, as when its process is killed: " +
	"the loads that had committed stand, and the next run takes up the rest")

func runningKey(scope string) string { return ledger.Key(runningKind, scope) }

// A runningNote is the record of an execution as it began, with all that is needed to finish it.
type runningNote struct {
	Record
	// Tables are those whose ledgers it may write to.
	Tables []string          `json:"tables,omitempty"`
	Vars   map[string]string `json:"vars,omitempty"`
}

// expect fills in what a job is about to do.
func (n *runningNote) expect(j *Job, dates []plan.Date) {
	n.Vars = j.Vars
	for _, date := range dates {
		for _, task := range date.Tasks {
			for _, load := range task.Feed.Loads {
				if table := task.Subject(load).Table(); !slices.Contains(n.Tables, table) {
					n.Tables = append(n.Tables, table)
				}
			}
		}
	}
}

func newOutcome(a *attempt, result etl.Result) *ledger.Outcome {
	outcome := &ledger.Outcome{
		Name:         a.task.Info.Name,
		Entry:        a.task.Entry,
		Table:        a.load.TableOn(a.task.Day),
		At:           now(),
		Rows:         result.Counters,
		Invalid:      result.Invalid,
		TableCreated: result.TableCreated,
		NotRemoved:   result.NotRemoved,
	}
	for _, count := range result.RejectCounts {
		outcome.Reasons = append(outcome.Reasons, ledger.Reason{Column: count.Column, Code: string(count.Code), Rows: count.Rows})
	}
	return outcome
}

// recordOf returns the record of a load, as far as the ledger has it.
func recordOf(ctx context.Context, entry ledger.FileEntry) LoadRecord {
	outcome := entry.Outcome
	result := etl.Result{
		Counters:     outcome.Rows,
		Invalid:      outcome.Invalid,
		TableCreated: outcome.TableCreated,
		NotRemoved:   outcome.NotRemoved,
		RejectFiles:  entry.RejectFiles,
	}
	for _, reason := range outcome.Reasons {
		result.RejectCounts = append(result.RejectCounts, reject.Count{Column: reason.Column, Code: reject.Code(reason.Code), Rows: reason.Rows})
	}
	return newLoadRecord(ctx, outcome.Table, entry.Mode, result, nil)
}

// Unfinished returns, as they began, the records of the executions that have started to load and have not stored a record. Each is
// either still running, or was killed since the job's last run. There are none unless the destination is an [etl.StateLister].
func (j Job) Unfinished(ctx context.Context) ([]Record, error) {
	return listState[Record](ctx, &j, runningKind)
}

// finishIfKilled is finishKilled for a caller that does not hold the lock.
func (j *Job) finishIfKilled(ctx context.Context, scope string) error {
	conn, err := open(ctx, j.Destination, j.Name, scope, etl.NoWait)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = j.finishKilled(ctx, conn, scope)
	return err
}

// finishKilled stores the record of an execution that is noted as running, and no longer holds the lock.
// It returns the record's ID, or "" if it has stored none.
func (j *Job) finishKilled(ctx context.Context, conn etl.Conn, scope string) (id string, err error) {
	var note runningNote
	if err := readJSON(ctx, conn, runningKey(scope), &note); err != nil || note.ID == "" {
		return "", err
	}
	if !isStored(ctx, conn, note.ID) {
		if id, err = j.storeKilled(ctx, conn, note); err != nil {
			return "", fmt.Errorf("storing the record of the interrupted execution %s: %w", note.ID, err)
		}
	}
	return id, writeState(ctx, conn, runningKey(scope), "")
}

// storeKilled makes and stores a killed execution's record. It stores none if nothing was loaded or copied, unless the job has recipients.
func (j *Job) storeKilled(ctx context.Context, conn etl.Conn, note runningNote) (id string, err error) {
	entries, err := j.newLedger(conn).LoadedBy(ctx, note.ID, note.Tables)
	// A location that cannot be listed is no reason to hold back the record.
	kept, _ := j.Rejects.location().List(ctx, j.copiesFolder())
	if err != nil || (len(entries) == 0 && len(kept) == 0 && j.Recipients == nil) {
		return "", err
	}
	record := killedRecord(ctx, note.Record, entries)
	if len(kept) > 0 {
		record.Error += "; files that their server removed once they had been read are kept in " + addressOf(j.Rejects.location(), j.copiesFolder())
	}
	if record.Total().Rejected > 0 {
		if err := keepVars(ctx, conn, note.Vars); err != nil {
			return "", err
		}
	}
	return record.ID, j.storeRecord(ctx, conn, record)
}

// killedRecord lists the loads that an execution had committed. It ends with the last of them, since no more is known.
func killedRecord(ctx context.Context, record Record, entries []ledger.FileEntry) Record {
	end := record.StartedAt
	for _, entry := range entries {
		outcome := entry.Outcome
		last := len(record.Files) - 1
		if last < 0 || record.Files[last].Name != outcome.Name || record.Files[last].Entry != outcome.Entry {
			record.Files = append(record.Files, FileRecord{Name: outcome.Name, Entry: outcome.Entry, Date: entry.Date})
		}
		record.Files[len(record.Files)-1].add(recordOf(ctx, entry))
		end = outcome.At
	}
	record.Failure = warning(errKilled)
	record.Stage = etl.Write
	record.Transient = true
	record.finish()
	record.FinishedAt = end
	return record
}
