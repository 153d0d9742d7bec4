package sqlsink

import (
	"bytes"
	"hash/maphash"

	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

const (
	blockBits = 18
	// maxCacheBlocks and maxCacheRows hold a cache to 72 MB. The database is asked for any further rows.
	maxCacheBlocks = 48 << 20 >> blockBits
	maxCacheRows   = 2 << 20
)

// A rowCache maps one cell to another. It finds a key only as the table spells it. The zero value is empty.
type rowCache struct {
	seed maphash.Seed
	// slots has where each pair is in blocks, counted from 1.
	slots  []uint32
	blocks [][]byte
	room   int64

	// The rest is memory for one call of findAll.
	starts  []int
	found   []cell.Cell
	touched byte
}

func (c *rowCache) allocate(rows int64) {
	c.seed = maphash.MakeSeed()
	c.room = min(rows, maxCacheRows)
	c.slots = make([]uint32, 3*c.room+1)
}

func (c *rowCache) first(key []byte) int {
	return int(maphash.Bytes(c.seed, key) % uint64(len(c.slots)))
}

func (c *rowCache) add(pair []byte) {
	last := len(c.blocks) - 1
	if last < 0 || len(c.blocks[last])+len(pair) > 1<<blockBits {
		if len(c.blocks) == maxCacheBlocks || len(pair) > 1<<blockBits {
			return
		}
		c.blocks = append(c.blocks, make([]byte, 0, 1<<blockBits))
		last++
	}
	at := c.first(pair[:cell.Length(pair, 1)])
	for c.slots[at] != 0 {
		at = (at + 1) % len(c.slots)
	}
	c.slots[at] = uint32(last<<blockBits+len(c.blocks[last])) + 1
	c.blocks[last] = append(c.blocks[last], pair...)
}

// findAll returns what each key maps to, or nil where the cache does not have it, until its next call.
// Each step is done for all keys in turn, so that their waits for memory overlap.
func (c *rowCache) findAll(keys []cell.Cell) []cell.Cell {
	c.found = append(c.found[:0], make([]cell.Cell, len(keys))...)
	if c.slots == nil {
		return c.found
	}
	c.starts = c.starts[:0]
	for _, key := range keys {
		c.starts = append(c.starts, c.first(key))
	}
	for _, at := range c.starts {
		c.touched |= byte(c.slots[at])
	}
	for _, at := range c.starts {
		if c.slots[at] != 0 {
			c.touched |= c.pair(at)[0]
		}
	}
	for i, at := range c.starts {
		for ; c.slots[at] != 0 && c.found[i] == nil; at = (at + 1) % len(c.slots) {
			if rest, ok := bytes.CutPrefix(c.pair(at), keys[i]); ok {
				c.found[i] = rest[:cell.Length(rest, 1)]
			}
		}
	}
	return c.found
}

// pair returns the bytes from the pair of a slot on.
func (c *rowCache) pair(at int) []byte {
	place := c.slots[at] - 1
	return c.blocks[place>>blockBits][place%(1<<blockBits):]
}
