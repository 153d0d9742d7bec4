package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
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

	// checksums has the texts of the checksum files that have been read, by name.
	checksums map[string]string
	// pending is what waits for the end of the current date.
	pending pending
}

// pending is what a loader holds back until all the loads of a date have run.
type pending struct {
	// obsolete are the reject files of earlier loads, each of whose rows has now been committed or is in a new file.
	obsolete []string
	// In an atomic job, removals are those of each [etl.Sync], and failure is what has made the transaction fail.
	removals []removal
	failure  error
}

// These errors end a pipeline that has not failed.
var (
	errRejectFile = errors.New("the file is a reject file, and is read again with the values of the load that wrote it")
	errLoaded     = errors.New("the table has this content already")
)

// findEntry looks inside an archive, unless the ledger shows that it need not be fetched.
func (l *loader) findEntry(ctx context.Context, task *plan.Task, content *fetch.Content) {
	task.Entry = task.Feed.EntryOn(task.Day)
	if task.Entry == "" || l.skipsUnread(ctx, task) || fetch.CheckSize(task.Info, task.Feed) != nil {
		return
	}
	var name string
	name, task.NoEntry = content.FindEntry(ctx, task.Feed, task.Day)
	// An input may be the entry by itself. Of any other file that is no archive, the load says so.
	if name != "" || task.Input {
		task.Entry = name
	}
}

// skipsUnread reports whether every load skips a file by its size and time. An error of the ledger comes again in the load.
func (l *loader) skipsUnread(ctx context.Context, task *plan.Task) bool {
	needed := slices.ContainsFunc(task.Feed.Loads, func(load *spec.Load) bool {
		return plan.Decide(plan.File{Task: task}, load, l.ledger.Entries(ctx, task.Subject(load)), l.rules).Action != plan.Skip
	})
	return l.ledger.Err() == nil && !needed
}

// decide asks whether a file must load, and hashes it if that is needed to tell.
func (l *loader) decide(ctx context.Context, a *attempt) (plan.Verdict, error) {
	a.known = l.ledger.Entries(ctx, a.subject())
	a.file = plan.File{Task: a.task}
	verdict := plan.Decide(a.file, a.load, a.known, l.rules)
	if err := cmp.Or(l.ledger.Err(), ctx.Err()); err != nil || verdict.Action != plan.NeedDigest {
		return verdict, err
	}
	// A file past its limit is not fetched, unless it has been loaded under a higher one.
	if err := fetch.CheckSize(a.task.Info, a.task.Feed); err != nil && a.known.File == nil {
		return verdict, err
	}
	if _, err := a.content.Hold(ctx); err != nil {
		return verdict, err
	}
	err := a.content.Sum(ctx)
	a.file.Digest = a.content.Digest()
	if !a.task.Feed.Named() && a.known.File == nil {
		a.file.FirstName = l.ledger.NameOf(ctx, a.subject(), a.file.Digest)
	}
	return plan.Decide(a.file, a.load, a.known, l.rules), cmp.Or(l.ledger.Err(), err)
}

// load runs an attempt that is not skipped. If deciding that has failed, err is why.
func (l *loader) load(ctx context.Context, a *attempt, err error) LoadRecord {
	table := a.load.TableOn(a.task.Day)
	ctx = l.recorder.startLoad(ctx, table, a.load.Mode)
	var result etl.Result
	if err = cmp.Or(err, l.pending.failure); err == nil {
		result, err = l.run(ctx, a)
	}
	if errors.Is(err, errLoaded) {
		l.recorder.endLoad(ctx, etl.Result{}, nil)
		return skippedLoad(table, a.load.Mode)
	}
	l.recorder.endLoad(ctx, result, err)
	l.halt(a.task.Info.Name, err)
	return l.recorder.loadRecord(ctx, a.task.Info.Name, table, a.load.Mode, result, err)
}

func (l *loader) run(ctx context.Context, a *attempt) (result etl.Result, err error) {
	if err := fetch.CheckSize(a.task.Info, a.task.Feed); err != nil {
		return result, err
	}
	if err := l.checkDigest(ctx, a); err != nil {
		return result, err
	}
	if err := l.recorder.noteRunning(ctx, l.conn); err != nil {
		return result, err
	}
	a.placeholders = placeholders{l.job.Vars, a.task.Day, l.recorder.startedAt()}
	a.origin = a.newOrigin()
	if !a.task.RejectFile {
		result, err = l.runPipeline(ctx, a)
	}
	if a.task.RejectFile || errors.Is(err, errRejectFile) {
		result = etl.Result{}
		if err = l.takeOrigin(ctx, a); err == nil {
			result, err = l.runPipeline(ctx, a)
		}
	}
	if err != nil {
		l.ledger.Forget(a.subject(), a.update)
		return result, a.content.Cause(ctx, err)
	}
	l.ledger.Committed(a.subject(), a.update)
	if !l.ledger.Kept() {
		loaded := a.loaded(l.recorder.id(), result, l.rules.Force)
		l.recorder.warn(ctx, "noting a loaded file failed", l.ledger.Note(context.WithoutCancel(ctx), loaded, l.rejects.DryRun))
	}
	if previous := a.known.File; previous != nil && previous.Digest == a.content.Digest() {
		l.pending.obsolete = append(l.pending.obsolete, previous.RejectFiles...)
	}
	return result, nil
}

// checkDigest compares a file with its checksum, if its feed has one.
func (l *loader) checkDigest(ctx context.Context, a *attempt) error {
	f := a.task.Feed
	name := f.MarkerOf(f.Checksum, a.task.Info.Name, a.task.Day)
	if name == "" || a.task.Input {
		return nil
	}
	if l.checksums[name] == "" {
		text, err := fetch.ReadChecksums(ctx, l.job.Location, name)
		if err != nil {
			return err
		}
		l.checksums = map[string]string{name: text}
	}
	return a.content.Check(ctx, name, l.checksums[name])
}

// takeOrigin gives the attempt of a reject file the run date and the variables of the load that wrote it.
func (l *loader) takeOrigin(ctx context.Context, a *attempt) (err error) {
	a.content.AddReading()
	defer a.content.EndReadings(1)
	if a.origin, err = etl.RejectOrigin(ctx, a.source(ctx)); err != nil {
		return during(etl.Validation, fmt.Errorf("%s: %w", a.task.Info.Name, err))
	}
	a.corrections = l.ledger.Origin(ctx, a.subject(), a.origin)
	origin, ours := rejects.ParseOrigin(a.origin)
	if err := l.ledger.Err(); err != nil || !ours {
		return err
	}
	a.placeholders.day = origin.Day
	here, _ := l.job.pipeline(a.load, a.placeholders) // the job has been checked
	vars, err := l.job.varsOf(ctx, l.conn, origin)
	if errors.Is(err, errUnknownVars) && l.rules.Force {
		err = nil
	}
	if err != nil {
		return err
	}
	a.placeholders.vars = merged(l.job.Vars, vars)
	// The lock and the ledger are those of this run's table and scope.
	if there, _ := l.job.pipeline(a.load, a.placeholders); there.Table != a.load.TableOn(a.task.Day) || !maps.Equal(there.Scope, here.Scope) {
		return during(etl.Validation, fmt.Errorf("%s has the rejects of another table or scope than this run's: "+
			"give it to a run as its input, with no variables", a.task.Info.Name))
	}
	return nil
}

func (l *loader) runPipeline(ctx context.Context, a *attempt) (etl.Result, error) {
	p, err := l.job.pipeline(a.load, a.placeholders)
	if err == nil {
		err = l.parents.make(ctx, &p)
	}
	if err != nil {
		return etl.Result{}, err
	}
	a.rejects = l.rejects.Output(a.task.Info.Name, p.Table, a.rejectID)
	a.rejects.Verify = a.content.Sum
	p.Rejects = a.rejects
	p.Source = a.source(ctx)
	p.Sink = l.conn.Table(p.Table)
	p.CatchUp = a.task.CatchUp
	p.Force = l.rules.Force
	p.Origin = a.origin
	if a.corrections != nil {
		p.Corrections = a.corrections
		p.SourceName = a.corrections.Source
	}
	p.BeforeBegin = func(_ context.Context, matched etl.Load) error {
		if matched.RejectFile && a.corrections == nil {
			return errRejectFile
		}
		a.file.Matched = &matched
		return l.confirm(a)
	}
	p.BeforeCommit = func(ctx context.Context, tx etl.Tx, result etl.Result) error {
		return l.writeLedger(ctx, a, tx, result)
	}
	if l.job.Atomic {
		rows := rowSet{a.subject().Table(), p.Scope}
		if err := l.applyRemovalsBefore(ctx, rows); err != nil {
			return etl.Result{}, err
		}
		p.DeferRemoval = func(r etl.Removal) { l.pending.removals = append(l.pending.removals, removal{r, rows}) }
	}
	if l.job.Progress != nil {
		p.Progress = func(progress etl.Progress) { l.job.Progress(Progress{a.task.Info.Name, p.Table, progress}) }
	}
	return p.Run(ctx)
}

// confirm asks again whether the file must load, now that more of it has been read.
func (l *loader) confirm(a *attempt) error {
	verdict := plan.Decide(a.file, a.load, a.known, l.rules)
	if verdict.Action == plan.Skip {
		return errLoaded
	}
	return verdict.Reason
}

// writeLedger is the last step of a load's transaction.
func (l *loader) writeLedger(ctx context.Context, a *attempt, tx etl.Tx, result etl.Result) error {
	a.file.Digest = a.content.Digest()
	a.file.Result = &result
	if err := l.confirm(a); err != nil {
		return during(etl.Validation, fmt.Errorf("%s: %w", a.task.Info.Name, err))
	}
	if !l.ledger.Kept() {
		return nil
	}
	loaded := a.loaded(l.recorder.id(), result, l.rules.Force)
	loaded.File.Outcome = newOutcome(a, result)
	a.update = l.ledger.Update(loaded)
	return a.update.Write(ctx, tx)
}

// halt fails the date's other loads if the job is atomic. It does nothing with nil.
func (l *loader) halt(file string, err error) {
	if l.job.Atomic && err != nil && l.pending.failure == nil {
		l.pending.failure = fmt.Errorf("the job is atomic, so nothing of this date stands once %s has failed: %w", file, err)
	}
}

// endDate follows the last load of a date. Committed is false if the transaction of an atomic job was rolled back.
func (l *loader) endDate(ctx context.Context, committed bool) {
	if committed {
		l.recorder.warn(ctx, "removing an old reject file failed", l.rejects.Remove(ctx, l.pending.obsolete))
	} else {
		l.ledger.Reset()
		clear(l.parents.present)
	}
	l.pending = pending{}
}
