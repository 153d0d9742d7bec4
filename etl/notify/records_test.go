package notify

import (
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/reject"
)

// cell stands wherever a record in memory can hold a row's data.
const cell = "ada@private.example"

func record(status job.Status, files ...job.FileRecord) job.Record {
	started := time.Date(2022, 8, 31, 2, 0, 0, 0, time.UTC)
	return job.Record{
		ID: "0182f1a0-5c00-7c3e-9d41-6b1f0e2a7c55", Job: "crm", Status: status, Date: "2022-08-31",
		StartedAt: started, FinishedAt: started.Add(7 * time.Second), Files: files,
	}
}

// counted returns a file with one load that committed.
func counted(name, table string, mode etl.Mode, c etl.Counters) job.FileRecord {
	l := job.LoadRecord{Table: table, Mode: mode, Status: job.Success, Written: c.Written()}
	l.Created, l.Updated, l.Deleted, l.Unchanged, l.Skipped, l.Rejected = c.Created, c.Updated, c.Deleted, c.Unchanged, c.Skipped, c.Rejected
	l.Read = c.Created + c.Updated + c.Deleted + c.Unchanged + c.Skipped + c.Rejected
	l.Cleared, l.Removed, l.Warned = c.Cleared, c.Removed, c.Warned
	if c.Rejected+c.Warned > 0 {
		l.Status = job.Warning
	}
	return job.FileRecord{Name: name, Status: l.Status, Loads: []job.LoadRecord{l}}
}

func loaded(name, table string) job.FileRecord {
	return counted(name, table, etl.CreateOrUpdate, etl.Counters{Created: 310, Updated: 2170, Unchanged: 10000})
}

func withRejects(name, header string) job.FileRecord {
	file := counted(name, "customers", etl.CreateOrUpdate, etl.Counters{Created: 310, Updated: 2127, Unchanged: 10000, Rejected: 43})
	l := &file.Loads[0]
	l.IgnoredColumns = []string{"Fax"}
	l.RejectCounts = []job.RejectCount{
		{Column: header, Reason: reject.InvalidFieldValue, Count: 40},
		{Column: "email", Reason: reject.MissingFieldValue, Count: 2},
		{Reason: reject.MalformedRow, Count: 1},
	}
	l.RejectSamples = []job.RejectSample{{Line: 4, Column: header, Reason: reject.InvalidFieldValue, Value: cell, Cells: []string{cell}}}
	l.RejectFiles = []string{"crm/customers_20220831.customers.5f2c91ab.reject.csv"}
	return file
}

func withWarnings(name string) job.FileRecord {
	file := counted(name, "orders", etl.Append, etl.Counters{Created: 80, Skipped: 20, Warned: 3})
	file.Loads[0].WarningSamples = []job.RejectSample{{Line: 12, Column: "total", Detail: "total: must be under 10000", Value: cell, Cells: []string{cell}}}
	return file
}

func failed(name, cause string, transient bool) job.FileRecord {
	failure := job.Failure{Error: cause, Stage: etl.Validation, Transient: transient}
	return job.FileRecord{Name: name, Status: job.Failed, Failure: failure, Loads: []job.LoadRecord{{
		Table: "tickets", Mode: etl.CreateOnly, Status: job.Failed, Failure: failure,
	}}}
}

func missing(name string, optional bool) job.FileRecord {
	return job.FileRecord{Name: name, Status: job.Missing, Optional: optional}
}
