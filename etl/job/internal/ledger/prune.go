package ledger

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// forgottenKey is a key of the job's state. Its value is [Entries.Forgotten].
func (s Subject) forgottenKey(job string) string {
	return s.seriesKey("forgotten", job, s.Load.Feed.Pattern(), s.Load.Table.String())
}

// Prune removes a load's entries of one kind for which old returns true. It does nothing unless the destination can.
func (l *Ledger) Prune(ctx context.Context, s Subject, kind string, old func(etl.LedgerEntry) bool, beforeRemoving func() error) error {
	const atOnce = 1000
	for after := ""; l.pruner != nil; {
		entries, err := l.pruner.ScanLedger(ctx, s.table(), Key(kind, l.job, ""), after, atOnce)
		if err != nil || len(entries) == 0 {
			return err
		}
		after = entries[len(entries)-1].Key
		var keys []string
		for _, entry := range entries {
			if old(entry) {
				keys = append(keys, entry.Key)
			}
		}
		if len(keys) == 0 {
			continue
		}
		if err := beforeRemoving(); err != nil {
			return err
		}
		if err := l.pruner.RemoveLedger(ctx, s.table(), keys); err != nil {
			return err
		}
	}
	return nil
}

// fileName finds the path in the key of a file's entry.
var fileName = regexp.MustCompile(`(?s)^file\|(?:[^|\\]|\\.)*\|((?:[^|\\]|\\.)*)\|`)

var unescapeKey = strings.NewReplacer(`\|`, `|`, `\\`, `\`)

// PruneFiles removes the entries of a load's files that no run would load if they came again: plain files of a date
// before the load's last, which the location no longer has, and which an execution before the one given loaded.
// It first notes that date, so that a file which comes again and is asked for by its date is not taken for new.
func (l *Ledger) PruneFiles(ctx context.Context, load *spec.Load, today time.Time, found listing.Uses, execution string) error {
	series := Subject{Load: load, Day: today}
	var loaded LoadEntry
	l.Read(ctx, series.table(), series.loadKey(l.job), &loaded)
	if err := l.Err(); err != nil || loaded.Last == "" || l.state == nil {
		return err
	}
	isOld := func(stored etl.LedgerEntry) bool {
		var entry FileEntry
		parts := fileName.FindStringSubmatch(stored.Key)
		if parts == nil || json.Unmarshal([]byte(stored.Value), &entry) != nil || entry.Date >= loaded.Last || entry.Execution >= execution {
			return false
		}
		s := Subject{load, unescapeKey.Replace(parts[1]), pattern.ParseDay(entry.Date)}
		file := listing.NewMatcher(load.Feed, s.Day, s.Day).Match(source.FileInfo{Name: s.Name})
		return file != nil && !file.CatchUp() && found[s.Name] == 0 && s.fileKey(l.job) == stored.Key
	}
	return l.Prune(ctx, series, "file", isOld, func() error { return l.state.SetState(ctx, series.forgottenKey(l.job), loaded.Last) })
}
