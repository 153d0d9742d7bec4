package postgres

import (
	"fmt"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	// minChain is how many statements of a window must be for one row, for a chain to be worth it.
	minChain = 8
	// maxChains bounds the settings, which last as long as the connection.
	maxChains = 256

	notePlace = " RETURNING set_config($%d::text, ctid::text, true)"
	atPlace   = " AND ctid = nullif(current_setting($%d::text, true), '')::tid"
)

// chains are a window's. A chain is many statements for one row. An index would lead each past all
// the versions that the earlier ones have left, so each update notes in a setting where the row now is.
type chains struct {
	keys  int
	byKey map[string]*chainLink
	key   []byte
}

// A chainLink is a statement's part in a chain. The zero value is none.
type chainLink struct {
	step    chainStep
	setting []byte
}

type chainStep uint8

const (
	unchained chainStep = iota
	startsChain
	continuesChain
)

func (w *writer) findChains(runs []sqlsink.Run) *chains {
	c := &chains{keys: w.load.Keys}
	if !w.chains || len(runs) < minChain {
		return c
	}
	c.byKey = make(map[string]*chainLink)
	counts := make(map[string]int)
	for i := range runs {
		if !isLink(&runs[i]) {
			continue
		}
		key := string(c.keyOf(runs[i].Rows[0]))
		counts[key]++
		if counts[key] == minChain && len(c.byKey) < maxChains {
			c.byKey[key] = &chainLink{startsChain, fmt.Append(nil, "flatfeed.place", len(c.byKey))}
		}
	}
	return c
}

// isLink reports whether a run is for one row that is there.
func isLink(run *sqlsink.Run) bool {
	return len(run.Rows) == 1 && (run.Outcome == etl.Updated || (run.Outcome == etl.Unchanged && run.Expected != nil))
}

// keyOf returns bytes that expire at its next call.
func (c *chains) keyOf(row []cell.Cell) []byte {
	c.key = cell.Join(c.key[:0], row[:c.keys])
	return c.key
}

// next is called for each run in turn, and returns its part in a chain.
func (c *chains) next(run *sqlsink.Run) chainLink {
	if len(c.byKey) == 0 {
		return chainLink{}
	}
	for _, row := range run.Rows {
		link := c.byKey[string(c.keyOf(row))]
		switch {
		case link == nil:
		case !isLink(run):
			// The statement may move the row, and does not say where to.
			link.step = startsChain
		case link.step == continuesChain:
			return *link
		case run.Outcome == etl.Updated:
			link.step = continuesChain
			return chainLink{startsChain, link.setting}
		}
	}
	return chainLink{}
}
