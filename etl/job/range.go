package job

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
)

// RunDates makes one execution for each date from first to last, as their own zones have them, and
// gives what [Job.Run] returns for each. It stops after the first error. In a dry run each date sees
// what the earlier ones did, and all is undone at the end.
func (j Job) RunDates(ctx context.Context, options Options, first, last time.Time) iter.Seq2[Record, error] {
	first = pattern.DayOf(first)
	last = pattern.DayOf(last)
	return func(yield func(Record, error) bool) {
		if options.Input != nil || last.Before(first) {
			yield(Record{}, mistake("date", errors.New("a range of dates starts with the earlier one, and is for the job's own files")))
			return
		}
		j := j
		if options.DryRun && j.Destination != nil {
			held := &heldDestination{destination: j.Destination}
			defer held.close()
			j.Destination = held
		}
		for day := first; !day.After(last); day = day.AddDate(0, 0, 1) {
			onDay := options
			onDay.Date = day
			record, err := j.Run(ctx, onDay)
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// A heldDestination gives one connection to several dry runs, since closing it undoes what they did.
type heldDestination struct {
	destination etl.Destination
	conn        etl.Conn
}

func (h *heldDestination) Unwrap() etl.Destination { return h.destination }

func (h *heldDestination) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	return h.OpenScope(ctx, job, "", access)
}

func (h *heldDestination) OpenScope(ctx context.Context, job, scope string, access etl.Access) (etl.Conn, error) {
	if h.conn == nil {
		conn, err := open(ctx, h.destination, job, scope, access)
		if err != nil {
			return nil, err
		}
		h.conn = conn
	}
	return heldConn{h.conn}, nil
}

func (h *heldDestination) close() {
	if h.conn != nil {
		_ = h.conn.Close() // a connection that breaks undoes its dry run too
	}
}

// A heldConn stays open when an execution closes it.
type heldConn struct{ conn etl.Conn }

func (h heldConn) Table(name string) etl.Sink { return h.conn.Table(name) }
func (h heldConn) Unwrap() etl.Conn           { return h.conn }
func (heldConn) Close() error                 { return nil }
