package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/internal/colname"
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
	// Digest is "" until the content has been hashed.
	Digest string
	// Matched is nil until the header has been matched to the table.
	Matched *etl.Load
}

// Options are the settings that bear on a verdict.
type Options struct {
	Job          string
	Force        bool
	AcceptHeader bool
	// Moves says that the job moves or removes its files, which it does only to content that it has read.
	Moves bool
	// Glance takes a file's size and time for its content, even if it is the newest.
	Glance bool
}

// Decide says whether a file must load. It reads and changes nothing.
func Decide(file File, load *spec.Load, known ledger.Entries, options Options) Verdict {
	task := file.Task
	versions := skippable(task, load, known, options)
	// The newest files may have been written again within the same tick of the clock.
	older := task.Info.ModTime.Before(known.Newest) && !task.Info.ModTime.IsZero()
	trustTime := options.Glance || (!options.Moves && !task.Input && (older || task.Role == Outdated))
	for _, version := range versions {
		if version.Digest == file.Digest || (trustTime && version.LooksLike(task.Info)) {
			return Verdict{Action: Skip}
		}
	}
	sameSize := func(v ledger.Version) bool { return v.Size == task.Info.Size }
	switch {
	case file.Digest == "" && file.Matched == nil && slices.ContainsFunc(versions, sameSize):
		return Verdict{Action: NeedDigest}
	case task.Role == Outdated:
		return leave(task, load, known)
	case file.Matched == nil || file.Matched.RejectFile:
		return Verdict{Action: Load}
	}
	if err := harm(file, load, known, options); err != nil {
		return Verdict{Refuse, err}
	}
	return Verdict{Action: Load}
}

// skippable returns the contents for which the load is skipped.
func skippable(task *Task, load *spec.Load, known ledger.Entries, options Options) []ledger.Version {
	entry := known.File
	switch {
	case entry == nil, options.Force && task.Role == Due:
		return nil
	case load.Mode == etl.Replace && !entry.Added && task.Role == Due && !task.Superseded && known.LastCleared != known.Key:
		return nil
	case task.Input, load.Mode.Clears() && !entry.Added && task.Role != Outdated && !options.Glance:
		return entry.Versions()[:1]
	}
	// An input that took the name of the location's file must not make that file load again.
	return entry.Versions()
}

// leave judges a file of a date before the last loaded one, whose content the load has not had.
func leave(task *Task, load *spec.Load, known ledger.Entries) Verdict {
	problem := "has come again with other content"
	if known.File == nil {
		problem = "was left behind: it has never been loaded into " + load.TableOn(task.Day)
	}
	// A load that is newer than the file has not missed it.
	if known.Elsewhere && (known.Load.First == "" || pattern.FormatDay(task.Day) < known.Load.First) {
		return Verdict{Action: Skip}
	}
	return Verdict{Leave, fmt.Errorf("%s %s, and would put old data over that of a later day: load it with --date %s, or remove it to end this warning",
		task.Info.Name, problem, pattern.FormatDay(task.Day))}
}

// harm returns how a file whose header is known would harm the table, or nil.
func harm(file File, load *spec.Load, known ledger.Entries, options Options) error {
	task := file.Task
	mode := file.Matched.Mode
	table := load.TableOn(task.Day)
	if err := renamed(file.Matched, known.Header); err != nil && !options.AcceptHeader {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(known.Owners), func(job string) bool { return job == options.Job })
	doubles := mode == etl.Append && len(file.Matched.Key) == 0 && known.File != nil && !task.Stray
	const twice = "it has been loaded before with other content, and %s has no key, so its rows would be there twice: %s, or append this one with --force"
	switch {
	case options.Force:
	case task.Input && mode.Clears():
		return fmt.Errorf("%s would clear rows of %s for a file that is not the job's own: --force allows it", mode, table)
	case mode == etl.ReplaceFile && len(others) > 0:
		return fmt.Errorf("the job %q has loaded a file of this name into %s, and REPLACE_FILE would clear its rows: "+
			"give the files different paths in their locations, or load this one with --force", others[0], table)
	case doubles && task.CatchUp:
		return fmt.Errorf(twice, table, "a catch-up file clears nothing, even under REPLACE_FILE, so send only the new rows, under the next number")
	case doubles && !task.Feed.Fixed():
		return fmt.Errorf(twice, table, "use the mode REPLACE_FILE for files that are sent again")
	}
	return nil
}

// renamed finds a column that has lost its header while another header has come.
func renamed(load *etl.Load, last ledger.HeaderEntry) error {
	header, named := ledger.HeaderOf(load)
	if !named || load.Mode == etl.Delete || slices.Equal(last.Names, header.Names) {
		return nil
	}
	before := foldAll(last.Names)
	now := foldAll(header.Names)
	var gone, come []string
	for _, column := range slices.Sorted(maps.Keys(last.Filled)) {
		isLoaded := slices.ContainsFunc(load.Columns, func(c etl.TableColumn) bool { return c.Name == column })
		if !isLoaded && load.Table.Index(column) >= 0 && !now[fold(last.Filled[column])] {
			gone = append(gone, last.Filled[column])
		}
		// A new header that fills the same column has been dealt with, by From.
		before[fold(header.Filled[column])] = true
	}
	for _, name := range header.Names {
		if !before[fold(name)] {
			come = append(come, name)
		}
	}
	if len(gone) == 0 || len(come) == 0 {
		return nil
	}
	return fmt.Errorf("%w: since the last file, %s has gone from line %d and %s has come, as if a column were renamed: "+
		"name the new header with from, or run once with --accept-header", etl.ErrHeader, quoteSome(gone), load.Header.Line, quoteSome(come))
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
