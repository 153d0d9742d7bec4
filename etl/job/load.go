package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// A loader loads one file into one table, if [plan.Decide] says so.
type loader struct {
	job      *Job
	rules    plan.Options
	conn     etl.Conn
	ledger   *ledger.Ledger
	recorder *recorder
	rejects  *rejects.Folder
	parents  *parentMaker
}

// findEntry looks inside an archive, unless the ledger shows that it need not be fetched.
func (l *loader) findEntry(ctx context.Context, task *plan.Task, content *fetch.Content) {
	isZip := strings.HasSuffix(strings.ToLower(task.Info.Name), ".zip") || strings.HasSuffix(strings.ToLower(task.Feed.Settings.Format), "zip")
	if len(task.Feed.Entry) == 0 || (task.Input && !isZip) {
		return
	}
	task.Entry = task.Feed.EntryOn(task.Day)
	needed := slices.ContainsFunc(task.Feed.Loads, func(load *spec.Load) bool {
		return plan.Decide(plan.File{Task: task}, load, l.ledger.Entries(ctx, task.Subject(load)), l.rules).Action != plan.Skip
	})
	// An error of the ledger comes again in the load.
	if l.ledger.Err() != nil || (needed && fetch.CheckSize(task.Info, task.Feed) == nil) {
		task.Entry, task.NoEntry = content.FindEntry(ctx, task.Feed, task.Day)
	}
}

// decide asks whether a file must load, and hashes it if that is needed to tell.
func (l *loader) decide(ctx context.Context, task *plan.Task, load *spec.Load, content *fetch.Content) (plan.Verdict, ledger.Entries, error) {
	known := l.ledger.Entries(ctx, task.Subject(load))
	verdict := plan.Decide(plan.File{Task: task}, load, known, l.rules)
	if err := cmp.Or(l.ledger.Err(), ctx.Err()); err != nil || verdict.Action != plan.NeedDigest {
		return verdict, known, err
	}
	_, err := content.Hold(ctx)
	if err == nil {
		err = content.Sum(ctx)
	}
	return plan.Decide(plan.File{Task: task, Digest: content.Digest()}, load, known, l.rules), known, err
}

func (l *loader) load(ctx context.Context, task *plan.Task, load *spec.Load, content *fetch.Content) LoadRecord {
	table := load.TableOn(task.Day)
	verdict, known, err := l.decide(ctx, task, load, content)
	if err == nil && verdict.Action == plan.Skip {
		return skippedLoad(table, load.Mode)
	}
	l.recorder.announce(ctx)
	var result etl.Result
	if err == nil {
		result, err = l.run(ctx, &attempt{task: task, load: load, content: content, known: known})
	}
	return l.recorder.loadRecord(ctx, task.Info.Name, table, load.Mode, result, err)
}

// An attempt is one file on its way into one table.
type attempt struct {
	task    *plan.Task
	load    *spec.Load
	content *fetch.Content
	// known is what the ledger had before, since it cannot be read once the transaction has begun.
	known   ledger.Entries
	rejects *rejects.Output
	// matched is set once the header is, and update just before the commit.
	matched *etl.Load
	update  ledger.Update
}

func (l *loader) run(ctx context.Context, a *attempt) (etl.Result, error) {
	p, err := l.pipeline(ctx, a)
	if err != nil {
		return etl.Result{}, err
	}
	result, err := p.Run(ctx)
	if err != nil {
		l.ledger.Forget(a.task.Subject(a.load), a.update)
		return result, a.content.Cause(ctx, err)
	}
	l.ledger.Committed(a.task.Subject(a.load), a.update)
	l.recorder.warn(ctx, "noting an added file failed", l.ledger.NoteAdded(context.WithoutCancel(ctx), l.loaded(a, result), l.rejects.DryRun))
	// Each row in the reject files of an earlier load of this content has now been committed, or is in the new files.
	if previous := a.known.File; previous != nil && previous.Digest == a.content.Digest() {
		l.recorder.warn(ctx, "removing an old reject file failed", l.rejects.Remove(ctx, previous.RejectFiles))
	}
	return result, nil
}

func (l *loader) pipeline(ctx context.Context, a *attempt) (etl.Pipeline, error) {
	task := a.task
	p, err := l.job.pipeline(a.load, task.Day)
	if tooLarge := fetch.CheckSize(task.Info, task.Feed); tooLarge != nil {
		err = &etl.Error{Phase: etl.Validation, Err: fmt.Errorf("%s: %w", task.Info.Name, tooLarge)}
	}
	if err != nil {
		return p, err
	}
	a.rejects = l.rejects.Output(task.Info.Name, p.Table, a.rejectID)
	a.rejects.Verify = a.content.Sum
	p.Rejects = a.rejects
	p.Source = a.content.Source(ctx, append(slices.Clip(task.Feed.Options), source.Entry(task.Entry)))
	p.Sink = l.conn.Table(p.Table)
	p.CatchUp = task.CatchUp
	p.BeforeBegin = func(_ context.Context, matched etl.Load) error {
		a.matched = &matched
		return plan.Decide(plan.File{Task: task, Digest: a.content.Digest(), Matched: a.matched}, a.load, a.known, l.rules).Reason
	}
	if l.ledger.Kept() {
		p.BeforeCommit = func(ctx context.Context, tx etl.Tx, result etl.Result) error {
			a.update = l.ledger.Update(l.loaded(a, result))
			return a.update.Write(ctx, tx)
		}
	}
	if l.job.Progress != nil {
		p.Progress = func(progress etl.Progress) { l.job.Progress(Progress{task.Info.Name, p.Table, progress}) }
	}
	return p, l.parents.make(ctx, &p)
}

// loaded describes an attempt whose rows have all been written.
func (l *loader) loaded(a *attempt, result etl.Result) ledger.Loaded {
	return ledger.Loaded{
		Subject: a.task.Subject(a.load),
		Known:   a.known,
		Load:    a.matched,
		Turn:    a.task.Turn,
		Input:   a.task.Input,
		CatchUp: a.task.CatchUp,
		Forced:  l.rules.Force,
		File: ledger.FileEntry{
			Version:     ledger.NewVersion(a.task.Info, a.content.Digest()),
			Date:        pattern.FormatDay(a.task.Day),
			Execution:   l.recorder.id(),
			Added:       a.matched.RejectFile || a.task.CatchUp,
			Generation:  a.generation(),
			RejectsSum:  a.rejects.Sum,
			RejectFiles: result.RejectFiles,
		},
	}
}

// generation is the same for every attempt until one commits. It stays that of
// the committed load only where the reject files would have the very same rows.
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
