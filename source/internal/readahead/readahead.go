// Package readahead reads a decompressor on a goroutine of its own.
package readahead

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

const aheadBlocks, aheadBlockSize = 4, 512 << 10

// A Reader reads ahead of its caller. Inflating is the slowest serial stage of a
// load, so the goroutine that does it should neither cut, allocate nor help the collector.
type Reader struct {
	input io.Reader
	// readingRows says that rows are being read. Until then a load may fail and close
	// its reader without ending the context, and Close would wait for a stalled input.
	readingRows *atomic.Bool
	// direct counts the bytes read before the goroutine, which a small file never starts.
	direct int

	full, free chan block
	running    sync.WaitGroup
	current    block
	unread     []byte
}

// New returns a Reader that starts to read ahead once readingRows is true. It must be closed.
func New(input io.Reader, readingRows *atomic.Bool) *Reader {
	return &Reader{input: input, readingRows: readingRows}
}

type block struct {
	content []byte
	err     error
}

func (a *Reader) Read(p []byte) (int, error) {
	if a.full == nil {
		if a.current.err != nil {
			return 0, a.current.err
		}
		if a.direct < aheadBlockSize || !a.readingRows.Load() {
			n, err := a.input.Read(p)
			a.direct += n
			a.current.err = err
			return n, err
		}
		a.full = make(chan block, aheadBlocks)
		a.free = make(chan block, aheadBlocks)
		for range aheadBlocks - 1 {
			a.free <- block{}
		}
		a.running.Go(a.run)
	}
	if len(a.unread) == 0 && a.current.err == nil {
		a.free <- a.current
		a.current = <-a.full
		a.unread = a.current.content
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	if len(a.unread) > 0 {
		return n, nil
	}
	return n, a.current.err
}

func (a *Reader) run() {
	defer func() {
		if recovered := recover(); recovered != nil { // as the pipeline would, on its own goroutine
			a.full <- block{err: fmt.Errorf("panic: %v", recovered)}
		}
	}()
	for b := range a.free {
		if b.content == nil {
			b.content = make([]byte, aheadBlockSize)
		}
		filled := 0
		for filled < aheadBlockSize && b.err == nil {
			var n int
			n, b.err = a.input.Read(b.content[filled:])
			filled += n
		}
		b.content = b.content[:filled]
		a.full <- b
		if b.err != nil {
			return
		}
	}
}

// Close waits for the goroutine, whose input fails once the context has ended.
func (a *Reader) Close() error {
	if a.free != nil {
		close(a.free)
		a.running.Wait()
	}
	return nil
}
