package job

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

// finishLoads ends a run or a push. It keeps the variables that reject files will need, and removes what is past its time.
// The loads stand whatever becomes of that. Found is nil if the location has not been listed.
func (x *execution) finishLoads(ctx context.Context, found listing.Uses) {
	if x.rejects.Wrote() {
		err := keepVars(context.WithoutCancel(ctx), x.conn, x.job.Vars)
		x.recorder.warn(ctx, "keeping the variables of the reject files failed", err)
	}
	keep := x.job.KeepHistory
	if keep > 0 && !x.options.DryRun && ctx.Err() == nil && isDue(ctx, x.conn, x.prunedHistoryKey(found), min(keep, time.Hour)) {
		x.recorder.warn(ctx, "removing old records failed", x.pruneHistory(ctx, time.Now().Add(-keep), found))
	}
}

// keepVars stores the variables of a run that wrote reject files, if it had any.
func keepVars(ctx context.Context, conn etl.Conn, vars map[string]string) error {
	if len(vars) == 0 {
		return nil
	}
	return writeState(ctx, conn, ledger.Key(varsKind, rejects.VarsID(vars)), asJSON(vars))
}

// prunedHistoryKey gives runs their own turn, since a push cannot prune the entries of files.
func (x *execution) prunedHistoryKey(found listing.Uses) string {
	return ledger.Key(prunedHistoryKind, spec.SharedScope(x.feeds), strconv.FormatBool(found != nil))
}

// pruneHistory removes the records and the idempotency keys from before a time, and the entries of files that can no longer load.
func (x *execution) pruneHistory(ctx context.Context, before time.Time, found listing.Uses) error {
	firstKept := firstIDAt(before)
	if pruner, ok := etl.As[etl.HistoryPruner](x.conn); ok {
		if _, err := lastLoaded(ctx, x.conn, true); err != nil {
			return err
		}
		if err := pruner.PruneExecutions(ctx, firstKept); err != nil {
			return err
		}
	}
	isOldPush := func(stored etl.LedgerEntry) bool {
		var entry pushEntry
		return json.Unmarshal([]byte(stored.Value), &entry) == nil && entry.Record.ID < firstKept
	}
	for _, load := range spec.Loads(x.feeds) {
		err := x.ledger.Prune(ctx, ledger.Subject{Load: load, Day: x.today}, pushKind, isOldPush, func() error { return nil })
		if err == nil && found != nil {
			err = x.ledger.PruneFiles(ctx, load, x.today, found, firstKept)
		}
		if err != nil {
			return err
		}
	}
	if found == nil {
		return nil
	}
	return x.ledger.PruneMoved(ctx, x.feeds, pattern.Earlier(x.today, pattern.DayOf(before.In(x.job.zone()))), firstKept)
}

// firstIDAt returns an ID that is not greater than that of any execution from a time on. An ID starts with the milliseconds since 1970.
func firstIDAt(t time.Time) string {
	milliseconds := max(t.UnixMilli(), 0)
	return fmt.Sprintf("%08x-%04x-0000-0000-000000000000", milliseconds>>16, milliseconds&0xffff)
}
