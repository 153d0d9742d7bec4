package sinktest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

func destinationChecks(without []Feature) []destinationCheck {
	related := []Feature{Keys, References}
	all := []destinationCheck{
		{"a job has one execution at a time", nil, jobLock},
		{"scopes do not wait for each other", nil, scopeLock},
		{"tables are apart", nil, tablesApart},
		{"a dry run leaves nothing", nil, dryRunLeavesNothing},
		{"the ledger commits with the rows", nil, ledgerCommits},
		{"an entry is made once", nil, ledgerOnce},
		{"the ledger is pruned", nil, ledgerPruned},
		{"history", nil, history},
		{"history is pruned", nil, historyPruned},
		{"state", nil, state},
		{"state is listed", nil, stateListed},
		{"loads commit as one", nil, atomicLoads},
		{"the ledger commits with all loads", nil, atomicLedger},
		{"children are removed before their parents", related, atomicRemovals},
		{"a look-up does not find a row that is to be removed", []Feature{Keys, Sync, Unique, Lookups}, atomicLookups},
		{"look-ups in another table", related, otherLookups},
	}
	isWithout := func(f Feature) bool { return slices.Contains(without, f) }
	return slices.DeleteFunc(all, func(c destinationCheck) bool { return slices.ContainsFunc(c.needs, isWithout) })
}

func jobLock(p *probe) {
	destination := p.destination
	held := p.open("job", etl.Exclusive)
	p.fails("opening a locked job with NoWait", closeAtOnce(destination.Open(p.ctx, "job", etl.NoWait)), etl.ErrBusy)
	p.must("opening a locked job as Shared", closeAtOnce(destination.Open(p.ctx, "job", etl.Shared)))
	p.must("opening another job", closeAtOnce(destination.Open(p.ctx, "JOB", etl.NoWait)))
	waiting := []etl.Access{etl.Exclusive}
	if etl.CapabilitiesOf(destination).Undo {
		waiting = append(waiting, etl.DryRun)
	}
	for _, access := range waiting {
		ctx, cancel := context.WithTimeout(p.ctx, 50*time.Millisecond)
		err := closeAtOnce(destination.Open(ctx, "job", access))
		cancel()
		p.fails("waiting for a lock that stays held", err, context.DeadlineExceeded)
	}

	opened := make(chan error, 1)
	go func() { opened <- closeAtOnce(destination.Open(p.ctx, "job", etl.Exclusive)) }()
	p.close(held)
	p.must("waiting for a lock that is released", <-opened)
}

func scopeLock(p *probe) {
	scopes := optional[etl.ScopeOpener](p, p.destination)
	first := p.keep(scopes.OpenScope(p.ctx, "job", "a", etl.Exclusive))
	p.fails("opening a locked scope", closeAtOnce(scopes.OpenScope(p.ctx, "job", "a", etl.NoWait)), etl.ErrBusy)
	second := p.keep(scopes.OpenScope(p.ctx, "job", "b", etl.NoWait))
	if keeper, ok := etl.As[etl.StateKeeper](first); ok {
		p.must("setting the state", keeper.SetState(p.ctx, "key", "value"))
		p.hasState(second, "key", "value")
	}
}

func tablesApart(p *probe) {
	conn := p.open("job", etl.Exclusive)
	p.load(replacing(conn, "a", "1", "2"))
	p.load(replacing(conn, "b", "3"))
	p.equal("a second load", p.load(replacing(conn, "a", "4")), "read 1, created 1, cleared 2")
	p.close(conn)
	p.has("a", "id", "[4]")
	p.has("b", "id", "[3]")
}

func dryRunLeavesNothing(p *probe) {
	if !etl.CapabilitiesOf(p.destination).Undo {
		p.failf("%w: the destination's Capabilities do not have Undo", errWithout)
	}
	conn := p.open("job", etl.Exclusive)
	p.load(replacing(conn, "a", "1"))
	p.close(conn)

	dry := p.open("job", etl.DryRun)
	_, keepsLedger := etl.As[etl.Ledger](dry)
	first := replacing(dry, "a", "2", "3")
	if keepsLedger {
		first = entering(first, nil, etl.LedgerEntry{Key: "k", Value: "1"})
	}
	p.equal("a dry load", p.load(first), "read 2, created 2, cleared 1")
	p.equal("the next dry load", p.load(replacing(dry, "a", "4")), "read 1, created 1, cleared 2")
	p.load(replacing(dry, "b", "5"))
	if keepsLedger {
		p.hasEntries(dry, "a", "map[k:1]", "k")
	}
	p.close(dry)

	p.has("a", "id", "[1]")
	p.has("b", "id", "[]")
	if keepsLedger {
		p.hasEntries(p.open("job", etl.Exclusive), "a", "map[]", "k")
	}
}

func ledgerCommits(p *probe) {
	conn := p.open("job", etl.Exclusive)
	p.hasEntries(conn, "a", "map[]", "k")
	long := strings.Repeat("é", 300)
	p.load(entering(replacing(conn, "a", "1"), nil, etl.LedgerEntry{Key: "k", Value: "1"}, etl.LedgerEntry{Key: long, Value: "2"}))
	p.load(entering(replacing(conn, "a", "2"), nil, etl.LedgerEntry{Key: "k", Value: "3"}, etl.LedgerEntry{Key: "K", Value: "4"}))
	failing := entering(replacing(conn, "a", "3"), errPlanned, etl.LedgerEntry{Key: "k", Value: "5"}, etl.LedgerEntry{Key: "new", Value: "6"})
	p.fails("a load", p.try(failing), errPlanned)
	p.load(replacing(conn, "b", "1"))
	p.close(conn)

	other := p.open("other", etl.Exclusive)
	p.has("a", "id", "[2]")
	p.hasEntries(other, "a", "map[K:4 k:3]", "k", "K", "k ", "new")
	p.hasEntries(other, "a", "map["+long+":2]", long)
	p.hasEntries(other, "b", "map[]", "k")
}

func ledgerOnce(p *probe) {
	conn := p.open("job", etl.Shared)
	optional[etl.Ledger](p, conn)
	p.load(entering(replacing(conn, "a", "1"), nil, etl.LedgerEntry{Key: "k", Value: "1", Once: true}))
	again := entering(replacing(conn, "a", "2"), nil, etl.LedgerEntry{Key: "k", Value: "2", Once: true})
	p.fails("making the entry again", p.try(again), etl.ErrEntered)
	p.has("a", "id", "[1]")
	p.hasEntries(conn, "a", "map[k:1]", "k")
}

// awkwardKeys are in the order of their bytes, which is no language's. A careless pattern for a_ finds too many.
func awkwardKeys() []string { return []string{"A_1", "a%", "a_/2", "a_B", "a_a", "a_é", "ab"} }

func ledgerPruned(p *probe) {
	conn := p.open("job", etl.Exclusive)
	pruner := optional[etl.LedgerPruner](p, conn)
	var entries []etl.LedgerEntry
	for _, key := range slices.Backward(awkwardKeys()) {
		entries = append(entries, etl.LedgerEntry{Key: key, Value: "1"})
	}
	p.load(entering(replacing(conn, "a", "1"), nil, entries...))
	p.load(entering(replacing(conn, "b", "1"), nil, entries...))
	scan := func(table, after string, limit int) (found []string) {
		page, err := pruner.ScanLedger(p.ctx, table, "a_", after, limit)
		p.must("scanning the ledger", err)
		for _, entry := range page {
			found = append(found, entry.Key+"="+entry.Value)
		}
		return found
	}
	p.equal("the first page", scan("a", "", 2), "[a_/2=1 a_B=1]")
	p.equal("the next page", scan("a", "a_B", 9), "[a_a=1 a_é=1]")
	p.must("removing entries", pruner.RemoveLedger(p.ctx, "a", []string{"a_B", "a_é", "none"}))
	p.equal("what is left", scan("a", "", 9), "[a_/2=1 a_a=1]")
	p.equal("another table's ledger", scan("b", "a_B", 9), "[a_a=1 a_é=1]")
}

// addExecutions gives each record its ID as its JSON text.
func (p *probe) addExecutions(conn etl.Conn, ids ...string) {
	for _, id := range ids {
		err := optional[etl.History](p, conn).AddExecution(p.ctx, etl.Execution{ID: id, Record: `"` + id + `"`})
		p.must("adding a record", err)
	}
}

func (p *probe) hasExecutions(conn etl.Conn, before string, limit int, want string) {
	page, err := optional[etl.History](p, conn).Executions(p.ctx, before, limit)
	p.must("reading the history", err)
	p.equal("a page of the history", page, want)
}

func history(p *probe) {
	conn := p.open("job", etl.Exclusive)
	p.hasExecutions(conn, "", 9, "[]")
	p.addExecutions(conn, "2", "10", "3")
	p.must("adding a record again", optional[etl.History](p, conn).AddExecution(p.ctx, etl.Execution{ID: "2", Record: "{}"}))
	reader := p.open("job", etl.Shared)
	p.hasExecutions(reader, "", 2, `[{3 "3"} {2 "2"}]`)
	p.hasExecutions(reader, "2", 9, `[{10 "10"}]`)
	p.hasExecutions(p.open("JOB", etl.Shared), "", 9, "[]")
}

func historyPruned(p *probe) {
	conn := p.open("job", etl.Exclusive)
	other := p.open("other", etl.Exclusive)
	pruner := optional[etl.HistoryPruner](p, conn)
	p.addExecutions(conn, "2", "10", "3")
	p.addExecutions(other, "1")
	p.must("pruning the history", pruner.PruneExecutions(p.ctx, "2"))
	p.hasExecutions(conn, "", 9, `[{3 "3"} {2 "2"}]`)
	p.hasExecutions(other, "", 9, `[{1 "1"}]`)
}

func (p *probe) hasState(conn etl.Conn, key, want string) {
	value, err := optional[etl.StateKeeper](p, conn).State(p.ctx, key)
	p.must("reading the state", err)
	p.equal("the state under "+key, value, want)
}

func state(p *probe) {
	conn := p.open("job", etl.Shared)
	keeper := optional[etl.StateKeeper](p, conn)
	p.hasState(conn, "a", "")
	keys := append(awkwardKeys(), "a_b", "../x", strings.Repeat("é", 300))
	for _, key := range keys {
		p.must("setting the state", keeper.SetState(p.ctx, key, "old"))
		p.must("setting the state again", keeper.SetState(p.ctx, key, "of "+key))
	}
	p.close(conn)
	conn = p.open("job", etl.Exclusive)
	for _, key := range keys {
		p.hasState(conn, key, "of "+key)
	}
	p.hasState(p.open("JOB", etl.Shared), keys[0], "")
}

func stateListed(p *probe) {
	conn := p.open("job", etl.Shared)
	lister := optional[etl.StateLister](p, conn)
	keeper := optional[etl.StateKeeper](p, conn)
	for _, key := range awkwardKeys() {
		p.must("setting the state", keeper.SetState(p.ctx, key, "1"))
	}
	p.must("emptying the state", keeper.SetState(p.ctx, "a_a", ""))
	p.must("setting another job's state", optional[etl.StateKeeper](p, p.open("other", etl.Shared)).SetState(p.ctx, "a_other", "1"))
	values, err := lister.ListState(p.ctx, "a_")
	p.must("listing the state", err)
	p.equal("the state under a prefix", values, "map[a_/2:1 a_B:1 a_é:1]")
}

func atomicLoads(p *probe) {
	conn := p.open("job", etl.Exclusive)
	transactor := optional[etl.Transactor](p, conn)
	p.load(replacing(conn, "a", "1"))
	for _, end := range []error{errPlanned, nil} {
		var last etl.Result
		err := transactor.Atomically(p.ctx, func() (err error) {
			for _, table := range []string{"a", "b", "a"} {
				last, err = replacing(conn, table, "2", "3").Run(p.ctx)
				if err != nil {
					return err
				}
			}
			return end
		})
		if end == nil {
			p.must("loading as one", err)
		} else {
			p.fails("loading as one", err, end)
			p.has("a", "id", "[1]")
			p.has("b", "id", "[]")
		}
		p.equal("a load that follows another into its table", last.Counters, "read 2, created 2, cleared 2")
	}
	p.has("a", "id", "[2 3]")
	p.has("b", "id", "[2 3]")
}

func atomicLedger(p *probe) {
	conn := p.open("job", etl.Exclusive)
	transactor := optional[etl.Transactor](p, conn)
	ledger := optional[etl.Ledger](p, conn)
	var seen map[string]string
	loads := func(end error) error {
		return transactor.Atomically(p.ctx, func() (err error) {
			if err := p.try(entering(replacing(conn, "a", "1"), nil, etl.LedgerEntry{Key: "k", Value: "1"})); err != nil {
				return err
			}
			seen, err = ledger.ReadLedger(p.ctx, "a", []string{"k"})
			return errors.Join(err, end)
		})
	}
	p.load(replacing(conn, "a", "1"))
	p.fails("loading as one", loads(errPlanned), errPlanned)
	p.equal("the ledger between the loads", seen, "map[k:1]")
	p.hasEntries(conn, "a", "map[]", "k")
	p.must("loading as one", loads(nil))
	p.hasEntries(conn, "a", "map[k:1]", "k")
}

// family returns loads of a table of parents, and of one of children who refer to them.
func family(conn etl.Conn, mode etl.Mode, parentRows, childRows string) (parents, children etl.Pipeline) {
	reference := etl.Column{Name: "parent", Type: etl.Integer, References: "parents.id"}
	parents = etl.Pipeline{
		Source:  source.Text("id,tag\n" + parentRows),
		Columns: []etl.Column{id, unique},
		Mode:    mode,
		Sink:    conn.Table("parents"),
	}
	children = etl.Pipeline{
		Source:  source.Text("id,parent\n" + childRows),
		Columns: []etl.Column{id, reference},
		Mode:    mode,
		Sink:    conn.Table("children"),
	}
	return parents, children
}

// loadOptional is load for a pipeline that the destination may refuse.
func (p *probe) loadOptional(pipeline etl.Pipeline) etl.Counters {
	result, err := pipeline.Run(p.ctx)
	if errors.Is(err, etl.ErrInvalid) {
		p.failf("%w: %w", errWithout, err)
	}
	p.must("loading", err)
	return result.Counters
}

// atomicLookups has no foreign key, which would otherwise fail the removal.
func atomicLookups(p *probe) {
	conn := p.open("job", etl.Exclusive)
	transactor := optional[etl.Transactor](p, conn)
	parents, _ := family(conn, etl.Sync, "1,a\n2,b\n", "")
	p.loadOptional(parents)

	parents, children := family(conn, etl.Sync, "1,a\n3,c\n", "10,a\n20,b\n30,c\n")
	children.Columns[1] = etl.Column{Name: "parent", Type: etl.Integer, Lookup: etl.Lookup{Table: "parents", By: unique.Name, Take: id.Name}}
	var removal etl.Removal
	parents.DeferRemoval = func(r etl.Removal) { removal = r }
	p.must("syncing as one", transactor.Atomically(p.ctx, func() error {
		if err := errors.Join(p.try(parents), p.try(children)); err != nil {
			return err
		}
		return removal.Apply(p.ctx)
	}))
	p.has("children", "id", "[10 30]")

	// A removal that was called off hides nothing.
	parents.Source = source.Text("id,tag\n3,c\n")
	p.fails("syncing as one", transactor.Atomically(p.ctx, func() error { return errors.Join(p.try(parents), errPlanned) }), errPlanned)
	p.equal("the look-ups after that", p.load(children), "read 3, unchanged 2, rejected 1")
}

func atomicRemovals(p *probe) {
	conn := p.open("job", etl.Exclusive)
	transactor := optional[etl.Transactor](p, conn)
	parents, children := family(conn, etl.Sync, "1,a\n2,b\n", "10,1\n20,2\n")
	p.loadOptional(parents)
	p.load(children)

	parents, children = family(conn, etl.Sync, "1,a\n3,c\n", "10,1\n30,3\n")
	if p.try(parents) == nil {
		p.failf("a sync should fail rather than remove a parent that has children")
	}
	p.has("children", "id", "[10 20]")

	var removals []etl.Removal
	parents.DeferRemoval = func(r etl.Removal) { removals = append(removals, r) }
	children.DeferRemoval = parents.DeferRemoval
	p.must("syncing as one", transactor.Atomically(p.ctx, func() error {
		if err := errors.Join(p.try(parents), p.try(children)); err != nil {
			return err
		}
		for _, removal := range slices.Backward(removals) {
			if err := removal.Apply(p.ctx); err != nil {
				return err
			}
		}
		return nil
	}))
	p.has("parents", "id", "[1 3]")
	p.has("children", "id", "[10 30]")
}

func otherLookups(p *probe) {
	conn := p.open("job", etl.Exclusive)
	parents, children := family(conn, etl.CreateOnly, "1,a\n2,b\n", "10,b\n20,c\n30,a\n40,b\n")
	p.load(parents)
	children.Columns[1].Lookup = etl.Lookup{Table: "parents", By: "tag", Take: "id"}
	p.equal("the load", p.loadOptional(children), "read 4, created 3, rejected 1")
	p.has("children", "parent", "[1 2 2]")

	for _, lookup := range []etl.Lookup{
		{Table: "absent", By: "tag", Take: "id"},
		{Table: "parents", By: "absent", Take: "id"},
		{Table: "parents", By: "tag", Take: "absent"},
		{Table: "children", By: "parent", Take: "id"},
	} {
		children.Columns[1].Lookup = lookup
		if p.try(children) == nil {
			p.failf("the look-up %+v should fail the load: it needs a table, its columns, and a By that is unique", lookup)
		}
	}
}
