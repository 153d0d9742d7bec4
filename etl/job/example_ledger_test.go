package job_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
)

// An outbox stands for a store of your own, in which rows and ledger entries commit together.
type outbox struct {
	// lock is held by one connection at a time, which is the simplest way to give each job one execution at a time.
	lock     sync.Mutex
	messages []string
	ledger   map[[2]string]string // by table and key
}

func (o *outbox) Open(_ context.Context, _ string, access etl.Access) (etl.Conn, error) {
	o.lock.Lock()
	if access == etl.DryRun {
		return outboxConn{&outbox{ledger: maps.Clone(o.ledger)}, &o.lock}, nil
	}
	return outboxConn{o, &o.lock}, nil
}

type outboxConn struct {
	store *outbox
	lock  *sync.Mutex
}

func (c outboxConn) Table(name string) etl.Sink { return outboxTable{c.store, name} }
func (c outboxConn) Close() error               { c.lock.Unlock(); return nil }

func (c outboxConn) ReadLedger(_ context.Context, table string, keys []string) (map[string]string, error) {
	values := make(map[string]string)
	for _, key := range keys {
		if value, ok := c.store.ledger[[2]string{table, key}]; ok {
			values[key] = value
		}
	}
	return values, nil
}

type outboxTable struct {
	store *outbox
	name  string
}

func (t outboxTable) Begin(context.Context, etl.Load) (etl.Tx, error) {
	return &outboxTx{outboxTable: t, entries: make(map[[2]string]string)}, nil
}

type outboxTx struct {
	outboxTable
	messages []string
	entries  map[[2]string]string
}

func (t *outboxTx) Write(_ context.Context, b *etl.Batch) error {
	for i := range b.Len() {
		t.messages = append(t.messages, fmt.Sprint(b.Row(i)))
	}
	return nil
}

func (t *outboxTx) WriteLedger(_ context.Context, entries []etl.LedgerEntry) error {
	for _, e := range entries {
		key := [2]string{t.name, e.Key}
		if _, there := t.store.ledger[key]; there && e.Once {
			return etl.ErrEntered
		}
		t.entries[key] = e.Value
	}
	return nil
}

func (t *outboxTx) Commit(context.Context) error {
	t.store.messages = append(t.store.messages, t.messages...)
	maps.Copy(t.store.ledger, t.entries)
	return nil
}

func (*outboxTx) Rollback(context.Context) error { return nil }

// A destination of your own gets each file exactly once by keeping the ledger: ReadLedger on its connection, and WriteLedger on its transaction.
func Example_customLedger() {
	var inbox, rejects source.MemoryDir
	store := &outbox{ledger: make(map[[2]string]string)}
	domain := transform.Func(func(email string) (string, error) { return email[strings.IndexByte(email, '@')+1:], nil })
	signups := job.Job{
		Name: "signups", Location: &inbox, Destination: store, Rejects: job.Rejects{Location: &rejects},
		Files: []job.File{{Regex: `.*\.csv`, Loads: []job.Load{{
			Table: "signups", Mode: etl.Append, Columns: []etl.Column{{Name: "email", Transform: domain}},
		}}}},
	}
	for _, name := range []string{"monday.csv", "monday.csv", "tuesday.csv"} {
		inbox.Set(name, "id,email\n1,ada@"+name[:3]+".example\n", time.Now())
		record, err := signups.Run(context.Background(), job.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.Status, store.messages)
	}
	// Output:
	// SUCCESS [[1 mon.example]]
	// SKIPPED [[1 mon.example]]
	// SUCCESS [[1 mon.example] [1 tue.example]]
}
