package reject

import (
	"context"
	"slices"
	"sync"
)

// An Output takes the rejects of loads. [Files] and [Collector] are the usual ones.
type Output interface {
	Begin(ctx context.Context, feed Feed) (Writer, error)
}

// A Writer takes the rejects of one load, in file order, from one goroutine.
// The load ends with either Commit or Abort.
type Writer interface {
	// Write takes one reject. The pointer and its slices expire on return; the strings stay valid.
	Write(r *Reject) error
	// Commit stores the rejects safely, and returns the names of the files that
	// hold them, if any. It is called before the rows commit, and also when the
	// load fails for its number of rejects.
	Commit(ctx context.Context) (files []string, err error)
	// Abort discards the rejects.
	Abort()
}

// A Feed describes the input that rejects come from.
type Feed struct {
	File      string   // its name, if it has one
	Header    []string // as the file spells it
	Separator string   // empty where the input has none
	JSON      bool     // rows are JSON objects
	Workbook  bool     // rows are those of a sheet
	// Table is the table that refuses the rows, where the file feeds several.
	Table string
	// References reports whether the table refers to another.
	References bool
	// RejectFile says that the input is itself a reject file.
	RejectFile bool
	// DryRun says that the load will be undone. [Files] then writes nothing.
	DryRun bool
}

// A Collector keeps rejects in memory, for tests and small inputs. The zero
// value is ready to use, and several loads may share one.
type Collector struct {
	// Limit keeps only the first so many rejects of each load. The default is all.
	Limit int

	mu      sync.Mutex
	rejects []Reject
}

// Rejects returns the rejects of the loads that have ended, in order.
func (c *Collector) Rejects() []Reject {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.rejects)
}

// Begin implements [Output].
func (c *Collector) Begin(context.Context, Feed) (Writer, error) { return &collection{into: c}, nil }

type collection struct {
	into    *Collector
	rejects []Reject
}

func (c *collection) Write(r *Reject) error {
	if limit := c.into.Limit; limit <= 0 || len(c.rejects) < limit {
		c.rejects = append(c.rejects, r.Clone())
	}
	return nil
}

func (c *collection) Commit(context.Context) ([]string, error) {
	c.into.mu.Lock()
	defer c.into.mu.Unlock()
	c.into.rejects = append(c.into.rejects, c.rejects...)
	return nil, nil
}

func (c *collection) Abort() {}
