package notify

import (
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

// The totals of a record sort its files by what a reader has to do about them, and sum the loads that changed a table.
type totals struct {
	missing, missingOptional, failed, needAttention []job.FileRecord

	etl.Counters
	loads       int
	tables      []tableChange
	rejectFiles []string
	pushed      bool
	// cutShort says that the execution failed, and no file is the cause.
	cutShort bool
}

// A tableChange is what all loads of an execution did to the size of one table.
type tableChange struct {
	name string
	// lost is negative for a table that grew.
	lost int64
	// byAbsence says that rows went because a file lacked them, and not because it said to delete them.
	byAbsence bool
}

func newTotals(record job.Record) totals {
	t := totals{Counters: record.UnlistedRows}
	for _, file := range record.Files {
		switch {
		case file.Status == job.Missing && file.Optional:
			t.missingOptional = append(t.missingOptional, file)
		case file.Status == job.Missing:
			t.missing = append(t.missing, file)
		case file.Status == job.Failed:
			t.failed = append(t.failed, file)
		case needsAttention(file):
			t.needAttention = append(t.needAttention, file)
		}
		t.pushed = file.Name == pushedName
		for _, load := range file.Loads {
			// A destination that cannot undo keeps the rows of a load that fails.
			if load.Committed() || load.Written > 0 {
				t.add(load)
			}
		}
	}
	t.cutShort = record.Status == job.Failed && len(t.missing)+len(t.failed) == 0
	return t
}

func (t *totals) add(load job.LoadRecord) {
	t.loads++
	t.Read += load.Read
	t.Created += load.Created
	t.Updated += load.Updated
	t.Deleted += load.Deleted
	t.Unchanged += load.Unchanged
	t.Skipped += load.Skipped
	t.Rejected += load.Rejected
	t.Removed += load.Removed
	t.Warned += load.Warned
	if load.Rejected > 0 {
		t.rejectFiles = append(t.rejectFiles, load.RejectFiles...)
	}

	i := slices.IndexFunc(t.tables, func(table tableChange) bool { return table.name == load.Table })
	if i < 0 {
		i = len(t.tables)
		t.tables = append(t.tables, tableChange{name: load.Table})
	}
	t.tables[i].lost += load.Cleared + load.Removed + load.Deleted - load.Created
	if load.Cleared+load.Removed > 0 {
		t.tables[i].byAbsence = true
	}
}

// needsAttention reports whether a file has a warning other than about single rows.
func needsAttention(file job.FileRecord) bool {
	return file.Status == job.Warning &&
		(file.Error != "" || slices.ContainsFunc(file.Loads, func(load job.LoadRecord) bool { return load.Error != "" }))
}
