package etl

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/reject"
)

// Corrections remembers which rows of reject files a table has taken. What is added during
// a load must last exactly if that load commits. It is used by the goroutine that called Run.
type Corrections interface {
	Has(id string) bool
	Add(id string)
}

// A corrector keeps the rows of a reject file from being appended twice.
type corrector struct {
	loaded Corrections
	// copies counts the file's rows by where they came from, since a row may have been copied to split it.
	copies map[string]int
	// ids has the ids of the current batch's rows: that of the row, and that of the row with its values.
	ids map[int32][2]string
}

func newCorrector(loaded Corrections) *corrector {
	return &corrector{loaded: loaded, copies: make(map[string]int), ids: make(map[int32][2]string)}
}

// dropLoaded takes the rows that have been loaded before out of a batch.
func (c *corrector) dropLoaded(b *Batch) {
	clear(c.ids)
	b.valid = b.valid[:0]
	for row, origin := range b.origins {
		load := cmp.Or(origin.load, b.plan.load.Header.File)
		id := c.numbered(load + ":" + strconv.FormatInt(origin.line, 10))
		if b.outcomes[row] != 0 {
			continue
		}
		withValues := id + "=" + digestOf(b, row)
		switch {
		case origin.line == 0: // a row that was typed into the file
			id = c.numbered(load + ":0=" + digestOf(b, row))
			withValues = id
			if c.loaded.Has(id) {
				b.outcomes[row] = Skipped
			}
		case c.loaded.Has(withValues):
			b.outcomes[row] = Skipped
		case c.loaded.Has(id):
			b.refuseRow(int32(row), refusal{reject.DataAlreadyExists, "", &correctedTwice})
		}
		if b.outcomes[row] == 0 {
			b.valid = append(b.valid, int32(row))
			c.ids[int32(row)] = [2]string{id, withValues}
		}
	}
}

// numbered tells the copies of a row apart.
func (c *corrector) numbered(id string) string {
	c.copies[id]++
	if copies := c.copies[id]; copies > 1 {
		id += "#" + strconv.Itoa(copies)
	}
	return id
}

// digestOf tells a row's values from others, as far as they come from the file.
func digestOf(b *Batch, row int) string {
	digest := sha256.New()
	for column, v := range b.valuesOf(row) {
		if b.plan.columns[column].field != noField {
			fmt.Fprintf(digest, "%q", v)
		}
	}
	for _, field := range slices.Concat(b.plan.formulaFields, b.plan.restFields) {
		fmt.Fprintf(digest, "%q", b.sent.row(row)[field])
	}
	return fmt.Sprintf("%.6x", digest.Sum(nil))
}

// add remembers the rows of a batch that the sink has taken.
func (c *corrector) add(b *Batch) {
	for _, row := range b.valid {
		if outcome := b.outcomes[row]; outcome == 0 || outcome == Created {
			c.loaded.Add(c.ids[row][0])
			c.loaded.Add(c.ids[row][1])
		}
	}
}
