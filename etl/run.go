package etl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/internal/cellerr"
	"github.com/flatfeed/flatfeed/reject"
)

const defaultChunkSize = 64 << 10

// Run does the load. Rejected rows are no error: they are in the result, and go
// to Rejects. An error means that nothing was committed, unless it is
// [ErrCommitUnknown]; [errors.As] finds the [Error] that has its phase.
//
// When ctx ends, Run rolls back. No goroutine outlives it.
func (p Pipeline) Run(ctx context.Context) (Result, error) {
	p.setDefaults()
	if p.Tracer != nil {
		ctx = p.Tracer.StartLoad(ctx, LoadInfo{Table: p.Table, Mode: p.Mode, DryRun: p.DryRun})
	}
	started := time.Now()
	r := run{pipeline: &p, sink: CapabilitiesOf(p.Sink)}
	err := r.load(ctx)
	r.result.Duration = time.Since(started)
	if err != nil && !r.sink.Immediate {
		r.result.forgetWrites()
	}
	// Whatever a sink or a source made of the cancellation, callers can test for it.
	if cause := ctx.Err(); err != nil && cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	r.logEnd(ctx, err)
	if p.Tracer != nil {
		p.Tracer.EndLoad(ctx, r.result, err)
	}
	return r.result, err
}

// A run is one call of Run.
type run struct {
	pipeline *Pipeline
	sink     Capabilities
	file     string
	result   Result
}

func (r *run) logEnd(ctx context.Context, err error) {
	logger := r.pipeline.Logger
	switch {
	case logger == nil:
	case err != nil:
		logger.ErrorContext(ctx, "load failed", "file", r.file, "error", cellerr.WithoutCells(err), "rows", r.result.Counters, "duration", r.result.Duration)
	case r.pipeline.DryRun:
		logger.InfoContext(ctx, "dry run ended", "file", r.file, "rows", r.result.Counters, "duration", r.result.Duration)
	default:
		logger.InfoContext(ctx, "load committed", "file", r.file, "rows", r.result.Counters, "duration", r.result.Duration)
	}
}

// inFile gives an error of the input its file's name and its phase.
func inFile(file string, err error) error {
	if err != nil && file != "" {
		err = fmt.Errorf("%s: %w", file, err)
	}
	return during(Validation, err)
}

func (r *run) load(ctx context.Context) error {
	p := r.pipeline
	if p.Sink == nil {
		return during(Validation, badSetting("sink", "it needs a Source and a Sink"))
	}
	s, err := p.describe(ctx)
	if err != nil {
		return err
	}

	reading, stop := context.WithCancel(ctx)
	defer stop()
	reader, err := p.Source.Open(reading)
	if err != nil {
		return during(Validation, err)
	}
	defer reader.Close() // a load commits only after Next has vouched for the whole input
	pl, err := r.readHeader(s, reader)
	if err == nil && p.BeforeBegin != nil {
		err = p.BeforeBegin(ctx, pl.load)
	}
	if err != nil {
		return inFile(r.file, err)
	}
	if pl.taken != nil {
		defer pl.taken.earlier.Close()
	}

	f := &flow{reader: reader, plan: pl, workers: cmp.Or(p.Workers, runtime.GOMAXPROCS(0)), stop: stop}
	f.newWorker = func(ctx context.Context) (*worker, error) {
		prepared := s.stages
		s.stages = nil
		return p.newWorker(ctx, pl, prepared)
	}
	return r.transact(ctx, reading, f)
}

// describe checks the pipeline, and lays it over the table that its sink has, if any.
func (p *Pipeline) describe(ctx context.Context) (*shape, error) {
	if err := p.checkSettings(); err != nil {
		return nil, during(Validation, err)
	}
	if p.Source == nil {
		return nil, during(Validation, badSetting("source", "it needs a Source and a Sink"))
	}
	if err := ctx.Err(); err != nil {
		return nil, during(Write, err)
	}
	var stored *Table
	describer, describes := As[Describer](p.Sink)
	if describes {
		var err error
		if stored, err = describer.Describe(ctx); err != nil {
			return nil, during(Write, err)
		}
	}
	if p.MustExist && stored == nil {
		cause := fmt.Errorf("the table %s is not there, and must_exist keeps it from being made", cmp.Or(p.Table, "of the sink"))
		if !describes {
			cause = errors.New("must_exist needs a sink that can describe its table" + unwrapHint)
		}
		return nil, during(Write, &SettingError{Setting: "must_exist", Err: cause})
	}
	s, err := p.shape(stored)
	if lack, ok := errors.AsType[*SettingError](err); ok && lack.Setting == "key" && !describes && p.Sink != nil {
		err = fmt.Errorf("%w; the sink does not describe its table%s", err, unwrapHint)
	}
	if err != nil {
		return nil, during(Validation, err)
	}
	s.described = describes
	return s, nil
}

// readHeader makes the plan, and holds it to what the sink can do.
func (r *run) readHeader(s *shape, reader Reader) (*plan, error) {
	p := r.pipeline
	header, err := reader.Header(p.want(s))
	r.file = header.File
	if err != nil {
		return nil, err
	}
	r.result.HeaderLine = header.Line
	r.result.SkippedLines = header.SkippedLines
	r.result.IgnoredSheets = header.IgnoredSheets
	absent, _ := survey(reader)
	pl, err := p.plan(s, header, absent)
	if err != nil {
		return nil, err
	}
	r.result.MissingColumns = pl.missing
	r.result.IgnoredColumns = pl.ignored
	r.result.TableCreated = s.described && s.stored == nil
	return pl, during(Write, r.sink.check(&pl.load))
}

// transact rolls back on every way out but the commit, a panic included.
func (r *run) transact(ctx, reading context.Context, f *flow) (err error) {
	p := r.pipeline
	load := &f.plan.load
	if p.Logger != nil {
		p.Logger.DebugContext(ctx, "load began", "file", r.file, "mode", load.Mode)
	}
	tx, err := p.Sink.Begin(ctx, *load)
	if err != nil {
		return during(Write, err)
	}
	committing := false
	defer func() {
		if committing {
			return
		}
		undoErr := tx.Rollback(context.WithoutCancel(ctx))
		switch {
		case undoErr == nil:
		case err == nil:
			err = during(Write, fmt.Errorf("undoing the dry run: %w", undoErr))
		default:
			err = fmt.Errorf("%w (and rolling back: %w)", err, undoErr)
		}
	}()
	if err := checkTx(tx, load); err != nil {
		return during(Write, err)
	}
	f.wantedSize = p.chunkSizer(tx)

	if err := r.write(ctx, reading, f, tx); err != nil {
		return err
	}
	err = ctx.Err()
	if err == nil && p.BeforeCommit != nil {
		err = p.BeforeCommit(ctx, tx, r.result)
	}
	if err != nil || p.DryRun {
		return during(Write, err)
	}
	committing = true
	if err := tx.Commit(ctx); err != nil {
		return during(Write, &cellerr.Error{Err: err, Unknown: true})
	}
	return nil
}

func (p *Pipeline) chunkSizer(tx Tx) func() int {
	sizer, ok := As[BatchSizer](tx)
	if !ok || p.ChunkSize > 0 {
		return func() int { return cmp.Or(p.ChunkSize, defaultChunkSize) }
	}
	return func() int { return cmp.Or(max(sizer.BatchSize(), 0), defaultChunkSize) }
}

// write gives the sink every row, stores the rejects, and decides whether the load may commit.
func (r *run) write(ctx, reading context.Context, f *flow, tx Tx) error {
	p := r.pipeline
	writer, err := p.newBatchWriter(ctx, f.plan, tx)
	if err != nil {
		return during(Write, err)
	}
	t := newTally(&r.result, f.plan)
	if p.Rejects != nil {
		if t.rejects, err = p.Rejects.Begin(ctx, p.feed(f.plan)); err != nil {
			return during(Write, fmt.Errorf("storing rejects: %w", err))
		}
		defer func() {
			if t.rejects != nil {
				t.rejects.Abort()
			}
		}()
	}

	err = r.writeRows(ctx, reading, f, writer, t)
	t.sortCounts()
	switch {
	case err == nil:
		err = r.storeRejects(ctx, t)
	case r.sink.Immediate:
		err = errors.Join(err, r.storeRejects(context.WithoutCancel(ctx), t))
	}
	if err == nil && !f.plan.exempt {
		err = inFile(r.file, p.checkRejects(&r.result, t.dropped))
	}
	if err == nil {
		err = r.remove(ctx, writer)
	}
	if err != nil && r.sink.Immediate {
		r.result.DeliveredThrough = t.lastLine
	}
	return err
}

func (r *run) writeRows(ctx, reading context.Context, f *flow, writer *batchWriter, t *tally) error {
	err := f.run(reading, func(b *Batch) error {
		err := writer.write(ctx, b)
		switch {
		case err == nil:
			err = t.add(b)
		case r.sink.Immediate:
			err = errors.Join(err, t.addDelivered(b))
		}
		if err == nil && r.pipeline.Progress != nil {
			r.pipeline.Progress(Progress{r.result.Counters, b.done, b.total})
		}
		return during(Write, err)
	})
	if finisher, ok := f.reader.(Finisher); ok && err == nil {
		err = finisher.Finish(r.result.Read + t.passed)
	}
	if err == nil {
		err = f.plan.settleColumns(f.reader, &r.result)
	}
	return inFile(r.file, err)
}

func (r *run) storeRejects(ctx context.Context, t *tally) (err error) {
	if rejects := t.rejects; rejects != nil {
		t.rejects = nil
		r.result.RejectFiles, err = rejects.Commit(ctx)
	}
	return during(Write, err)
}

func (p *Pipeline) feed(pl *plan) reject.Feed {
	load := &pl.load
	refers := func(c TableColumn) bool { return c.References != "" || c.looksUp() }
	feed := reject.Feed{
		File:       load.Header.File,
		Header:     load.Header.Names,
		Separator:  load.Header.Separator,
		JSON:       load.Header.JSON,
		Workbook:   load.Header.Sheet != "",
		References: slices.ContainsFunc(load.Table.Columns, refers),
		RejectFile: load.RejectFile,
		DryRun:     p.DryRun,
	}
	if len(p.OtherTables) > 0 {
		feed.Table = p.Table
	}
	return feed
}
