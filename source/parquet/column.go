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
	// page is being handed out, and following is the next if its header has been read.
	page, following *page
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

func (c *column) isAtEnd() bool {
	return c.slotsLeft == 0 && c.following == nil && (c.page == nil || c.used == c.page.slots)
}

// current returns a page that has slots which have not been handed out.
func (c *column) current() (*page, error) {
	if c.page != nil && c.used < c.page.slots {
		return c.page, nil
	}
	if err := c.findFollowing(); err != nil {
		return nil, err
	}
	c.page = c.following
	c.following = nil
	c.used = 0
	if c.leaf.repetition > 0 {
		return c.page, c.page.load()
	}
	return c.page, nil
}

// dueSoon returns the following page once, when the current one has fewer than some slots left. Otherwise it returns nil.
func (c *column) dueSoon(slots int) (*page, error) {
	if c.following != nil || c.slotsLeft <= 0 || c.page.slots-c.used >= slots {
		return nil, nil
	}
	err := c.findFollowing()
	return c.following, err
}

// findFollowing reads headers as far as the next page that has slots.
func (c *column) findFollowing() error {
	for c.following == nil {
		if c.slotsLeft <= 0 {
			return corrupt("column %q has fewer values than its row group has rows", c.leaf.path)
		}
		p, err := c.readHeader()
		if err != nil {
			return err
		}
		switch {
		case p.header.Type == format.DictionaryPage:
			c.dictionary = p
		case int64(p.slots) > c.slotsLeft:
			return corrupt("column %q has more values than it says", c.leaf.path)
		case p.slots > 0:
			c.following = p
			c.slotsLeft -= int64(p.slots)
		}
	}
	return nil
}

func (c *column) readHeader() (*page, error) {
	header, length, err := c.file.pageHeader(c.offset)
	if err != nil {
		return nil, err
	}
	p := &page{file: c.file, leaf: c.leaf, codec: c.codec, header: header, offset: c.offset + length, dictionary: c.dictionary}
	switch header.Type {
	case format.DataPage:
		p.slots = int(header.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		p.slots = int(header.DataPageHeaderV2.V.NumValues)
	case format.DictionaryPage:
		p.slots = int(header.DictionaryPageHeader.V.NumValues)
		p.dictionary = nil
	}
	if p.slots < 0 || header.CompressedPageSize < 0 || header.UncompressedPageSize < 0 {
		return nil, corrupt("a page of column %q has a negative size", c.leaf.path)
	}
	c.offset = p.offset + int64(header.CompressedPageSize)
	return p, c.file.admit(p)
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
