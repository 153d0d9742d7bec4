package xlsx

import (
	"sync"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
)

// A splitter is what the chunks of a sheet share.
type splitter struct {
	book    *book
	layout  *layout
	parsers sync.Pool
	// resolved counts the bytes of the cells so far, since one shared string can fill any number of them.
	resolved atomic.Int64
}

func (s *splitter) count(bytes int) error {
	return s.book.growth.Check(s.resolved.Add(int64(bytes)), s.book.size)
}

// A chunk is either a run of XML with the shared strings that it needs, or rows that have been parsed.
type chunk struct {
	*splitter
	run    run
	shared sharedStrings
	rows   []row
	// above is what is known of the rows above the chunk.
	above gaps
	// skipped counts rows that were passed over, and footer is the line from which rows are no data.
	skipped int
	footer  int64
}

// Split implements [etl.Chunk].
func (c *chunk) Split(rows *etl.Rows) error {
	rows.SkipLines(c.skipped)
	seen := c.above
	for _, r := range c.rows {
		seen.see(r)
		if err := c.layout.add(rows, r, seen.blank, c.footer); err != nil {
			return err
		}
	}
	if c.run.text == "" {
		return nil
	}
	p, ok := c.parsers.Get().(*parser)
	if !ok {
		p = c.book.newParser(false)
	}
	defer c.parsers.Put(p)
	p.shared = c.shared
	resolved := 0
	for r, err := range p.rows(c.run) {
		if err != nil {
			return err
		}
		resolved += p.bytes
		if r = c.layout.area.clip(r); r.isBlank() {
			continue
		}
		seen.see(r)
		if err := c.layout.add(rows, r, seen.blank, c.footer); err != nil {
			return err
		}
	}
	if !p.unsound && !p.shared.unsound {
		rows.CutFrom(c.run.text)
	}
	return c.count(resolved)
}
