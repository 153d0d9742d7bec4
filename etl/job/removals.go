package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

// A removal is what an [etl.Sync] of an atomic job has yet to remove, and from where.
type removal struct {
	rows etl.Removal
	from rowSet
}

// A rowSet is the rows of a table that a load may touch.
type rowSet struct {
	table string
	scope map[string]etl.Value
}

// sharesScope reports whether a row can be in the scopes of both.
func (s rowSet) sharesScope(other rowSet) bool {
	for column, value := range s.scope {
		if theirs, has := other.scope[column]; has && theirs != value {
			return false
		}
	}
	return true
}

// applyRemovalsBefore applies now a removal that would otherwise take rows which the next load writes.
// The later removals of that scope go before it, since they may be of its children.
func (l *loader) applyRemovalsBefore(ctx context.Context, next rowSet) error {
	removals := l.pending.removals
	first := slices.IndexFunc(removals, func(r removal) bool { return r.from.table == next.table && r.from.sharesScope(next) })
	for i := len(removals) - 1; first >= 0 && i >= first; i-- {
		if r := l.pending.removals[i]; r.from.sharesScope(next) {
			l.pending.removals = slices.Delete(l.pending.removals, i, i+1)
			if err := r.rows.Apply(ctx); err != nil {
				return during(etl.Write, fmt.Errorf("removing the rows that an earlier file of this date lacks: %w", err))
			}
		}
	}
	return nil
}

// applyRemovals ends the transaction of an atomic job, children first. It returns why that must not commit.
func (l *loader) applyRemovals(ctx context.Context) error {
	for _, removal := range slices.Backward(l.pending.removals) {
		if l.pending.failure == nil {
			l.halt("removing rows", during(etl.Write, removal.rows.Apply(ctx)))
		}
	}
	return l.pending.failure
}
