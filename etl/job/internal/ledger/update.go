package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
)

// An Update is what one load adds to the ledger.
type Update []etl.LedgerEntry

// NewEntry returns an entry with a value as JSON.
func NewEntry(key string, value any) etl.LedgerEntry {
	text, _ := json.Marshal(value) // only a time past the year 9999 could fail, and NewVersion leaves that out
	return etl.LedgerEntry{Key: key, Value: string(text)}
}

// Write stores the entries in a load's transaction.
func (u Update) Write(ctx context.Context, tx etl.Tx) error {
	keeper, ok := etl.As[etl.LedgerTx](tx)
	if !ok {
		return fmt.Errorf("%w: the destination is an etl.Ledger, but its %T is no etl.LedgerTx", etl.ErrInvalid, tx)
	}
	if err := keeper.WriteLedger(ctx, u); err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	return nil
}

// A Loaded is a file that is about to be committed.
type Loaded struct {
	Subject Subject
	// Known is what the ledger had before.
	Known Entries
	File  FileEntry
	// Load is what the sink was told.
	Load *etl.Load
	// Turn is the date with whose files it is loaded.
	Turn time.Time
	// Input says that the file is from outside the location, and CatchUp that it is a numbered one.
	Input, CatchUp bool
	Forced         bool
}

// Update returns the entries that are to commit with a file's rows.
func (l *Ledger) Update(loaded Loaded) Update {
	s := loaded.Subject
	known := loaded.Known
	if loaded.Input && known.File != nil {
		versions := known.File.Versions()
		loaded.File.Delivered = &versions[len(versions)-1]
	}
	// A file from the future must not make all others seem old.
	if modTime := pattern.Earlier(loaded.File.ModTime, time.Now().UTC()); !loaded.Input && modTime.After(known.Load.Newest) {
		known.Load.Newest = modTime
	}
	if turn := pattern.FormatDay(loaded.Turn); !loaded.Input && !loaded.CatchUp && s.Load.Feed.Dated() {
		known.Load.Span = known.Load.With(Span{turn, turn})
	}
	update := Update{NewEntry(known.Key, loaded.File), NewEntry(s.loadKey(l.job), known.Load)}
	if header, has := HeaderOf(loaded.Load); has && !reflect.DeepEqual(header, known.Header) {
		update = append(update, NewEntry(s.headerKey(l.job), header))
	}
	switch {
	case loaded.Load.Mode == etl.Replace:
		update = append(update, NewEntry(clearedKey, known.Key))
	case loaded.Load.Mode == etl.ReplaceFile:
		owners := NewEntry(s.sourceKey(), []string{l.job})
		// This catches another job that loads the same name at this very moment.
		owners.Once = known.Owners == nil && !loaded.Forced
		return append(update, owners)
	}
	if s.Load.KeepsSource && !slices.Contains(known.Owners, l.job) {
		update = append(update, NewEntry(s.sourceKey(), append(known.Owners, l.job)))
	}
	return update
}

// HeaderOf returns a file's header, and whether the file names its columns in a way that the next can be held to.
func HeaderOf(load *etl.Load) (HeaderEntry, bool) {
	header := HeaderEntry{Names: load.Header.Names, Filled: map[string]string{}}
	for _, column := range load.Columns {
		if column.From != "" {
			header.Filled[column.Name] = ValidText(column.From)
		}
	}
	return header, !load.RejectFile && !load.Header.Positional && !load.Header.JSON
}

// Committed takes note of entries that now last.
func (l *Ledger) Committed(s Subject, update Update) {
	for _, e := range update {
		l.cache[[2]string{s.table(), e.Key}] = e.Value
	}
}

// Forget has entries read again, since they may or may not have been committed.
func (l *Ledger) Forget(s Subject, update Update) {
	for _, e := range update {
		delete(l.cache, [2]string{s.table(), e.Key})
	}
}

// NoteAdded follows a commit to a destination that keeps no ledger. A catch-up or reject
// file would pile up its rows there, so the job's state remembers it. A crash
// between the commit and the note adds the rows once more.
func (l *Ledger) NoteAdded(ctx context.Context, loaded Loaded, dryRun bool) error {
	s := loaded.Subject
	if loaded.Load.Mode == etl.Replace {
		l.replaced[s.table()] = loaded.Turn
	}
	if l.Kept() || l.state == nil || dryRun {
		return nil
	}
	note := ""
	if loaded.File.Added {
		note = NewEntry("", loaded.File.Version).Value
	}
	if l.note(ctx, s.addedKey()) == note {
		return l.Err()
	}
	return l.state.SetState(ctx, s.addedKey(), note)
}
