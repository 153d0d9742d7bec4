package ledger

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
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
	return l.scan(ctx, s.Table(), Key(kind, l.job, ""), func(entries []etl.LedgerEntry) error {
		var keys []string
		for _, entry := range entries {
			if old(entry) {
				keys = append(keys, entry.Key)
			}
		}
		if len(keys) == 0 {
			return nil
		}
		if err := beforeRemoving(); err != nil {
			return err
		}
		return l.pruner.RemoveLedger(ctx, s.Table(), keys)
	})
}

// scan calls use with a table's entries whose keys have a prefix, a page at a time. It does nothing unless the destination can list them.
func (l *Ledger) scan(ctx context.Context, table, prefix string, use func([]etl.LedgerEntry) error) error {
	const atOnce = 1000
	for after := ""; l.pruner != nil; {
		entries, err := l.pruner.ScanLedger(ctx, table, prefix, after, atOnce)
		if err != nil || len(entries) == 0 {
			return err
		}
		after = entries[len(entries)-1].Key
		if err := use(entries); err != nil {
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
	l.Read(ctx, series.Table(), series.loadKey(l.job), &loaded)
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

// PruneMoved removes the notes of files that were moved away for a run date before the one given. It leaves those of the last
// loaded date, and of files that the given execution or a later one loaded, since such a date may yet have to be finished.
func (l *Ledger) PruneMoved(ctx context.Context, feeds []*spec.Feed, before time.Time, execution string) error {
	if l.lister == nil {
		return nil
	}
	if _, last := l.Span(ctx, feeds, before); !last.IsZero() {
		before = pattern.Earlier(before, last)
	}
	prefix := Key(movedKind, "")
	notes, err := l.lister.ListState(ctx, prefix)
	if err != nil {
		return err
	}
	for key, name := range notes {
		date, _, _ := strings.Cut(strings.TrimPrefix(key, prefix), "|")
		day := pattern.ParseDay(date)
		i := slices.IndexFunc(feeds, func(f *spec.Feed) bool { return movedKey(f, day) == key })
		if i < 0 || !day.Before(before) {
			continue
		}
		entry := l.file(ctx, Subject{feeds[i].Loads[0], name, day})
		if l.err != nil || (entry != nil && entry.Date == date && entry.Execution >= execution) {
			continue
		}
		if err := l.state.SetState(ctx, key, ""); err != nil {
			return err
		}
	}
	return l.Err()
}
