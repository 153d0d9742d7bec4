package main

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"time"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/notify"
)

// A request is what run or load asks of a job, and how the answer is to be printed.
type request struct {
	definition *definition.Definition
	options    job.Options
	// lastDate, unless it is zero, asks for an execution for each date from that of the options.
	lastDate time.Time
	asJSON   bool
	flagFor  flagFinder
	// reload spells the command that loads a reject file.
	reload func(rejects string) string
}

func (r request) executions(ctx context.Context, j *job.Job) iter.Seq2[job.Record, error] {
	if !r.lastDate.IsZero() {
		return j.RunDates(ctx, r.options, r.options.Date, r.lastDate)
	}
	return func(yield func(job.Record, error) bool) { yield(j.Run(ctx, r.options)) }
}

// notifyWait is how long the command stays for notifications that need another try.
const notifyWait = 15 * time.Second

// run makes the executions of a request, and prints them.
func (a *app) run(ctx context.Context, r request) error {
	var sender notify.Sender
	j := r.definition.Job
	if _, err := sender.Attach(&j, r.definition.Notify); err != nil {
		return wrongCall(err)
	}
	var records []job.Record
	var notRun error
	stopProgress := showProgress(a.stderr, &j)
	for record, err := range r.executions(ctx, &j) {
		if record.ID == "" {
			notRun = r.flagFor.hintError(err)
			break
		}
		records = append(records, r.flagFor.hintRecord(record))
	}
	stopProgress()
	if len(records) == 0 {
		return notRun
	}

	// Neither of these failures undoes a load, so neither changes the status.
	a.warn(a.print(r, records, ctx.Err() != nil))
	wait, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyWait)
	defer cancel()
	a.warn(sender.Close(wait))
	if notRun != nil {
		return notRun
	}
	return exitFor(records)
}

func (a *app) warn(err error) {
	if err != nil {
		newPrinter(a.stderr).line("flatfeed: warning: %s", err)
	}
}

func (a *app) print(r request, records []job.Record, interrupted bool) (err error) {
	switch {
	case r.asJSON && r.lastDate.IsZero():
		err = printJSON(a.stdout, records[0])
	case r.asJSON:
		err = printJSON(a.stdout, records)
	default:
		p := newPrinter(a.stdout)
		for _, record := range records {
			if len(records) > 1 {
				p.line("%s", p.paint(bold, record.Date))
			}
			s := summary{printer: p, rejectFolder: r.definition.RejectFolder(), interrupted: interrupted}
			s.print(record)
			s.advise(r, record)
		}
		err = p.err
	}
	// The log of a run from cron often has only standard error.
	if last := records[len(records)-1]; last.Status == job.Failed && (r.asJSON || !sameFile(a.stdout, a.stderr)) {
		p := newPrinter(a.stderr)
		p.line("%s %s failed: %s", p.paint(red, "flatfeed:"), last.Job, oneLine(last.Error))
	}
	return err
}

// exitFor returns the exit of the worst of some executions, or nil for status 0.
func exitFor(records []job.Record) (err error) {
	for _, record := range records {
		switch record.Status {
		case job.Failed:
			return exit{status: exitFailed}
		case job.Warning:
			err = exit{status: exitWarning}
		}
	}
	return err
}

func printJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
