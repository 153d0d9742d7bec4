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
	Load   *etl.Load
	Result *etl.Result
	// Origin is the word that the load's rejects are stored with, and Corrections what is now known of those in a reject file.
	Origin      string
	Corrections *OriginEntry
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
	return slices.Concat(update, l.shapeEntries(loaded), l.rowEntries(loaded))
}

// shapeEntries keep the header and the ending with which the next file is compared, where they have changed.
func (l *Ledger) shapeEntries(loaded Loaded) (update Update) {
	if header, has := HeaderOf(loaded.Load, loaded.Result); has && !reflect.DeepEqual(header, loaded.Known.Header) {
		update = append(update, NewEntry(l.shapeKey("header", loaded.Subject), header))
	}
	lineEnd := !loaded.Result.Unterminated && loaded.Load.Header.Sheet == ""
	// A destination with no ledger may be unable to roll back, so a cut file is refused only where it would replace
	// a whole one. A strict file is not, since RFC 4180 lets the last line end or not.
	if !l.Kept() && (!loaded.replaces() || loaded.Subject.Load.Feed.Settings.Dialect.Strict) {
		lineEnd = false
	}
	if !loaded.Input && !loaded.File.Added && lineEnd != loaded.Known.LineEnd {
		update = append(update, NewEntry(l.shapeKey("ending", loaded.Subject), lineEnd))
	}
	return update
}

// rowEntries keep where the table's rows have come from.
func (l *Ledger) rowEntries(loaded Loaded) (update Update) {
	s := loaded.Subject
	known := loaded.Known
	if loaded.replaces() {
		clearing := Clearing{loaded.File.Execution, pattern.FormatDay(loaded.Turn)}
		update = append(update, NewEntry(s.clearedKey(), known.Key), NewEntry(s.key("clearing", l.job), clearing))
	}
	if loaded.Load.Clear == etl.ClearFile {
		owners := NewEntry(s.sourceKey(), []string{l.job})
		// This catches another job that loads the same name at this very moment.
		owners.Once = known.Owners == nil && !loaded.Forced
		update = append(update, owners)
	} else if s.Load.KeepsSource && !slices.Contains(known.Owners, l.job) {
		update = append(update, NewEntry(s.sourceKey(), append(known.Owners, l.job)))
	}
	switch {
	case loaded.Corrections != nil:
		update = append(update, NewEntry(s.originKey(l.job, loaded.Origin), loaded.Corrections))
	case loaded.Result.Rejected > 0 && (s.Load.KeepsSource || loaded.replaces()):
		// This also forgets the corrections of an attempt that failed, whose rows have now been cleared.
		update = append(update, NewEntry(s.originKey(l.job, loaded.Origin), OriginEntry{Source: ValidText(s.Name)}))
	}
	if s.Load.Mode == etl.Append && len(loaded.Load.Key) == 0 && !s.Load.Feed.Named() && loaded.Result.Created > 0 {
		update = append(update, NewEntry(s.contentKey(l.job, loaded.File.Digest), ValidText(s.Name)))
	}
	return update
}

func (l Loaded) replaces() bool { return l.Load.Clear == etl.ClearTable || l.Load.Sync }

// HeaderOf returns a file's header, and whether the file names its columns in a way that another can be compared with.
// Objects have no header, so the columns that they fill are known only with the result.
func HeaderOf(load *etl.Load, result *etl.Result) (HeaderEntry, bool) {
	if load.RejectFile || load.Header.Positional || load.Mode == etl.Delete || (load.Header.JSON && (result == nil || result.Read == 0)) {
		return HeaderEntry{}, false
	}
	header := HeaderEntry{Filled: map[string]string{}}
	if !load.Header.JSON {
		header.Names = load.Header.Names
	}
	for _, column := range load.Columns {
		if column.From != "" && (!load.Header.JSON || !slices.Contains(result.MissingColumns, column.Name)) {
			header.Filled[column.Name] = ValidText(column.From)
		}
	}
	for _, input := range load.Inputs {
		if _, taken := header.Filled[input]; !taken && load.Header.JSON && !slices.Contains(result.MissingColumns, input) {
			header.Filled[input] = ValidText(input)
		}
	}
	return header, true
}

// Committed takes note of entries that have been committed.
func (l *Ledger) Committed(s Subject, update Update) {
	table := s.Table()
	day := Subject{Load: s.Load, Day: s.Day}
	// The next file is likely to be of the same load and day, and to need the same entries.
	known, reusable := l.decoded[day]
	clear(l.decoded)
	for _, e := range update {
		switch kindOf(e.Key) {
		case contentKind:
			if all := l.contents[table].all; all != nil {
				all[e.Key] = e.Value
			}
			continue
		case "load":
			l.decode(e.Key, e.Value, &known.Load)
		case "file", "source", "origin":
		default:
			reusable = false
		}
		l.cache[[2]string{table, e.Key}] = e.Value
	}
	if reusable {
		l.decoded[day] = known
	}
}

// Forget has entries read again, since they may or may not have been committed.
func (l *Ledger) Forget(s Subject, update Update) {
	clear(l.decoded)
	for _, e := range update {
		delete(l.contents, s.Table())
		delete(l.cache, [2]string{s.Table(), e.Key})
	}
}

// Note follows a commit to a destination that keeps no ledger. The job's state then keeps the file's header
// and ending, and remembers a catch-up or reject file, which would otherwise pile up
// its rows. A crash between the commit and the note adds those rows once more.
func (l *Ledger) Note(ctx context.Context, loaded Loaded, dryRun bool) error {
	s := loaded.Subject
	if loaded.replaces() {
		l.replaced[s.Table()] = loaded.Turn
	}
	if l.state == nil || dryRun {
		return nil
	}
	for _, entry := range l.shapeEntries(loaded) {
		if err := l.state.SetState(ctx, s.shapeNoteKey(entry.Key), entry.Value); err != nil {
			return err
		}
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
