package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/source"
)

// An Action is what is to be done with a file, for one load.
type Action uint8

// The actions.
const (
	Load       Action = iota // load it, and ask again when more of it is known
	Skip                     // the table has it already
	NeedDigest               // ask again with the file's digest
	Refuse                   // fail the load, since it would harm the table
	Leave                    // warn of it, since a later date has been loaded
)

// A Verdict is an action, and for [Refuse] and [Leave] the reason.
type Verdict struct {
	Action Action
	Reason error
}

// A File is a task's file, with all that has been read of it.
type File struct {
	Task *Task
	// Digest is "" until the content has been hashed, and FirstName is a name under which the load has appended that content.
	Digest, FirstName string
	// Matched is nil until the header has been matched to the table, and Result until only the commit is left.
	Matched *etl.Load
	Result  *etl.Result
}

// Options are the settings that bear on a verdict.
type Options struct {
	Job          string
	Force        bool
	AcceptHeader bool
	// AdHoc says that the caller has named the file and the mode for this one run.
	AdHoc bool
	// Moves says that the job moves or removes its files, which it does only to content that it has read.
	Moves bool
	// TrustListing takes a file whose size and time have not changed to be unchanged, even if it is the newest.
	TrustListing bool
}

// Decide says whether a file must load. It reads and changes nothing.
func Decide(file File, load *spec.Load, known ledger.Entries, options Options) Verdict {
	task := file.Task
	versions := skippable(task, load, known, options)
	for _, version := range versions {
		if version.Digest == file.Digest || (version.MatchesListing(task.Info) && trustsListing(task, version, known, options)) {
			return Verdict{Action: Skip}
		}
	}
	mayBeSame := func(v ledger.Version) bool { return v.Size == task.Info.Size || v.Misstated || task.Info.Size <= 0 }
	mayBeCopy := load.Mode == etl.Append && !task.Feed.Named() && task.Role != Outdated
	switch {
	case file.Digest == "" && file.Matched == nil && (mayBeCopy || slices.ContainsFunc(versions, mayBeSame)):
		return Verdict{Action: NeedDigest}
	case task.Role == Outdated:
		return leave(task, load, known)
	case file.Matched == nil || file.Matched.RejectFile:
		return Verdict{Action: Load}
	}
	if err := changedHeader(file, known); err != nil && !options.AcceptHeader {
		return Verdict{Refuse, &etl.SettingError{Setting: "accept_header", Err: err}}
	}
	if err := harm(file, load, known, options); err != nil && !options.Force {
		return Verdict{Refuse, &etl.SettingError{Setting: "force", Err: err}}
	}
	return Verdict{Action: Load}
}

// trustsListing reports whether what the location says of a file may stand for its content.
func trustsListing(task *Task, version ledger.Version, known ledger.Entries, options Options) bool {
	info := task.Info
	switch {
	case options.TrustListing:
		return true
	case options.Moves, task.Input:
		return false
	case version.Tag != "":
		return true
	}
	// The newest files may have been written again within the same tick of the clock.
	return info.Size != source.UnknownSize && !info.ModTime.IsZero() && (info.ModTime.Before(known.Newest) || task.Role == Outdated)
}

// skippable returns the contents for which the load is skipped.
func skippable(task *Task, load *spec.Load, known ledger.Entries, options Options) []ledger.Version {
	entry := known.File
	switch {
	case entry == nil, options.Force && task.Role == Due, clearedAway(task, load, known):
		return nil
	case load.Replaces() && !entry.Added && task.Role == Due && !task.Superseded && known.LastCleared != known.Key:
		return nil
	case options.AdHoc && load.Mode.Keyed() && entry.Mode != "" && entry.Mode != load.Mode:
		return nil
	case task.Input, (load.Replaces() || load.Mode.Clears()) && !entry.Added && task.Role != Outdated && !options.TrustListing:
		return entry.Versions()[:1]
	}
	// An input that took the name of the location's file must not make that file load again.
	return entry.Versions()
}

// clearedAway reports whether the file is a part of a table that has been replaced, for the same date, since the file was loaded.
func clearedAway(task *Task, load *spec.Load, known ledger.Entries) bool {
	sameDate := !task.Feed.Dated() || known.Clearing.Date == pattern.FormatDay(task.Turn)
	return load.ClearedBy != nil && known.File != nil && known.Clearing != known.File.After && known.Clearing.Date != "" && sameDate && task.Role != Outdated
}

// leave judges a file of a date before the last loaded one, whose content the load has not had.
func leave(task *Task, load *spec.Load, known ledger.Entries) Verdict {
	day := pattern.FormatDay(task.Day)
	problem := "was left behind: it has never been loaded into " + load.TableOn(task.Day)
	switch {
	case known.File != nil:
		problem = "has come again with other content"
	case known.InOtherLoad && (known.Load.First == "" || day < known.Load.First):
		return Verdict{Action: Skip} // a load that is newer than the file has not missed it
	case day < known.Forgotten:
		problem = "is older than the history that is kept"
	}
	return Verdict{Leave, &etl.SettingError{Setting: "date", Err: fmt.Errorf(
		"%s %s, and would put old data over that of a later day: run the job for the date %s to load it, or remove it to end this warning", task.Info.Name, problem, day)}}
}

// harm returns how a file whose header is known would harm the table, or nil.
func harm(file File, load *spec.Load, known ledger.Entries, options Options) error {
	task := file.Task
	matched := file.Matched
	table := load.TableOn(task.Day)
	others := slices.DeleteFunc(slices.Clone(known.Owners), func(job string) bool { return job == options.Job })
	// A checksum that has held shows that the file is whole.
	mayBeCut := !task.Input && !task.CatchUp && len(task.Feed.Checksum) == 0
	switch {
	case task.Input && !options.AdHoc && (matched.Clear != etl.ClearNothing || matched.Sync):
		return fmt.Errorf("%s would remove rows of %s for a file that is not the job's own: force the run to allow it", matched.Mode, table)
	case matched.Clear == etl.ClearFile && len(others) > 0:
		return fmt.Errorf("the job %q has loaded a file of this name into %s, and REPLACE_FILE would clear its rows: "+
			"give the files different paths in their locations, or force the run", others[0], table)
	case mayBeCut && file.Result != nil && file.Result.Unterminated && known.LineEnd:
		return errors.New("its last line has no line end, and that of the last file had one, so it seems to have been cut: have it sent again, or force the run if it is whole")
	case matched.Mode != etl.Append || len(matched.Key) > 0 || task.OtherName || clearedAway(task, load, known):
		return nil
	}
	return doubling(file, table, known)
}

// doubling returns why the rows of a file may be in a table with no key already, or nil.
func doubling(file File, table string, known ledger.Entries) error {
	const twice = "%s, and %s has no key, so its rows would be there twice: %s, or force the run to append it"
	const again = "it has been loaded before with other content"
	task := file.Task
	switch {
	case known.File != nil && task.CatchUp:
		return fmt.Errorf(twice, again, table, "a catch-up file clears nothing, even under REPLACE_FILE, so send only the new rows, under the next number")
	case known.File != nil && !task.Feed.Fixed():
		return fmt.Errorf(twice, again, table, "use the mode REPLACE_FILE for files that are sent again")
	case file.FirstName != "":
		return fmt.Errorf(twice, "the same content has been loaded as "+file.FirstName, table, "remove the copy")
	case known.File == nil && !task.CatchUp && pattern.FormatDay(task.Day) < known.Forgotten:
		return fmt.Errorf(twice, "it is older than the history that is kept, and may have been loaded", table, "remove it")
	}
	return nil
}

// changedHeader finds a column that has lost its header, where another header has come or the column would be emptied.
func changedHeader(file File, known ledger.Entries) error {
	load := file.Matched
	last := known.Header
	header, named := ledger.HeaderOf(load, file.Result)
	if !named || maps.Equal(last.Filled, header.Filled) {
		return nil
	}
	before := foldAll(last.Names)
	now := foldAll(header.Names)
	var gone, come []string
	for _, column := range slices.Sorted(maps.Keys(last.Filled)) {
		// A column may now have a value that takes no header.
		isGiven := slices.ContainsFunc(load.Columns, func(c etl.TableColumn) bool { return c.Name == column && c.From == "" })
		isUsed := load.Table.Index(column) >= 0 || slices.Contains(load.Inputs, column)
		if header.Filled[column] == "" && !isGiven && isUsed && !now[fold(last.Filled[column])] {
			gone = append(gone, last.Filled[column])
		}
		// A new header that fills the same column has been dealt with, by From.
		before[fold(header.Filled[column])] = true
	}
	for _, name := range header.Names {
		if !before[fold(name)] && last.Names != nil {
			come = append(come, name)
		}
	}
	switch {
	case len(gone) > 0 && len(come) > 0:
		return fmt.Errorf("%w: since the last file, %s has gone from line %d and %s has come, as if a column were renamed: "+
			"name the new header with from, or accept the header for one run", etl.ErrHeader, quoteSome(gone), load.Header.Line, quoteSome(come))
	case len(gone) > 0 && (load.Clear == etl.ClearTable || (load.Clear == etl.ClearFile && known.File != nil)):
		return fmt.Errorf("%w: since the last file, %s has gone, and %s would leave the table without its values: "+
			"have the file sent again, or accept the header for one run", etl.ErrHeader, quoteSome(gone), load.Mode)
	}
	return nil
}

func fold(header string) string { return colname.Fold(ledger.ValidText(header)) }

func foldAll(headers []string) map[string]bool {
	set := map[string]bool{"": true}
	for _, header := range headers {
		set[fold(header)] = true
	}
	return set
}

func quoteSome(headers []string) string {
	const most = 10
	var quoted []string
	for _, header := range headers[:min(len(headers), most)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", header))
	}
	return strings.Join(quoted, ", ")
}
