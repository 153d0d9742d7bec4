package sink

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
)

// ledgeredTables are a [Database] and its ledger. Whoever changes the ledger holds the database's lock.
type ledgeredTables struct {
	database Database

	// mu keeps a reader from seeing the ledger of one commit with the tables of another.
	mu     sync.Mutex
	ledger map[ledgerKey]string
}

type ledgerKey struct{ table, key string }

func (t *ledgeredTables) copyFrom(other *ledgeredTables) {
	t.mu.Lock()
	defer t.mu.Unlock()
	other.mu.Lock()
	defer other.mu.Unlock()
	t.ledger = maps.Clone(other.ledger)
	t.database.copyFrom(&other.database)
}

func (c *memoryConn) ReadLedger(_ context.Context, table string, keys []string) (map[string]string, error) {
	c.tables.mu.Lock()
	defer c.tables.mu.Unlock()
	values := make(map[string]string)
	for _, key := range keys {
		if value, ok := c.tables.ledger[ledgerKey{table, key}]; ok {
			values[key] = value
		}
	}
	return values, nil
}

func (c *memoryConn) ScanLedger(_ context.Context, table, prefix, after string, limit int) (page []etl.LedgerEntry, _ error) {
	c.tables.mu.Lock()
	defer c.tables.mu.Unlock()
	for at, value := range c.tables.ledger {
		if at.table == table && strings.HasPrefix(at.key, prefix) && at.key > after {
			page = append(page, etl.LedgerEntry{Key: at.key, Value: value})
		}
	}
	slices.SortFunc(page, func(a, b etl.LedgerEntry) int { return strings.Compare(a.Key, b.Key) })
	return page[:min(max(limit, 0), len(page))], nil
}

func (c *memoryConn) RemoveLedger(ctx context.Context, table string, keys []string) error {
	if err := c.tables.database.writeLock.take(ctx); err != nil {
		return err
	}
	defer c.tables.database.writeLock.release()
	c.tables.mu.Lock()
	defer c.tables.mu.Unlock()
	for _, key := range keys {
		delete(c.tables.ledger, ledgerKey{table, key})
	}
	return nil
}

// A ledgeredTx is a load that commits ledger entries with its rows.
type ledgeredTx struct {
	*memoryTx
	tables  *ledgeredTables
	entries map[ledgerKey]string
}

func (t *ledgeredTx) WriteLedger(_ context.Context, entries []etl.LedgerEntry) error {
	t.tables.mu.Lock()
	defer t.tables.mu.Unlock()
	for _, e := range entries {
		key := ledgerKey{t.memory.name, e.Key}
		if e.Once && (t.tables.ledger[key] != "" || t.entries[key] != "") {
			return etl.ErrEntered
		}
		t.entries[key] = e.Value
	}
	return nil
}

func (t *ledgeredTx) Commit(ctx context.Context) error {
	t.tables.mu.Lock()
	defer t.tables.mu.Unlock()
	if t.tables.ledger == nil {
		t.tables.ledger = make(map[ledgerKey]string)
	}
	maps.Copy(t.tables.ledger, t.entries)
	return t.memoryTx.Commit(ctx)
}
