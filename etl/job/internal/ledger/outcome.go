package ledger

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// An Outcome is the part of a load's record that commits with its rows, for a process that dies before it stores the whole.
type Outcome struct {
	Name  string `json:"name"`
	Entry string `json:"entry,omitempty"`
	Table string `json:"table"`
	// At is when the load was about to commit.
	At   time.Time    `json:"at"`
	Rows etl.Counters `json:"rows"`
	// These are the fields of [etl.Result].
	Invalid      int64  `json:"invalid,omitempty"`
	TableCreated bool   `json:"table_created,omitempty"`
	NotRemoved   string `json:"not_removed,omitempty"`
	// Reasons are the counts of the rejects, as a record has them.
	Reasons []Reason `json:"reasons,omitempty"`
}

// A Reason is the number of rows refused for one reason in one column.
type Reason struct {
	Column string `json:"column"`
	Code   string `json:"reason"`
	Rows   int64  `json:"count"`
}

// LoadedBy returns the entries of the files that an execution has loaded into some tables, in the order of their commits.
// It reads all the tables' entries of files. There are none unless the destination can list them.
func (l *Ledger) LoadedBy(ctx context.Context, execution string, tables []string) (loaded []FileEntry, err error) {
	collect := func(entries []etl.LedgerEntry) error {
		for _, stored := range entries {
			var entry FileEntry
			if json.Unmarshal([]byte(stored.Value), &entry) == nil && entry.Execution == execution && entry.Outcome != nil {
				loaded = append(loaded, entry)
			}
		}
		return nil
	}
	for _, table := range tables {
		// The prefix takes in the keys that are hashed.
		if err := l.scan(ctx, table, "file", collect); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(loaded, func(a, b FileEntry) int { return a.Outcome.At.Compare(b.Outcome.At) })
	return loaded, nil
}
