package sqlsink

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

const (
	// blockBytes is about the size of a block of keys, and so bounds the keys of one statement.
	blockBytes = 256 << 10
	// keyHeader is the size of what comes before a key in a block: its length, and the hash of its row.
	keyHeader = 4 + 8
)

// A keyList holds keys, each with the hash of its row. A long one is in a temporary file.
type keyList struct {
	// spool has the full blocks, sizes has their sizes, and last is the block that is being filled.
	spool  fsutil.Spool
	sizes  []int
	last   []byte
	length int64
	err    error
}

type listedKey struct {
	cells   []byte
	rowHash uint64
}

func (l *keyList) add(key []byte, rowHash uint64) {
	l.last = binary.LittleEndian.AppendUint32(l.last, uint32(len(key)))
	l.last = binary.LittleEndian.AppendUint64(l.last, rowHash)
	l.last = append(l.last, key...)
	l.length++
	if len(l.last) >= blockBytes {
		l.endBlock()
	}
}

func (l *keyList) endBlock() {
	if len(l.last) == 0 {
		return
	}
	_, err := l.spool.Write(l.last)
	l.err = cmp.Or(l.err, err)
	l.sizes = append(l.sizes, len(l.last))
	l.last = l.last[:0]
}

// inBlocks calls visit with the keys, many at a time. They expire when it returns.
func (l *keyList) inBlocks(visit func(keys []listedKey) error) error {
	l.endBlock()
	content, err := l.spool.Reader()
	if err = cmp.Or(l.err, err); err != nil {
		return Temporary(err)
	}
	var block []byte
	var keys []listedKey
	for _, size := range l.sizes {
		block = slices.Grow(block[:0], size)[:size]
		if _, err := io.ReadFull(content, block); err != nil {
			return err
		}
		keys = keys[:0]
		for rest := block; len(rest) > 0; {
			end := keyHeader + int(binary.LittleEndian.Uint32(rest))
			keys = append(keys, listedKey{rest[keyHeader:end], binary.LittleEndian.Uint64(rest[4:])})
			rest = rest[end:]
		}
		if err := visit(keys); err != nil {
			return err
		}
	}
	return nil
}

// each calls visit with every key.
func (l *keyList) each(visit func(key []byte) error) error {
	return l.inBlocks(func(keys []listedKey) error {
		for _, key := range keys {
			if err := visit(key.cells); err != nil {
				return err
			}
		}
		return nil
	})
}

// inRows is inBlocks for a statement, which takes each key as so many cells.
func (l *keyList) inRows(width int, visit func(keys [][]cell.Cell) error) error {
	var cells []cell.Cell
	return l.inBlocks(func(keys []listedKey) error {
		cells = cells[:0]
		for _, key := range keys {
			cells = cell.Split(cells, key.cells, width)
		}
		return visit(slices.Collect(slices.Chunk(cells, width)))
	})
}

// close empties the list.
func (l *keyList) close() {
	_ = l.spool.Close() // it fails only to remove a temporary file
	*l = keyList{}
}
