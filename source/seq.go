package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/flatfeed/flatfeed/etl"
)

// Seq gives the rows of an iterator, which may reuse its slice. The header counts as line 1.
// An error from the iterator fails the load. The iterator runs on a goroutine of its own.
func Seq(header []string, rows iter.Seq2[[]string, error]) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) {
		return &seqReader{ctx: ctx, rows: rows, chunker: newChunker(header)}, nil
	})
}

// A seqReader runs an iterator only while Next waits for it. It does not use [iter.Pull], which ends
// the process if it is resumed from another goroutine than one that has called runtime.LockOSThread.
type seqReader struct {
	ctx     context.Context
	rows    iter.Seq2[[]string, error]
	chunker chunker

	// sizes carries each request of Next to the goroutine, and chunks the answers. They are nil until it starts.
	sizes  chan int
	chunks chan *rowChunk
	// end is why there are no more chunks. It is set before chunks is closed.
	end error
}

func (r *seqReader) Header(etl.Want) (etl.Header, error) { return r.chunker.header(), nil }

func (r *seqReader) Next(size int) (etl.Chunk, error) {
	if r.sizes == nil {
		r.sizes = make(chan int, 1)
		r.chunks = make(chan *rowChunk)
		go r.iterate()
	}
	select {
	case r.sizes <- size:
	default: // the goroutine has ended, and has left the last request untaken
	}
	if chunk, ok := <-r.chunks; ok {
		return chunk, nil
	}
	return nil, r.end
}

func (r *seqReader) iterate() {
	defer close(r.chunks)
	defer func() {
		if recovered := recover(); recovered != nil {
			r.end = fmt.Errorf("panic: %v", recovered)
		}
	}()
	r.end = errors.New("the iterator ended its goroutine")
	r.end = r.sendChunks()
}

// sendChunks answers each request with a chunk, and returns [io.EOF] after the last.
func (r *seqReader) sendChunks() error {
	chunk := r.chunker.start(<-r.sizes)
	for row, err := range r.rows {
		if err == nil {
			err = r.ctx.Err()
		}
		if err != nil {
			return &etl.Error{Phase: etl.Retrieve, Err: err}
		}
		chunk.add(row)
		if !chunk.isFull() {
			continue
		}
		r.chunks <- r.chunker.finish(chunk)
		size, wanted := <-r.sizes
		if !wanted {
			return io.EOF
		}
		chunk = r.chunker.start(size)
	}
	if len(chunk.ends) > 0 {
		r.chunks <- r.chunker.finish(chunk)
	}
	return io.EOF
}

// Close stops the iterator, and waits for it.
func (r *seqReader) Close() error {
	if r.sizes != nil {
		close(r.sizes)
		<-r.chunks
		r.sizes = nil
	}
	return nil
}
