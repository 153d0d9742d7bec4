package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// A loading is one file on its way into one table.
type loading struct {
	*execution
	task    *task
	target  *target
	content *content
	table   string
	key     string

	// What the ledger had before.
	previous *fileEntry
	known    loadEntry
	header   headerEntry
	owners   []string

	load    etl.Load
	rejects *rejectOutput
	written entries
}

func (x *execution) load(ctx context.Context, t *task, target *target) LoadRecord {
	l := &loading{execution: x, task: t, target: target, content: x.contents[t.Name], table: target.tableOn(t.day)}
	err := ctx.Err()
	if err == nil {
		var skip bool
		if skip, err = x.skips(ctx, t, target); skip {
			return skippedLoad(l.table, target.Mode)
		}
	}
	x.start(ctx)
	var result etl.Result
	if err == nil {
		result, err = l.run(ctx)
	}
	record := loadRecord(ctx, l.table, target.Mode, result, err)
	x.logLoad(ctx, t.Name, &record)
	return record
}

func (l *loading) run(ctx context.Context) (result etl.Result, err error) {
	t := l.task
	if err := t.tooLarge(); err != nil {
		return result, err
	}
	if err := l.recall(ctx); err != nil {
		return result, err
	}
	p := l.target.pipeline(l.job, t.day)
	if err := l.makeParents(ctx, &p); err != nil {
		return result, err
	}
	l.rejects = l.newRejects(t.Name, l.table, l.rejectID)
	l.rejects.vouch = func(ctx context.Context) error {
		_, err := l.content.sum(ctx)
		return err
	}
	p.Source = reading{l.content, ctx, t.options()}
	p.Sink = l.conn.Table(l.table)
	p.Rejects = l.rejects
	p.CatchUp = t.number != plain
	p.BeforeBegin = l.admit
	if l.ledger.kept() {
		p.BeforeCommit = l.enter
	}
	if report := l.job.Progress; report != nil {
		p.Progress = func(progress etl.Progress) { report(Progress{t.Name, l.table, progress}) }
	}
	result, err = p.Run(ctx)
	for _, name := range result.RejectFiles {
		l.rejectFiles[name] = true
	}
	if err != nil {
		l.ledger.doubt(l.table, l.written)
		return result, l.content.blame(ctx, err)
	}
	l.ledger.committed(l.table, l.written)
	if l.notesAdditions(t) {
		l.noteAddition(ctx)
	}
	l.supersede(ctx, result.RejectFiles)
	return result, nil
}

// recall reads what the ledger has, since it cannot be read once the transaction has begun.
func (l *loading) recall(ctx context.Context) (err error) {
	l.key = l.ledger.fileKey(l.target, l.task.Name, l.task.day)
	if l.previous, err = l.ledger.file(ctx, l.target, l.task.Name, l.task.day); err != nil {
		return err
	}
	if _, err = l.ledger.read(ctx, l.table, l.ledger.headerKey(l.target), &l.header); err != nil {
		return err
	}
	if l.known, err = l.ledger.load(ctx, l.target, l.task.day); err == nil && l.target.namesSource() {
		_, err = l.ledger.read(ctx, l.table, sourceKey(l.task.Name), &l.owners)
	}
	return err
}

// admit refuses a file that would harm the table, now that its header is known.
func (l *loading) admit(_ context.Context, load etl.Load) error {
	l.load = load
	t := l.task
	if load.RejectFile {
		return nil
	}
	if err := l.renamed(); err != nil && !l.AcceptHeader {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(l.owners), func(job string) bool { return job == l.job.Name })
	switch {
	case l.Force:
	case t.input && load.Mode.Clears():
		return fmt.Errorf("%s would clear rows of %s for a file that is not the job's own: --force allows it", load.Mode, l.table)
	case load.Mode == etl.ReplaceFile && len(others) > 0:
		return fmt.Errorf("the job %q has loaded a file of this name into %s, and REPLACE_FILE would clear its rows: "+
			"give the files different paths in their locations, or load this one with --force", others[0], l.table)
	case load.Mode == etl.Append && len(load.Key) == 0 && l.previous != nil && !t.stray && (!t.feed.fixed() || t.number != plain):
		advice := "use the mode REPLACE_FILE for files that are sent again"
		if t.number != plain {
			advice = "a catch-up file clears nothing, even under REPLACE_FILE, so send only the new rows, under the next number"
		}
		return fmt.Errorf("it has been loaded before with other content, and %s has no key, so its rows would be there twice: %s, or append this one with --force", l.table, advice)
	}
	return nil
}

func (l *loading) version() version {
	return version{l.task.Size, storable(l.task.ModTime), l.content.digest}
}

// onlyAdds reports whether the file is of a kind that never clears.
func (l *loading) onlyAdds() bool { return l.load.RejectFile || l.task.number != plain }

// enter writes the ledger inside the load's transaction.
func (l *loading) enter(ctx context.Context, tx etl.Tx, result etl.Result) error {
	t := l.task
	entry := fileEntry{
		version: l.version(), Date: formatDay(t.day), Execution: l.record.ID,
		Added: l.onlyAdds(), Generation: l.generation(), RejectsSum: l.rejects.sum, RejectFiles: result.RejectFiles,
	}
	if t.input && l.previous != nil {
		versions := l.previous.versions()
		entry.Delivered = versions[len(versions)-1]
	}
	l.written.add(l.key, entry, false)

	known := l.known
	if !t.input {
		// A file from the future must not make all others seem old.
		if modTime := earlier(entry.ModTime, storable(time.Now())); modTime.After(known.Newest) {
			known.Newest = modTime
		}
		if t.feed.dated() && t.number == plain {
			known.span = known.with(span{formatDay(t.round), formatDay(t.round)})
		}
	}
	l.written.add(l.ledger.loadKey(l.target), known, false)
	l.enterHeader()

	if l.load.Mode == etl.Replace {
		l.written.add(clearedKey, l.key, false)
	}
	if l.load.Mode == etl.ReplaceFile {
		// Once catches another job that loads the same name at this very moment.
		l.written.add(sourceKey(t.Name), []string{l.job.Name}, l.owners == nil && !l.Force)
	} else if l.target.namesSource() && !slices.Contains(l.owners, l.job.Name) {
		l.written.add(sourceKey(t.Name), append(l.owners, l.job.Name), false)
	}
	return l.written.write(ctx, tx)
}

// makeParents makes the declared tables that a pipeline refers to, if they are not
// there, so that a child can be loaded although its parent's first file has failed.
func (x *execution) makeParents(ctx context.Context, child *etl.Pipeline) error {
	for _, column := range child.Columns {
		name, _ := column.Parent()
		if name == "" || name == child.Table || x.parents[name] {
			continue
		}
		x.parents[name] = true
		p := x.emptyLoad(name)
		sink := x.conn.Table(name)
		describer, ok := sink.(etl.Describer)
		if len(p.Columns) == 0 || !ok {
			continue
		}
		table, err := describer.Describe(ctx)
		if err == nil && table == nil {
			p.Sink = sink
			if err = x.makeParents(ctx, &p); err == nil {
				_, err = p.Run(ctx)
			}
		}
		if err != nil {
			delete(x.parents, name)
			return &etl.Error{Phase: etl.Write, Err: fmt.Errorf("making the parent table %s: %w", name, err)}
		}
	}
	return nil
}

// emptyLoad returns a pipeline of no rows that makes a table as the job declares it. It has no columns if the job does not.
func (x *execution) emptyLoad(name string) etl.Pipeline {
	declared := x.job.Tables[name]
	p := etl.Pipeline{Table: name, Columns: declared.Columns, Key: declared.Key, Mode: etl.Append}
	for _, f := range x.feeds {
		for _, t := range f.targets {
			if t.tableOn(x.today) != name {
				continue
			}
			if own := t.pipeline(x.job, x.today); !own.KeepUnlisted {
				p.Columns = own.Columns
				p.Key = own.Key
			}
			p.Provenance = append(p.Provenance, t.Provenance...)
			if t.Mode == etl.ReplaceFile {
				p.Provenance = etl.Provenances()
			}
		}
	}
	p.Columns = slices.Clone(p.Columns)
	header := make([]string, len(p.Columns))
	for i := range p.Columns {
		column := &p.Columns[i]
		header[i] = column.Name
		column.From = ""
		column.Value = ""
		column.Transform = nil
		column.Validate = nil
	}
	p.Source = source.Rows(header)
	return p
}
