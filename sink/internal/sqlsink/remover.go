package sqlsink

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	allRows = math.MaxInt64
	// With no index on a foreign key, the database passes over the children once for each deleted parent.
	// Past worthAnIndex such steps one is made for the time being, and where that cannot be, past tooSlow the load fails.
	worthAnIndex = 1_000_000
	tooSlow      = 2_000_000_000
)

// A remover deletes many rows at once, and never reaches into another table.
type remover struct {
	session Session
	table   Table
	load    *Load

	// indexed are the foreign keys that were given an index for the time being, which drops remove.
	indexed []*Link
	drops   []func(context.Context) error
	// deletes counts the rows that may be deleted one by one, and checked is that number when the indexes were last considered.
	deletes, checked int64
}

// count returns the number of a table's rows that pass a filter, but stops counting at most.
func count(ctx context.Context, session Session, table string, rows filter, most int64) (int64, error) {
	query := Statement{Args: rows.args, SQL: "SELECT 1 FROM " + table + rows.where() + " LIMIT " + strconv.FormatInt(most, 10)}
	return session.Count(ctx, query)
}

// remove deletes rows, and counts them. It fails, with some advice, if any row that stays refers to one of them.
func (r *remover) remove(ctx context.Context, rows filter, advice string) (removed int64, err error) {
	schema := r.load.Schema
	table := schema.ID.SQL()
	if schema.Unclearable != "" {
		return 0, r.errReaches(schema.Unclearable, advice)
	}
	err = r.table.Removing(ctx, func() error {
		if len(schema.Referrers) > 0 {
			if removed, err = r.checkReferrers(ctx, rows, advice); removed == 0 || err != nil {
				return err
			}
		}
		deleted, err := r.session.Run(ctx, Statement{SQL: "DELETE FROM " + table + rows.where(), Args: rows.args})
		if err != nil {
			return fmt.Errorf("removing rows of %s: %w", table, err)
		}
		// The rows that a delete cascades to within the table are not counted by it.
		removed = max(removed, deleted)
		return r.checkGone(ctx, rows)
	})
	if err != nil {
		return 0, err
	}
	return removed, r.dropIndexes(ctx)
}

func (r *remover) errReaches(why, advice string) error {
	return fmt.Errorf("%s cannot remove rows of %s: %s, and removing never cascades or leaves orphans: %s", r.load.Spec.Mode, r.load.Schema.ID.SQL(), why, advice)
}

// checkReferrers locks and counts the rows, and makes sure that no other row refers to them.
func (r *remover) checkReferrers(ctx context.Context, rows filter, advice string) (int64, error) {
	schema := r.load.Schema
	n, err := count(ctx, r.session, schema.ID.SQL(), rows, allRows)
	if n == 0 {
		return 0, err
	}
	if schema.RowLock != "" {
		if _, err := r.session.Count(ctx, Statement{SQL: "SELECT 1 FROM " + schema.ID.SQL() + rows.where() + schema.RowLock, Args: rows.args}); err != nil {
			return 0, err
		}
	}
	for _, link := range schema.Referrers {
		if link.Hidden && link.Cascades {
			return 0, r.errReaches("rows of "+link.Child+" that this role cannot see may refer to them", advice)
		}
		if link.Hidden {
			continue // the database refuses by itself
		}
		found, err := count(ctx, r.session, link.Child+" AS c", link.children(rows), 1)
		if err != nil {
			return 0, err
		}
		if found > 0 {
			return 0, r.errReaches("rows of "+link.Child+" refer to them", advice)
		}
	}
	return n, r.indexReferrers(ctx, n)
}

// children is the filter for the rows of the child, as c, that refer to some parents and are not among them.
func (l *Link) children(parents filter) filter {
	pairs := Join(l.ChildColumns, " AND ", func(i int, name string) string {
		format := equals
		if l.Equals != nil {
			format = l.Equals[i]
		}
		return fmt.Sprintf(format, "p."+Quote(l.ParentColumns[i]), "c."+Quote(name))
	})
	children := filter{args: parents.args}.and("EXISTS (SELECT 1 FROM " + l.Parent + " AS p" + parents.and(pairs).where() + ")")
	if l.Own {
		return children.and("(" + parents.condition() + ") IS NOT TRUE")
	}
	return children
}

// checkGone fails if a trigger or a policy has kept rows that were to go.
func (r *remover) checkGone(ctx context.Context, rows filter) error {
	schema := r.load.Schema
	if !schema.HasTriggers {
		return nil
	}
	left, err := count(ctx, r.session, schema.ID.SQL(), rows, 1)
	if left > 0 {
		return fmt.Errorf("a trigger or a policy kept rows of %s that %s has to remove: use CREATE_OR_UPDATE", schema.ID.SQL(), r.load.Spec.Mode)
	}
	return err
}

// expectDeletes is told of each batch before it is written.
func (r *remover) expectDeletes(ctx context.Context, b *etl.Batch) error {
	if !r.load.Spec.Operations.Deletes() {
		return nil
	}
	for i := range b.Len() {
		if b.Operation(i).Deletes() {
			r.deletes++
		}
	}
	if r.deletes <= 2*r.checked {
		return nil
	}
	r.checked = r.deletes
	return r.indexReferrers(ctx, r.deletes)
}

// indexReferrers keeps the deleting of so many parents from taking quadratic time.
func (r *remover) indexReferrers(ctx context.Context, parents int64) error {
	indexer, canIndex := r.table.(Indexer)
	most := tooSlow/parents + 1
	if canIndex {
		most = worthAnIndex/parents + 1
	}
	for _, link := range r.load.Schema.Referrers {
		if link.Indexed || link.Hidden || slices.Contains(r.indexed, link) {
			continue
		}
		children, err := count(ctx, r.session, link.Child, filter{}, most)
		if err != nil {
			return err
		}
		if children < most {
			continue
		}
		if !canIndex {
			return fmt.Errorf("deleting %d rows of %s would pass over %s once for each, since its foreign key has no index: run CREATE INDEX ON %[3]s (%s)",
				parents, link.Parent, link.Child, QuoteAll(link.ChildColumns))
		}
		drop, err := indexer.IndexReferrer(ctx, link)
		if err != nil {
			return err
		}
		r.indexed = append(r.indexed, link)
		r.drops = append(r.drops, drop)
	}
	return nil
}

func (r *remover) dropIndexes(ctx context.Context) (err error) {
	for _, drop := range r.drops {
		err = cmp.Or(err, drop(ctx))
	}
	r.indexed = nil
	r.drops = nil
	return err
}
