package sinktest

import (
	"context"

	"github.com/flatfeed/flatfeed/etl"
)

type ledgerPruner interface {
	ScanLedger(ctx context.Context, table, prefix, after string, limit int) ([]etl.LedgerEntry, error)
	RemoveLedger(ctx context.Context, table string, keys []string) error
}

type historyPruner interface {
	PruneExecutions(ctx context.Context, before string) error
}

type stateLister interface {
	ListState(ctx context.Context, prefix string) (map[string]string, error)
}
