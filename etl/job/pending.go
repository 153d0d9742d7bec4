package job

import (
	"context"
	"errors"
	"time"

	"github.com/flatfeed/flatfeed/source"
)

// Check returns the job's first mistake, as a [*CheckError]. It touches nothing.
func (j Job) Check() error { return j.checkIdentity() }

func (j *Job) checkIdentity() error { return nil }

func (r Rejects) location() source.Location { return r.Location }

// Run makes one execution: it waits for the job's lock, finds the files, loads
// those that are new, and stores and returns the record.
//
// The error is nil unless the record's status is [Failed], or there was no
// execution at all: the record then has no ID, and the error is a [*CheckError],
// [ErrInactive] or [ErrAlreadyRun]. Rejected rows are no error.
func (j Job) Run(ctx context.Context, options Options) (Record, error) {
	return Record{}, errors.ErrUnsupported
}

// Push loads a JSON array of objects through the job's first load of a table. It
// takes no lock, never clears the table, and never fails for its rejects. Its
// results are those of [Job.Run], and it also has no record for a table that the
// job does not load ([ErrNotFound]) or for [ErrKeyReused].
//
// A key that is not empty commits with the rows. Any other push with that key to
// that table, at the same time or later, loads nothing and returns the first one's record.
func (j Job) Push(ctx context.Context, table string, rows []byte, key string) (Record, error) {
	return Record{}, errors.ErrUnsupported
}

// A Delivery is a date that a run has work for. To run it, give its Date, Files
// and CatchUp to [Options] as Date, Only and CatchUp.
type Delivery struct {
	Date time.Time
	// Files are those of the date that are new to the ledger by their size or
	// time, or that [After] has yet to act on.
	Files []source.FileInfo
	// CatchUp says that these are numbered catch-up files.
	CatchUp bool
}

// Look returns the dates whose required files are all there and that have
// something new, oldest first, without those left behind. It reads no file, takes
// no lock and leaves no record, and opens the destination only if it finds files.
func (j Job) Look(ctx context.Context) ([]Delivery, error) { return nil, errors.ErrUnsupported }
