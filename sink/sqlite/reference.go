package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A reference is a foreign key of whose columns the load has all.
type reference struct {
	*sqlsink.Link
	// children are the positions of those columns. Parents are those of the columns that they refer to,
	// if the load has them all and the table refers to itself.
	children, parents []int
	// findSQL gives a row if the parent is there.
	findSQL string
}

func (t *schema) loadedReferences(load *sqlsink.Load) (references []reference) {
	for _, link := range t.references {
		r := reference{Link: link, children: positions(load, link.ChildColumns)}
		if r.children == nil {
			continue
		}
		if link.Own {
			r.parents = positions(load, link.ParentColumns)
		}
		r.findSQL = "SELECT 1 FROM " + link.Parent + " WHERE " + sqlsink.Join(r.children, " AND ", func(k, child int) string {
			return fmt.Sprintf("%s = ?%d", sqlsink.Quote(link.ParentColumns[k]), child+1)
		})
		references = append(references, r)
	}
	return references
}

// positions is [sqlsink.Load.Positions] for names in any letter case, as a foreign key may spell them.
func positions(load *sqlsink.Load, names []string) (all []int) {
	for _, name := range names {
		at := slices.IndexFunc(load.Columns, func(c *sqlsink.Column) bool { return strings.EqualFold(c.Name, name) })
		if at < 0 {
			return nil
		}
		all = append(all, at)
	}
	return all
}

// findOrphan refuses the ith row if one of its references leads nowhere.
func (w *writer) findOrphan(i int) (sqlsink.Refusal, error) {
	if outcome := w.batch.Outcome(i); outcome != etl.Created && outcome != etl.Updated {
		return sqlsink.Refusal{}, nil
	}
	for _, r := range w.references {
		if orphan, err := w.isOrphan(r, i); orphan || err != nil {
			return sqlsink.NoParent(r.ChildColumns[0], strings.TrimPrefix(r.Parent, `"main".`)), err
		}
	}
	return sqlsink.Refusal{}, nil
}

// isOrphan reports whether the ith row has all the values of a reference, and no parent has them.
func (w *writer) isOrphan(r reference, i int) (bool, error) {
	load := w.load
	row := w.batch.Row(i)
	isOwnParent := r.parents != nil
	for k, child := range r.children {
		v := row[load.Order[child]]
		if (!v.IsSet() && v != etl.EmptyText) || (w.batch.Outcome(i) == etl.Updated && !load.Columns[child].Updated()) {
			return false, nil
		}
		isOwnParent = isOwnParent && row[load.Order[r.parents[k]]] == v
	}
	if isOwnParent {
		return false, nil
	}
	find, err := w.conn.Prepare(r.findSQL)
	if err != nil {
		return false, err
	}
	defer find.Reset()
	find.Bind(1, w.cells(i))
	found, err := find.Step()
	return !found, err
}
