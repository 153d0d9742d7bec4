package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

// A column goes through the pages that one leaf has in one row group. It reads only their headers,
// unless the leaf is in a list: then nothing but a page's levels can tell where its rows end.
type column struct {
	file  *file
	leaf  *node
	codec format.CompressionCodec
	// offset is that of the next page's header, and slotsLeft counts the values and nulls from there on.
	offset, slotsLeft int64

	dictionary *page
	page       *page
	// used counts the slots of page that have been handed out.
	used int
}

// A span is a run of a page's slots.
type span struct {
	page     *page
	from, to int
}

func newColumn(f *file, leaf *node, stored *format.ColumnChunk) (*column, error) {
	if stored.FilePath != "" {
		return nil, fmt.Errorf("the Parquet file only describes others, such as %.100q: load those", stored.FilePath)
	}
	meta := &stored.MetaData
	if meta.Type != leaf.kind.physical {
		return nil, corrupt("column %q is not stored as its schema says", leaf.path)
	}
	c := &column{file: f, leaf: leaf, codec: meta.Codec, offset: meta.DataPageOffset, slotsLeft: meta.NumValues}
	if meta.DictionaryPageOffset > 0 && meta.DictionaryPageOffset < c.offset {
		c.offset = meta.DictionaryPageOffset
	}
	return c, nil
}

func (c *column) isAtEnd() bool { return c.slotsLeft == 0 && (c.page == nil || c.used == c.page.slots) }

// current returns a page that has slots which have not been handed out.
func (c *column) current() (*page, error) {
	for c.page == nil || c.used == c.page.slots {
		if c.slotsLeft <= 0 {
			return nil, corrupt("column %q has fewer values than its row group has rows", c.leaf.path)
		}
		if err := c.nextPage(); err != nil {
			return nil, err
		}
	}
	return c.page, nil
}

func (c *column) nextPage() error {
	header, length, err := c.file.pageHeader(c.offset)
	if err != nil {
		return err
	}
	p := &page{file: c.file, leaf: c.leaf, codec: c.codec, header: header, offset: c.offset + length}
	switch header.Type {
	case format.DataPage:
		p.slots = int(header.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		p.slots = int(header.DataPageHeaderV2.V.NumValues)
	case format.DictionaryPage:
		p.slots = int(header.DictionaryPageHeader.V.NumValues)
	}
	if p.slots < 0 || header.CompressedPageSize < 0 || header.UncompressedPageSize < 0 {
		return corrupt("a page of column %q has a negative size", c.leaf.path)
	}
	c.offset = p.offset + int64(header.CompressedPageSize)
	if header.Type == format.DictionaryPage {
		c.dictionary = p
		return c.file.admit(p)
	}
	p.dictionary = c.dictionary
	c.page = p
	c.used = 0
	c.slotsLeft -= int64(p.slots)
	if c.slotsLeft < 0 {
		return corrupt("column %q has more values than it says", c.leaf.path)
	}
	if err := c.file.admit(p); err != nil || c.leaf.repetition == 0 || p.slots == 0 {
		return err
	}
	return p.load()
}

// rowBytes guesses how much text a row of the current page has.
func (c *column) rowBytes() int64 {
	const leastValue = 4
	p := c.page
	perSlot := p.bytesPerSlot()
	if p.dictionary != nil {
		perSlot = max(perSlot, p.dictionary.bytesPerSlot())
	}
	perSlot = max(perSlot, leastValue)
	if c.leaf.repetition == 0 {
		return perSlot
	}
	return perSlot * int64(p.slots) / int64(max(p.rows, 1))
}

// take hands out the slots of the next rows.
func (c *column) take(rows int) ([]span, error) {
	if c.leaf.repetition == 0 {
		c.used += rows
		return []span{{c.page, c.used - rows, c.used}}, nil
	}
	var spans []span
	var held int64
	for rows > 0 || !c.isAtEnd() {
		p, err := c.current()
		if err != nil {
			return nil, err
		}
		held += p.memory()
		if held > c.file.mostHeld() {
			return nil, c.file.pageTooLarge()
		}
		from := c.used
		for ; c.used < p.slots && (rows > 0 || p.repetitions[c.used] > 0); c.used++ {
			if p.repetitions[c.used] == 0 {
				rows--
			}
		}
		if c.used > from {
			spans = append(spans, span{p, from, c.used})
		}
		if c.used < p.slots {
			break
		}
	}
	return spans, nil
}
