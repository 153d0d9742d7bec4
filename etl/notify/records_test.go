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

func loaded(name, table string) job.FileRecord {
	return job.FileRecord{Name: name, Status: job.Success, Loads: []job.LoadRecord{{
		Table: table, Mode: etl.CreateOrUpdate, Status: job.Success, Read: 12480, Created: 310, Updated: 2170, Unchanged: 10000,
	}}}
}

func withRejects(name, header string) job.FileRecord {
	return job.FileRecord{Name: name, Status: job.Warning, Loads: []job.LoadRecord{{
		Table: "customers", Mode: etl.CreateOrUpdate, Status: job.Warning, Read: 12480, Created: 310, Updated: 2127, Unchanged: 10000, Rejected: 43,
		IgnoredColumns: []string{"Fax"},
		RejectCounts: []job.RejectCount{
			{Column: header, Reason: reject.InvalidFieldValue, Count: 40},
			{Column: "email", Reason: reject.MissingFieldValue, Count: 2},
			{Reason: reject.MalformedRow, Count: 1},
		},
		RejectSamples: []job.RejectSample{{Line: 4, Column: header, Reason: reject.InvalidFieldValue, Value: cell, Cells: []string{cell}}},
		RejectFiles:   []string{"crm/customers_20220831.customers.5f2c91ab.reject.csv"},
	}}}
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
