package dbtest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
)

const benchRows = 640_000

// Loads times 640,000 rows, in several shapes of file and table.
func Loads(b *testing.B, open func(testing.TB) DB) {
	const (
		rest        = "name text, born date, address text, seen timestamptz"
		plain       = "create table t (id integer primary key, mail text, kind integer, balance numeric(12,2), " + rest + ")"
		constrained = `create table kinds (id integer primary key); insert into kinds values (0), (1), (2);
			create table t (id integer primary key, mail text unique, kind integer references kinds, balance numeric(12,2) check (balance >= 0), ` + rest + ")"
	)
	row := func(id, mail, kind, balance int) string {
		return fmt.Sprintf("%d,%x.%[2]d@mail.example,%d,%d.25,Ada Lovelace,1990-03-25,%d Long Street,2024-03-15 14:30:00", id, uint32(mail*2654435761), kind, balance, id%400)
	}
	clean := func(i int) string { return row(i, i, i%3, i%1000) }
	dirty := func(i int) string {
		switch {
		case i%300 == 10:
			return row(i, i-5, 0, 0)
		case i%300 == 110:
			return row(i, i, 9, 0)
		case i%300 == 210:
			return row(i, i, 0, -1)
		case i%100 == 50:
			return row(i-7, i-7, 0, 5000)
		}
		return clean(i)
	}
	changed := func(i int) string {
		i = i*7919%benchRows + 1
		return row(i, i, i%3, i%1000+max(0, 1-i%10))
	}
	for _, c := range []struct {
		name, schema string
		mode         etl.Mode
		filled       bool
		line         func(int) string
		rejected     int64
	}{
		{"new", plain, etl.CreateOrUpdate, false, clean, 0},
		{"constrained clean", constrained, etl.CreateOrUpdate, false, clean, 0},
		{"constrained dirty", constrained, etl.CreateOrUpdate, false, dirty, benchRows / 100},
		{"text key", "create table t (id integer, mail text primary key, kind integer, balance numeric(12,2), " + rest + ")", etl.CreateOrUpdate, false, clean, 0},
		{"composite key", "create table t (id integer, mail text, kind integer, balance numeric(12,2), " + rest + ", primary key (kind, id))", etl.CreateOrUpdate, false, clean, 0},
		{"one key", plain, etl.CreateOrUpdate, false, func(i int) string { return row(1, i, 0, i) }, 0},
		{"changed", plain, etl.CreateOrUpdate, true, changed, 0},
		{"delete", plain, etl.Delete, true, clean, 0},
		{"shuffled delete", plain, etl.Delete, true, changed, 0},
		{"shuffled replace", plain, etl.Replace, true, changed, 0},
		{"shuffled sync", plain, etl.Sync, true, changed, 0},
		{"replace", plain, etl.Replace, true, clean, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			const header = "id,mail,kind,balance,name,born,address,seen"
			text := Lines(header, benchRows, c.line)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				b.StopTimer()
				db := open(b)
				db.Exec(b, c.schema)
				if c.filled {
					db.Load(b, etl.Append, Lines(header, benchRows, clean))
				}
				b.StartTimer()
				result, err := db.Pipeline(c.mode, text).Run(b.Context())
				require.NoError(b, err)
				require.Equal(b, c.rejected, result.Rejected)
			}
		})
	}
}

// Lookups times a million rows that each look up one of a million parents, and the same rows with the parents' ids.
func Lookups(b *testing.B, open func(testing.TB) DB) {
	const n = 1_000_000
	db := open(b)
	db.Exec(b, "create table p (id bigint primary key, mail text unique)")
	parents := db.Pipeline(etl.Append, Lines("id,mail", n, func(i int) string { return fmt.Sprintf("%d,%07[1]d@mail.example", i) }))
	parents.Sink = db.Table("p")
	Summary(b, parents)
	db.Exec(b, "analyze p")
	text := Lines("id,parent_id,mail,day,amount,note", n, func(i int) string {
		return fmt.Sprintf("%d,%d,%07[2]d@mail.example,2024-03-15,%d.25,%d Long Street", i, i*7919%n+1, i%1000, i%400)
	})
	for _, c := range []struct {
		name   string
		parent etl.Column
	}{
		{"without", etl.Column{Name: "parent", From: "parent_id"}},
		{"with", etl.Column{Name: "parent", From: "mail", Lookup: etl.Lookup{Table: "p", By: "mail", Take: "id"}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				db.Exec(b, "drop table if exists t; create table t (id integer primary key, parent bigint, day date, amount numeric(12,2), note text)")
				b.StartTimer()
				require.Equal(b, "created 1000000", db.Load(b, etl.Append, text, c.parent))
			}
		})
	}
}

// Pushes times eight clients that each load 100 rows at a time, with a ledger entry.
func Pushes(b *testing.B, open func(testing.TB) DB) {
	db := open(b)
	db.Exec(b, "create table t (id bigint primary key, mail text, name text)")
	db.Connect(b, etl.Shared)
	var clients sync.WaitGroup
	var pushed atomic.Int64
	b.ResetTimer()
	for range 8 {
		clients.Go(func() {
			for n := int(pushed.Add(1)); n <= b.N; n = int(pushed.Add(1)) {
				conn, err := db.Open(b.Context(), "j", etl.Shared)
				if !assert.NoError(b, err) {
					return
				}
				p := db.Pipeline(etl.CreateOrUpdate, Lines("id,mail,name", 100, func(i int) string { return fmt.Sprint(n*100+i, ",a@mail.example,Ada") }))
				p.Sink = conn.Table("t")
				p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
					return tx.(etl.LedgerTx).WriteLedger(ctx, []etl.LedgerEntry{{Key: fmt.Sprint(n), Value: "{}"}})
				}
				_, err = p.Run(b.Context())
				assert.NoError(b, err)
				assert.NoError(b, conn.Close())
			}
		})
	}
	clients.Wait()
	b.ReportMetric(float64(100*b.N)/b.Elapsed().Seconds(), "rows/s")
}
