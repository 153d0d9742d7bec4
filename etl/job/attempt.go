package job

import (
	"cmp"
	"context"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// An attempt is one file on its way into one table.
type attempt struct {
	task    *plan.Task
	load    *spec.Load
	content *fetch.Content
	// known is what the ledger had before, since it cannot be read once the transaction has begun.
	known ledger.Entries
	// file is what has been read so far.
	file plan.File

	// placeholders has the values of the load's own, and origin is the word that its rejects are stored with.
	// For a reject file, both are those of the load that wrote it, and corrections is set.
	placeholders placeholders
	origin       string
	corrections  *ledger.OriginEntry

	rejects *rejects.Output
	// update is set just before the commit.
	update ledger.Update
}

func (a *attempt) subject() ledger.Subject { return a.task.Subject(a.load) }

// source returns the file's rows. The context is the execution's.
func (a *attempt) source(ctx context.Context) etl.Source {
	options := a.task.Feed.OptionsOn(a.task.Day, a.task.Entry)
	if a.task.Input {
		options = append(options, source.TrustRejects())
	}
	return a.content.Source(ctx, options)
}

// newOrigin returns the word that the load's rejects are stored with. It is the same for every attempt until one commits.
func (a *attempt) newOrigin() string {
	previous := cmp.Or(a.known.File, new(ledger.FileEntry))
	return rejects.NewOrigin(a.task.Feed, a.task.Day, a.known.Key, previous.Execution, asJSON(ledger.NewVersion(a.task.Info, "")))
}

// generation returns the number that keeps this load's reject files from overwriting the last one's. It is the same for every
// attempt until one commits, and stays that of the committed load only where the files would have the very same rows.
func (a *attempt) generation() int {
	previous := a.known.File
	switch {
	case previous == nil:
		return 1
	case previous.Digest == a.content.Digest() && previous.RejectsSum == a.rejects.Sum:
		return previous.Generation
	}
	return previous.Generation + 1
}

func (a *attempt) rejectID() string {
	return rejects.ID(a.load.TableOn(a.task.Day), a.known.Key, a.content.Digest(), strconv.FormatInt(a.task.Info.Size, 10), strconv.Itoa(a.generation()))
}

// loaded describes an attempt whose rows have all been written.
func (a *attempt) loaded(execution string, result etl.Result, forced bool) ledger.Loaded {
	version := ledger.NewVersion(a.task.Info, a.content.Digest())
	version.Misstated = a.content.Misstated()
	return ledger.Loaded{
		Subject:     a.subject(),
		Known:       a.known,
		Load:        a.file.Matched,
		Result:      &result,
		Origin:      a.origin,
		Corrections: a.corrections,
		Turn:        a.task.Turn,
		Input:       a.task.Input,
		CatchUp:     a.task.CatchUp,
		Forced:      forced,
		File: ledger.FileEntry{
			Version:     version,
			Date:        pattern.FormatDay(a.task.Day),
			Execution:   execution,
			Mode:        a.load.Mode,
			After:       a.known.Clearing,
			Added:       a.file.Matched.RejectFile || a.task.CatchUp,
			Generation:  a.generation(),
			RejectsSum:  a.rejects.Sum,
			RejectFiles: result.RejectFiles,
		},
	}
}
