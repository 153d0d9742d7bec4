package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

var _ job.Tracer = (*Tracer)(nil)

// The keys under which a context has the running execution's first record, and the running load's [etl.LoadInfo].
type (
	execution struct{}
	loadInfo  struct{}
)

// StartExecution starts the span flatfeed.execution.
func (t *Tracer) StartExecution(ctx context.Context, record job.Record) context.Context {
	ctx, _ = t.spans.Start(ctx, "flatfeed.execution", trace.WithTimestamp(record.StartedAt), trace.WithAttributes(
		jobKey.String(record.Job), executionKey.String(record.ID), dateKey.String(record.Date), dryRunKey.Bool(record.DryRun)))
	return context.WithValue(ctx, execution{}, record)
}

// EndExecution ends the span, and counts the execution, its files and its rows.
// Only now is it known which loads of an atomic job have committed.
func (t *Tracer) EndExecution(ctx context.Context, record job.Record) {
	endSpan(ctx, record.Status, record.Failure)
	if record.DryRun {
		return
	}
	name := jobKey.String(record.Job)
	byStatus := metric.WithAttributes(name, statusKey.String(string(record.Status)))
	t.executions.Add(ctx, 1, byStatus)
	t.executionSeconds.Record(ctx, record.Duration().Seconds(), byStatus)
	// A record leaves out the files past its limit, and has only their sums.
	t.countFiles(ctx, record.UnlistedLoaded, name, job.Success)
	t.countFiles(ctx, record.UnlistedSkipped, name, job.Skipped)
	t.countFiles(ctx, record.UnlistedFailed, name, job.Failed)
	t.countRows(ctx, record.UnlistedRows, name, tableKey.String(""))
	for _, file := range record.Files {
		t.countFiles(ctx, 1, name, file.Status)
		for _, load := range file.Loads {
			if load.Status != job.Failed || load.Written > 0 {
				t.countRows(ctx, load.Counters(), name, tableKey.String(load.Table))
			}
		}
	}
}

// StartFile starts the span flatfeed.file.
func (t *Tracer) StartFile(ctx context.Context, name string) context.Context {
	ctx, _ = t.spans.Start(ctx, "flatfeed.file", trace.WithAttributes(fileKey.String(name)))
	return ctx
}

// EndFile ends the span.
func (t *Tracer) EndFile(ctx context.Context, file job.FileRecord) {
	endSpan(ctx, file.Status, file.Failure)
}

// StartLoad starts the span flatfeed.load.
func (t *Tracer) StartLoad(ctx context.Context, info etl.LoadInfo) context.Context {
	record, _ := ctx.Value(execution{}).(job.Record)
	info.DryRun = info.DryRun || record.DryRun
	ctx, _ = t.spans.Start(ctx, "flatfeed.load", trace.WithAttributes(
		tableKey.String(info.Table), modeKey.String(string(info.Mode)), dryRunKey.Bool(info.DryRun)))
	return context.WithValue(ctx, loadInfo{}, info)
}

// EndLoad ends the span with the load's counters, and records its duration. It counts the rows of a load that is no part of a job.
func (t *Tracer) EndLoad(ctx context.Context, result etl.Result, err error) {
	span := trace.SpanFromContext(ctx)
	for _, counter := range result.Counters.LogValue().Group() {
		span.SetAttributes(attribute.Int64("flatfeed.rows."+counter.Key, counter.Value.Int64()))
	}
	status, failure := loadStatus(result, err)
	endSpan(ctx, status, failure)

	info, _ := ctx.Value(loadInfo{}).(etl.LoadInfo)
	if info.DryRun {
		return
	}
	record, inJob := ctx.Value(execution{}).(job.Record)
	table := tableKey.String(info.Table)
	t.loadSeconds.Record(ctx, result.Duration.Seconds(), metric.WithAttributes(jobKey.String(record.Job), table, statusKey.String(string(status))))
	if !inJob && (err == nil || result.DeliveredThrough > 0) {
		t.countRows(ctx, result.Counters, jobKey.String(""), table)
	}
}

// loadStatus describes a failure by its stage alone, since the error's text may quote a cell.
func loadStatus(result etl.Result, err error) (job.Status, job.Failure) {
	if err != nil {
		failure := job.Failure{Error: "the load failed"}
		if staged, ok := errors.AsType[*etl.Error](err); ok {
			failure.Stage = staged.Phase
		}
		return job.Failed, failure
	}
	if result.Rejected+result.Warned > 0 || result.NotRemoved != "" {
		return job.Warning, job.Failure{}
	}
	return job.Success, job.Failure{}
}

func endSpan(ctx context.Context, status job.Status, failure job.Failure) {
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(statusKey.String(string(status)))
	if failure.Stage != "" {
		span.SetAttributes(stageKey.String(string(failure.Stage)))
	}
	if status == job.Failed {
		span.SetStatus(codes.Error, failure.Error)
	}
	span.End()
}

func (t *Tracer) countFiles(ctx context.Context, files int, name attribute.KeyValue, status job.Status) {
	if files > 0 {
		t.files.Add(ctx, int64(files), metric.WithAttributes(name, statusKey.String(string(status))))
	}
}

// countRows adds each counter but read, which is the sum of others.
func (t *Tracer) countRows(ctx context.Context, counters etl.Counters, name, table attribute.KeyValue) {
	for _, counter := range counters.LogValue().Group() {
		if rows := counter.Value.Int64(); rows > 0 && counter.Key != "read" {
			t.rows.Add(ctx, rows, metric.WithAttributes(name, table, outcomeKey.String(counter.Key)))
		}
	}
}
