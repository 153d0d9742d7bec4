package sinktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// A Destination is one under test, with the means to look into it.
type Destination struct {
	Destination etl.Destination
	// Rows returns the committed rows of a table as [Table.Rows] does, and none for a table that is not there.
	Rows func(table string) ([]map[string]etl.Value, error)
	// Strict fails the checks of optional features that the destination does not have. By default they are skipped.
	Strict bool
}

// RunDestination checks what a job needs of a destination: its locks, its dry runs, and each
// optional interface that its connections have, such as [etl.Ledger] and [etl.Transactor].
// [Run] checks its sinks.
//
// Each check calls open once, for an empty destination, whose sinks must make their own tables.
// Of the features to be without, [Keys] and [References] leave out the checks that load related tables.
func RunDestination(t *testing.T, open func(t *testing.T) Destination, without ...Feature) {
	t.Helper()
	for _, c := range destinationChecks(without) {
		t.Run(c.name, func(t *testing.T) {
			destination := open(t)
			report(t, c.run(t.Context(), destination), destination.Strict)
		})
	}
}

type destinationCheck struct {
	name  string
	needs []Feature
	steps func(p *probe)
}

// A probe is one check's use of a destination. Its methods end the check at the first fault.
type probe struct {
	ctx         context.Context
	destination etl.Destination
	rows        func(table string) ([]row, error)
	conns       []etl.Conn
}

// A failure is what a probe panics with.
type failure struct{ err error }

func (c destinationCheck) run(ctx context.Context, destination Destination) (err error) {
	p := &probe{ctx: ctx, destination: destination.Destination, rows: destination.Rows}
	defer func() {
		for _, conn := range slices.Backward(p.conns) {
			err = errors.Join(err, conn.Close())
		}
	}()
	defer func() {
		recovered := recover()
		if f, failed := recovered.(failure); failed {
			err = f.err
		} else if recovered != nil {
			panic(recovered)
		}
	}()
	c.steps(p)
	return nil
}

func (*probe) failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func (p *probe) must(doing string, err error) {
	if err != nil {
		p.failf("%s: %w", doing, err)
	}
}

// fails demands an error that is another.
func (p *probe) fails(doing string, err, want error) {
	if !errors.Is(err, want) {
		p.failf("%s should fail with %q, and gave: %v", doing, want, err)
	}
}

// equal compares a value as fmt prints it.
func (p *probe) equal(what string, got any, want string) {
	if text := fmt.Sprint(got); text != want {
		p.failf("%s should be %s, and is %s", what, want, text)
	}
}

// optional returns an optional interface of a destination or a connection, and ends the check if there is none.
func optional[T any](p *probe, x any) T {
	found, ok := etl.As[T](x)
	if !ok {
		p.failf("%w: %T is no %s", errWithout, x, strings.TrimPrefix(fmt.Sprintf("%T", &found), "*"))
	}
	return found
}

func (p *probe) open(job string, access etl.Access) etl.Conn {
	return p.keep(p.destination.Open(p.ctx, job, access))
}

// keep has a new connection closed at the end of the check.
func (p *probe) keep(conn etl.Conn, err error) etl.Conn {
	p.must("opening", err)
	p.conns = append(p.conns, conn)
	return conn
}

func (p *probe) close(conn etl.Conn) {
	p.conns = slices.DeleteFunc(p.conns, func(c etl.Conn) bool { return c == conn })
	p.must("closing", conn.Close())
}

// closeAtOnce returns the error of opening.
func closeAtOnce(conn etl.Conn, err error) error {
	if err != nil {
		return err
	}
	return conn.Close()
}

// replacing returns a pipeline that leaves a table with these values in its one column, as every destination can.
func replacing(conn etl.Conn, table string, ids ...string) etl.Pipeline {
	var rows [][]string
	for _, id := range ids {
		rows = append(rows, []string{id})
	}
	return etl.Pipeline{
		Source:  source.Rows([]string{number.Name}, rows...),
		Columns: []etl.Column{number},
		Mode:    etl.Replace,
		Sink:    conn.Table(table),
	}
}

// entering makes a pipeline write ledger entries, and then fail unless the error is nil.
func entering(pipeline etl.Pipeline, then error, entries ...etl.LedgerEntry) etl.Pipeline {
	pipeline.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
		ledger, ok := etl.As[etl.LedgerTx](tx)
		if !ok {
			return fmt.Errorf("the connection is an etl.Ledger, and its %T is no etl.LedgerTx", tx)
		}
		// A job may write them in several calls.
		for _, entry := range entries {
			if err := ledger.WriteLedger(ctx, []etl.LedgerEntry{entry}); err != nil {
				return err
			}
		}
		return then
	}
	return pipeline
}

func (p *probe) try(pipeline etl.Pipeline) error {
	_, err := pipeline.Run(p.ctx)
	return err
}

func (p *probe) load(pipeline etl.Pipeline) etl.Counters {
	result, err := pipeline.Run(p.ctx)
	p.must("loading", err)
	return result.Counters
}

// has compares the committed values of a column, in sorted order.
func (p *probe) has(table, column, want string) {
	rows, err := p.rows(table)
	p.must("reading the rows", err)
	var values []etl.Value
	for _, r := range rows {
		values = append(values, r[column])
	}
	slices.Sort(values)
	p.equal("the column "+table+"."+column, values, want)
}

func (p *probe) hasEntries(conn etl.Conn, table, want string, keys ...string) {
	values, err := optional[etl.Ledger](p, conn).ReadLedger(p.ctx, table, keys)
	p.must("reading the ledger", err)
	p.equal("the ledger of "+table, values, want)
}
