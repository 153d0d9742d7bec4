package etl

import (
	"fmt"
	"strconv"

	"github.com/flatfeed/flatfeed/reject"
)

// Counters account for every row: Read is the sum of the next five.
type Counters struct {
	Read      int64
	Created   int64
	Updated   int64
	Deleted   int64
	Unchanged int64
	Rejected  int64
	// Cleared counts the stored rows that a clearing mode removed.
	Cleared int64
}

// Written returns the number of rows that changed the table.
func (c Counters) Written() int64 { return c.Created + c.Updated + c.Deleted }

// String lists the counters that are not zero, after Read.
func (c Counters) String() string {
	s := fmt.Sprintf("read %d", c.Read)
	names := [...]string{"created", "updated", "deleted", "unchanged", "rejected", "cleared"}
	for i, n := range [...]int64{c.Created, c.Updated, c.Deleted, c.Unchanged, c.Rejected, c.Cleared} {
		if n != 0 {
			s += fmt.Sprintf(", %s %d", names[i], n)
		}
	}
	return s
}

// A Result is what a load did. After a failure it tells how far the load came,
// and counts nothing as written or cleared.
type Result struct {
	Counters
	// HeaderLine is the header's line in the file, or 0 if it has none.
	HeaderLine int64
	// MissingColumns are the table's columns that the file does not have.
	MissingColumns []string
	// IgnoredColumns are the headers that no column takes.
	IgnoredColumns []string
	// TransformFailures counts, by column, the steps that could not be applied.
	TransformFailures map[string]int64

	// Invalid counts the rejected rows that failed validation, and so never reached the sink.
	Invalid int64
	// RejectCounts has the reasons for rejects, the most frequent first.
	RejectCounts []reject.Count
	// Samples are the first 20 rejects.
	Samples []reject.Reject
	// Examples has the first reject for each of the first 100 reasons, however
	// far down the file. Only a malformed row's has Cells.
	Examples []reject.Reject
	// RejectFiles are the names of the reject files in their store.
	RejectFiles []string
}

// Progress is how far a load has come. None of it is committed yet.
type Progress struct {
	Counters
	// Bytes of the input have been loaded, of TotalBytes. Either is 0 if it is not known.
	Bytes, TotalBytes int64
}

// A Limit is a number of rows, or a share of those read. The zero value is no limit.
type Limit struct {
	amount     float64
	set, share bool
}

// AtMost is a limit of so many rows.
func AtMost(rows int64) Limit { return Limit{amount: float64(rows), set: true} }

// Percent is a limit of so many in a hundred rows read.
func Percent(percent float64) Limit { return Limit{amount: percent, set: true, share: true} }

// String returns the limit as a definition spells it: 10, 5%, or nothing.
func (l Limit) String() string {
	if !l.set {
		return ""
	}
	s := strconv.FormatFloat(l.amount, 'f', -1, 64)
	if l.share {
		s += "%"
	}
	return s
}

func (l Limit) passedBy(rows, read int64) bool {
	if l.share {
		// Dividing rounds as the percentage did, so that exactly 0.7% is not past 0.7%.
		return rows > 0 && float64(rows*100)/float64(read) > l.amount
	}
	return l.set && float64(rows) > l.amount
}
