package etl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/flatfeed/flatfeed/etl/internal/cellerr"
	"github.com/flatfeed/flatfeed/reject"
)

const (
	defaultChunkSize = 64 << 10
	// fewRows is how many rows may all be invalid by chance, and not because the file is the wrong one.
	fewRows = 9
)

// Run does the load. Rejected rows are no error: they are in the result, and go
// to Rejects. An error means that nothing was committed, unless it is
// [ErrCommitUnknown]; [errors.As] finds the [Error] that has its phase.
//
// When ctx ends, Run rolls back. No goroutine outlives it.
func (p Pipeline) Run(ctx context.Context) (Result, error) {
	p.setDefaults()
	r := run{Pipeline: &p}
	err := r.load(ctx)
	if err != nil {
		r.result.Created = 0
		r.result.Updated = 0
		r.result.Deleted = 0
		r.result.Cleared = 0
		// Whatever a sink or a source made of the cancellation, callers can test for it.
		if cause := ctx.Err(); cause != nil && !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", cause, err)
		}
	}
	if p.Logger != nil {
		if err != nil {
			p.Logger.ErrorContext(ctx, "load failed", "file", r.file, "error", err)
		} else {
			p.Logger.InfoContext(ctx, "load committed", "file", r.file, "rows", r.result.String())
		}
	}
	return r.result, err
}

// A run is one call of Run.
type run struct {
	*Pipeline
	file   string
	result Result
}

// inFile gives an error of the input its file's name and its phase.
func (r *run) inFile(err error) error {
	if err != nil && r.file != "" {
		err = fmt.Errorf("%s: %w", r.file, err)
	}
	return during(Validation, err)
}

func (r *run) load(ctx context.Context) error {
	t, err := r.describe(ctx)
	if err != nil {
		return err
	}
	first, err := r.prepareAll(t.Columns)
	if err != nil {
		return during(Validation, err)
	}

	reading, stop := context.WithCancel(ctx)
	defer stop()
	reader, err := r.Source.Open(reading)
	if err != nil {
		return during(Validation, err)
	}
	defer reader.Close() // a load commits only after Next has vouched for the whole input
	header, err := reader.Header(t.want())
	r.file = header.File
	if err != nil {
		return r.inFile(err)
	}
	r.result.HeaderLine = header.Line
	absent, _ := survey(reader)
	pl, err := r.plan(t, header, absent)
	if err != nil {
		return r.inFile(err)
	}
	r.result.MissingColumns = pl.missing
	r.result.IgnoredColumns = pl.ignored
	if r.BeforeBegin != nil {
		if err := r.BeforeBegin(ctx, pl.load); err != nil {
			return r.inFile(err)
		}
	}

	f := &flow{reader: reader, plan: pl, workers: cmp.Or(r.Workers, runtime.GOMAXPROCS(0)), stop: stop}
	f.newWorker = func(ctx context.Context) (w *worker, err error) {
		prepared := first
		first = nil
		if prepared == nil {
			prepared, err = r.prepareAll(t.Columns)
		}
		return newWorker(ctx, pl, r.NullValues, prepared), err
	}
	return r.transact(ctx, reading, f)
}

func (r *run) describe(ctx context.Context) (*target, error) {
	err := r.checkSettings()
	if err == nil && (r.Source == nil || r.Sink == nil) {
		err = invalid("it needs a Source and a Sink")
	}
	if err != nil {
		return nil, during(Validation, err)
	}
	var stored *Table
	if err = ctx.Err(); err == nil {
		if describer, ok := r.Sink.(Describer); ok {
			stored, err = describer.Describe(ctx)
		}
	}
	if err != nil {
		return nil, during(Write, err)
	}
	t, err := r.target(stored)
	return t, during(Validation, err)
}

func (r *run) prepareAll(columns []TableColumn) (map[string]stages, error) {
	prepared := make(map[string]stages)
	for i := range columns {
		if column := &columns[i]; column.Transform != nil || column.Validate != nil {
			s, err := r.prepare(column.Column)
			if err != nil {
				return nil, err
			}
			prepared[column.Name] = s
		}
	}
	return prepared, nil
}

// transact rolls back on every way out but the commit, a panic included.
func (r *run) transact(ctx, reading context.Context, f *flow) (err error) {
	load := &f.plan.load
	if r.Logger != nil {
		r.Logger.DebugContext(ctx, "load began", "file", r.file, "mode", load.Mode)
	}
	tx, err := r.Sink.Begin(ctx, *load)
	if err != nil {
		return during(Write, err)
	}
	committing := false
	defer func() {
		if !committing {
			if undoErr := tx.Rollback(context.WithoutCancel(ctx)); undoErr != nil && err != nil {
				err = fmt.Errorf("%w (and rolling back: %w)", err, undoErr)
			}
		}
	}()
	clearer, clears := tx.(Clearer)
	if load.Mode.Clears() && !clears {
		return during(Write, invalid("the sink cannot clear, which %s needs: use APPEND", load.Mode))
	}
	f.plan.encoder, _ = tx.(Encoder)
	f.wantedSize = func() int {
		size := r.ChunkSize
		if sizer, ok := tx.(BatchSizer); ok && size == 0 {
			size = max(sizer.BatchSize(), 0)
		}
		return cmp.Or(size, defaultChunkSize)
	}

	if err := r.write(ctx, reading, f, tx); err != nil {
		return err
	}
	if clears {
		r.result.Cleared = clearer.Cleared()
	}
	if err = ctx.Err(); err == nil && r.BeforeCommit != nil {
		err = r.BeforeCommit(ctx, tx, r.result)
	}
	if err == nil {
		committing = true
		if err = tx.Commit(ctx); err != nil {
			err = &cellerr.Error{Err: err, Unknown: true}
		}
	}
	return during(Write, err)
}

// write gives the sink every row, stores the rejects, and decides whether the load may commit.
func (r *run) write(ctx, reading context.Context, f *flow, tx Tx) (err error) {
	t := &tally{result: &r.result, plan: f.plan}
	defer t.sortCounts()
	if r.Rejects != nil {
		if t.rejects, err = r.Rejects.Begin(ctx, r.feed(&f.plan.load)); err != nil {
			return during(Write, fmt.Errorf("storing rejects: %w", err))
		}
		defer func() {
			if t.rejects != nil {
				t.rejects.Abort()
			}
		}()
	}
	err = f.run(reading, func(b *Batch) error {
		if b.Len() > 0 {
			if err := tx.Write(ctx, b); err != nil {
				return during(Write, &cellerr.Error{Err: err, Cells: slices.Clone(b.sent.cells)})
			}
		}
		if err := t.add(b); err != nil {
			return during(Write, err)
		}
		if r.Progress != nil {
			r.Progress(Progress{r.result.Counters, b.done, b.total})
		}
		return nil
	})
	if finisher, ok := f.reader.(Finisher); ok && err == nil {
		err = finisher.Finish(r.result.Read + t.passed)
	}
	if err == nil {
		err = f.plan.settleColumns(f.reader, &r.result)
	}
	if err != nil {
		return r.inFile(err)
	}
	if rejects := t.rejects; rejects != nil {
		t.rejects = nil
		if r.result.RejectFiles, err = rejects.Commit(ctx); err != nil {
			return during(Write, err)
		}
	}
	if f.plan.exempt {
		return nil
	}
	t.sortCounts()
	return r.inFile(r.verdict())
}

func (r *run) feed(load *Load) reject.Feed {
	feed := reject.Feed{
		File: load.Header.File, Header: load.Header.Names, Separator: load.Header.Separator, JSON: load.Header.JSON,
		References: slices.ContainsFunc(load.Table.Columns, func(c TableColumn) bool { return c.References != "" }),
	}
	if len(r.OtherTables) > 0 {
		feed.Table = r.Table
	}
	return feed
}

// verdict fails a load whose file is too bad to trust.
func (r *run) verdict() error {
	result := &r.result
	phase := Validation
	var problem string
	switch {
	case r.Mode.Clears() && result.Read == 0 && !r.AllowEmpty:
		return fmt.Errorf("%w, and %s would clear those stored; allow_empty lets it", ErrEmpty, r.Mode)
	case result.Read > fewRows && result.Invalid == result.Read:
		problem = "none passed validation, so the file or the definition is likely the wrong one"
	case r.MaxRejects.passedBy(result.Rejected, result.Read):
		problem = "max_rejects is " + r.MaxRejects.String()
	case r.Mode.Clears() && !r.MaxRejects.set && result.Rejected*2 > result.Read:
		problem = string(r.Mode) + " stops past half, unless max_rejects allows more"
	default:
		return nil
	}
	if result.Invalid*2 < result.Rejected {
		phase = Write
	}
	top := result.RejectCounts[0]
	reason := string(top.Code)
	if top.Column != "" {
		reason += fmt.Sprintf(" in %q", top.Column)
	}
	return &Error{phase, fmt.Errorf("%w: %d of %d rows, and %s; the most common reason is %s, and the first reject is on line %d",
		ErrTooManyRejects, result.Rejected, result.Read, problem, reason, result.Samples[0].Line)}
}
