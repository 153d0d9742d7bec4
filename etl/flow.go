package etl

import (
	"context"
	"io"
	"runtime"
	"sync"
)

// A flow takes chunks from a reader through workers, and gives them back in
// order. Workers and batches are made only as chunks come, so a small input
// costs one of each.
type flow struct {
	reader    Reader
	plan      *plan
	chunkSize int
	workers   int
	// newWorker is called from the reading goroutine alone.
	newWorker func(ctx context.Context) (*worker, error)
	// stop ends the context of the reader and the workers.
	stop context.CancelFunc
}

// run calls write for each batch, on the caller's goroutine. It returns the
// error that comes first in the file, and only once its goroutines have ended.
func (f *flow) run(ctx context.Context, write func(*Batch) error) error {
	// One batch a worker, one being read, one being written, and one so that none of them waits.
	inFlight := f.workers + 3
	work, ordered, free := make(chan *Batch, inFlight), make(chan *Batch, inFlight), make(chan *Batch, inFlight)
	for range inFlight {
		free <- nil
	}

	var running sync.WaitGroup
	defer running.Wait()
	// The reader may be blocked on its input: it has to hear of the end before it is waited for.
	defer f.stop()

	var readErr error
	running.Go(func() {
		defer close(ordered)
		defer close(work)
		for started := 0; ; started++ {
			var b *Batch
			if b, readErr = f.next(ctx, free); readErr != nil {
				return
			}
			if started < f.workers {
				var w *worker
				if w, readErr = f.newWorker(ctx); readErr != nil {
					return
				}
				running.Go(func() { w.serve(work) })
			}
			work <- b
			ordered <- b
		}
	})

	for b := range ordered {
		if <-b.ready; b.err != nil {
			return b.err
		}
		if err := write(b); err != nil {
			return err
		}
		free <- b
	}
	if readErr == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut file, not its end
		return nil
	}
	return readErr
}

// next waits for a free batch, and gives it the next chunk.
func (f *flow) next(ctx context.Context, free <-chan *Batch) (b *Batch, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = panicError(recovered)
		}
	}()
	select {
	case b = <-free:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	chunk, err := f.reader.Next(f.chunkSize)
	if err != nil {
		return nil, err
	}
	if b == nil {
		b = &Batch{plan: f.plan, ready: make(chan struct{}, 1)}
	}
	b.chunk = chunk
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
