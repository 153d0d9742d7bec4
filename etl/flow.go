package etl

import (
	"context"
	"io"
	"runtime"
	"sync"
)

// inFlightBytes bounds the input that is in batches, however many workers there
// are, unless two batches are larger. A batch takes some four times its input.
const inFlightBytes = 5 << 20

// A flow takes chunks from a reader through workers, and gives them back in
// order. Goroutines, workers and batches are made only as chunks come.
type flow struct {
	reader  Reader
	plan    *plan
	workers int
	// wantedSize is asked before the first batch is written and after each.
	wantedSize func() int
	// newWorker is called by one goroutine at a time.
	newWorker func(ctx context.Context) (*worker, error)
	// stop ends the context of the reader and the workers.
	stop context.CancelFunc
}

// run calls write for each batch, on the caller's goroutine. It returns the
// error that comes first in the file, and only once its goroutines have ended.
func (f *flow) run(ctx context.Context, write func(*Batch) error) error {
	size := f.wantedSize()
	w, err := f.newWorker(ctx)
	var b *Batch
	if err == nil {
		b, err = f.next(nil, size)
	}
	// To wake two goroutines takes longer than to load ten rows, so the first chunk, unless it may be large, is done here.
	if err == nil && size <= 4*defaultChunkSize {
		if err := w.process(b); err != nil {
			return err
		}
		if err := write(b); err != nil {
			return err
		}
		b, err = f.next(b, size)
	}
	if err == nil {
		return f.spread(ctx, w, b, write)
	}
	return unlessEnd(err)
}

func unlessEnd(err error) error {
	if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut file, not its end
		return nil
	}
	return err
}

// An order asks the reader for so many bytes, in a batch that has been written or else a new one.
type order struct {
	batch *Batch
	size  int
}

// spread does the rest of the input in parallel, from a worker and a batch that has its chunk.
func (f *flow) spread(ctx context.Context, w *worker, first *Batch, write func(*Batch) error) error {
	// One batch a worker, one being read, and one being written. More would only crowd the processor's cache.
	most := f.workers + 2
	work := make(chan *Batch, most)
	ordered := make(chan *Batch, most)
	orders := make(chan order, most)
	batches := 1
	bytes := first.size
	// refill lets the reader fill a written batch again, and as many new ones as there is room for.
	refill := func(b *Batch) {
		size := f.wantedSize()
		for batches < most && (batches < 2 || bytes+size <= max(inFlightBytes, 2*size)) {
			orders <- order{b, size}
			b = nil
			batches++
			bytes += size
		}
	}
	refill(nil)

	var running sync.WaitGroup
	defer running.Wait()
	// The reader may be blocked on its input: it has to hear of the end before it is waited for.
	defer f.stop()

	var readErr error
	running.Go(func() { w.serve(work) })
	running.Go(func() {
		defer close(ordered)
		defer close(work)
		b := first
		for started := 1; readErr == nil; started++ {
			work <- b
			ordered <- b
			select {
			case o := <-orders:
				b, readErr = f.next(o.batch, o.size)
			case <-ctx.Done():
				readErr = ctx.Err()
			}
			if readErr == nil && started < f.workers {
				var another *worker
				if another, readErr = f.newWorker(ctx); readErr == nil {
					running.Go(func() { another.serve(work) })
				}
			}
		}
	})

	for b := <-ordered; b != nil; {
		<-b.ready
		if b.err != nil {
			return b.err
		}
		// The batch that follows is taken early if it is there, for [Batch.Next].
		var next *Batch
		if len(ordered) > 0 {
			next = <-ordered
		}
		b.next = next
		if err := write(b); err != nil {
			return err
		}
		batches--
		bytes -= b.size
		refill(b)
		if next == nil {
			next = <-ordered
		}
		b = next
	}
	return unlessEnd(readErr)
}

// next gives the following chunk, of about a size, to a batch, which it makes if that is nil.
func (f *flow) next(b *Batch, size int) (_ *Batch, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = panicError(recovered)
		}
	}()
	if b != nil {
		b.recycle(f.reader)
	}
	chunk, err := f.reader.Next(size)
	if err != nil {
		return nil, err
	}
	if b == nil {
		b = &Batch{plan: f.plan, ready: make(chan struct{}, 1)}
	}
	b.chunk = chunk
	b.size = size
	if positioner, ok := f.reader.(Positioner); ok {
		b.done, b.total = positioner.Position()
	}
	return b, nil
}

func (w *worker) serve(work <-chan *Batch) {
	for b := range work {
		b.err = w.process(b)
		b.ready <- struct{}{}
		// The writer takes the batch while it is in this core's cache, and the reader keeps up.
		runtime.Gosched()
	}
}
