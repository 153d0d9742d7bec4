// Package ledger reads and writes what a job remembers of its files: the entries in
// the destination's ledger, and the notes in the job's state that go with them.
package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

// A Ledger reads a destination's ledger in few calls, and remembers what it read and wrote.
//
// A read that fails gives no entry, and keeps its error for [Ledger.Err]. Callers
// ask for that before they act on what they have read.
type Ledger struct {
	// AdHoc compares a file with the table's last one, whatever its name.
	AdHoc bool

	job string
	// stored, pruner, state and lister are nil if the destination has none.
	stored etl.Ledger
	pruner etl.LedgerPruner
	state  etl.StateKeeper
	lister etl.StateLister
	err    error

	// cache has the values by table and key, and "" for a key that is known to be absent.
	cache  map[[2]string]string
	wanted map[string][]string
	// decoded has what loadEntries has returned since the last write.
	decoded map[Subject]Entries
	// newest has each load's [LoadEntry.Newest] as it was first read.
	newest map[*spec.Load]time.Time
	// replaced has the run date for which this execution last replaced each table.
	replaced map[string]time.Time
	// forgotten has each load's [Entries.Forgotten].
	forgotten map[*spec.Load]string
	// contents goes by table.
	contents map[string]contents
}

// New returns the ledger of a job.
func New(job string, conn etl.Conn) *Ledger {
	stored, _ := etl.As[etl.Ledger](conn)
	state, _ := etl.As[etl.StateKeeper](conn)
	pruner, _ := etl.As[etl.LedgerPruner](conn)
	lister, _ := etl.As[etl.StateLister](conn)
	return &Ledger{
		lister:    lister,
		pruner:    pruner,
		job:       job,
		stored:    stored,
		state:     state,
		cache:     map[[2]string]string{},
		decoded:   map[Subject]Entries{},
		wanted:    map[string][]string{},
		newest:    map[*spec.Load]time.Time{},
		replaced:  map[string]time.Time{},
		forgotten: map[*spec.Load]string{},
		contents:  map[string]contents{},
	}
}

// Kept reports whether the destination keeps a ledger.
func (l *Ledger) Kept() bool { return l.stored != nil }

// Err returns the first error of the reads since it was last called.
func (l *Ledger) Err() error {
	err := l.err
	l.err = nil
	return err
}

func (l *Ledger) fail(what string, err error) {
	if err != nil && l.err == nil {
		l.err = &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading %s: %w", what, err)}
	}
}

// ReadAhead has the entries of the listed files read many at a time, as they come to be needed.
func (l *Ledger) ReadAhead(found listing.Listing) {
	for f, files := range found {
		for i, file := range files {
			for _, load := range f.Loads {
				s := Subject{load, file.Info.Name, file.Day}
				keys := l.ownKeys(s)
				if i == 0 {
					keys = append(keys, s.loadKey(l.job), l.shapeKey("header", s), l.shapeKey("ending", s), s.clearedKey())
				}
				l.wanted[s.Table()] = append(l.wanted[s.Table()], keys...)
			}
		}
	}
}

// ownKeys returns the keys of the entries that are about one file alone.
func (l *Ledger) ownKeys(s Subject) []string {
	if s.Load.KeepsSource {
		return []string{s.fileKey(l.job), s.sourceKey()}
	}
	return []string{s.fileKey(l.job)}
}

// Done frees the memory of the entries that are about one file alone. They can still be read.
func (l *Ledger) Done(s Subject) {
	for _, key := range l.ownKeys(s) {
		delete(l.cache, [2]string{s.Table(), key})
	}
}

// Read sets value from an entry, and leaves it alone if there is none.
func (l *Ledger) Read(ctx context.Context, table, key string, value any) {
	if _, known := l.cache[[2]string{table, key}]; !known && l.Kept() && l.err == nil {
		l.fail("the ledger", l.fetch(ctx, table, key))
	}
	l.decode(key, l.cache[[2]string{table, key}], value)
}

func (l *Ledger) fetch(ctx context.Context, table, key string) error {
	const atOnce = 2000
	wanted := l.wanted[table]
	keys := append([]string{key}, wanted[:min(len(wanted), atOnce)]...)
	values, err := l.stored.ReadLedger(ctx, table, keys)
	if err != nil {
		return err
	}
	for _, key := range keys {
		l.cache[[2]string{table, key}] = values[key]
	}
	l.wanted[table] = wanted[len(keys)-1:]
	return nil
}

func (l *Ledger) decode(key, text string, value any) {
	if text != "" {
		l.fail("the entry "+key, json.Unmarshal([]byte(text), value))
	}
}

// note returns a value of the job's state.
func (l *Ledger) note(ctx context.Context, key string) string {
	if l.state == nil || l.err != nil {
		return ""
	}
	value, err := l.state.State(ctx, key)
	l.fail("the job's state", err)
	return value
}

// Entries returns what is known of a file and a load.
func (l *Ledger) Entries(ctx context.Context, s Subject) Entries {
	table := s.Table()
	known := l.loadEntries(ctx, Subject{Load: s.Load, Day: s.Day})
	known.Key = s.fileKey(l.job)
	l.Read(ctx, table, known.Key, &known.File)
	// With no ledger a file loads on every run, unless it only added rows and its date's plain file has not just cleared them.
	if !l.Kept() && !l.replaced[table].Equal(s.Day) {
		if note := l.note(ctx, s.addedKey()); note != "" {
			known.File = &FileEntry{Added: true}
			l.decode(s.addedKey(), note, &known.File.Version)
		}
	}
	known.InOtherLoad = known.File == nil && slices.ContainsFunc(s.Load.Feed.Loads, func(other *spec.Load) bool {
		return l.file(ctx, Subject{other, s.Name, s.Day}) != nil
	})
	if _, asked := l.forgotten[s.Load]; !asked && known.File == nil && pattern.FormatDay(s.Day) < known.Load.Last {
		if date := l.note(ctx, s.forgottenKey(l.job)); l.err == nil {
			l.forgotten[s.Load] = date
		}
	}
	known.Forgotten = l.forgotten[s.Load]
	if s.Load.KeepsSource {
		l.Read(ctx, table, s.sourceKey(), &known.Owners)
	}
	return known
}

// loadEntries returns the entries that are the same for all of a load's files of one day.
func (l *Ledger) loadEntries(ctx context.Context, s Subject) Entries {
	known, decoded := l.decoded[s]
	if decoded {
		return known
	}
	table := s.Table()
	l.Read(ctx, table, s.loadKey(l.job), &known.Load)
	l.readShape(ctx, "header", s, &known.Header)
	l.readShape(ctx, "ending", s, &known.LineEnd)
	l.Read(ctx, table, s.clearedKey(), &known.LastCleared)
	if s.Load.ClearedBy != nil {
		l.Read(ctx, table, s.key("clearing", l.job), &known.Clearing)
	}
	if l.err != nil {
		return known
	}
	if _, seen := l.newest[s.Load]; !seen {
		l.newest[s.Load] = known.Load.Newest
	}
	known.Newest = l.newest[s.Load]
	l.decoded[s] = known
	return known
}

// readShape reads the header or the ending of the last file. With no ledger, the job's state has it.
func (l *Ledger) readShape(ctx context.Context, kind string, s Subject, value any) {
	key := l.shapeKey(kind, s)
	if l.Kept() {
		l.Read(ctx, s.Table(), key, value)
	} else {
		l.decode(key, l.note(ctx, s.shapeNoteKey(key)), value)
	}
}

func (l *Ledger) file(ctx context.Context, s Subject) (entry *FileEntry) {
	l.Read(ctx, s.Table(), s.fileKey(l.job), &entry)
	return entry
}

// Origin returns what is known of the rejects in a reject file.
func (l *Ledger) Origin(ctx context.Context, s Subject, origin string) *OriginEntry {
	entry := &OriginEntry{Corrected: map[string]bool{}}
	l.Read(ctx, s.Table(), s.originKey(l.job, origin), entry)
	return entry
}

// Reset has every entry read again, after a transaction of several loads was rolled back.
func (l *Ledger) Reset() {
	clear(l.cache)
	clear(l.decoded)
	clear(l.contents)
}

// Had reports whether each of a feed's loads has had a file of this name.
func (l *Ledger) Had(ctx context.Context, f *spec.Feed, name string, day time.Time) bool {
	return !slices.ContainsFunc(f.Loads, func(load *spec.Load) bool { return l.file(ctx, Subject{load, name, day}) == nil })
}

// Span returns the first and the last date that the job has loaded, or zero times.
func (l *Ledger) Span(ctx context.Context, feeds []*spec.Feed, today time.Time) (first, last time.Time) {
	var all Span
	for _, load := range spec.Loads(feeds) {
		// A table with a date in its name knows only its own files, so the ones before it are asked too.
		days := 1
		if load.Table.HasDate() {
			days = 2 * listing.ProbesBack
		}
		for back := 0; back < days && load.Feed.Dated(); back++ {
			s := Subject{Load: load, Day: today.AddDate(0, 0, -back)}
			var entry LoadEntry
			l.Read(ctx, s.Table(), s.loadKey(l.job), &entry)
			all = all.With(entry.Span)
		}
	}
	return pattern.ParseDay(all.First), pattern.ParseDay(all.Last)
}

// NoteMoved records, before a plain file is moved away, that its date has had it.
func (l *Ledger) NoteMoved(ctx context.Context, f *spec.Feed, name string, day time.Time) error {
	if l.state == nil {
		return nil
	}
	return l.state.SetState(ctx, movedKey(f, day), ValidText(name))
}

// MovedAway returns the name of a file that the job has loaded for a date and then moved, or "".
// Unless the job moves its files, that is only one which its server removed once it had been read.
func (l *Ledger) MovedAway(ctx context.Context, f *spec.Feed, day time.Time, moves bool) string {
	noted := l.note(ctx, movedKey(f, day))
	if (l.state == nil && !moves) || (l.state != nil && (noted == "" || !l.Kept())) {
		return noted
	}
	// The ledger decides: a table that was dropped has not had the file.
	name := cmp.Or(noted, f.PathOn(day))
	for _, load := range f.Loads {
		if entry := l.file(ctx, Subject{load, name, day}); entry == nil || (noted == "" && entry.Date != pattern.FormatDay(day)) {
			return ""
		}
	}
	return name
}
