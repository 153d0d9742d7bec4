package source

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// An origin is the content as the caller gave it. It marks the content's errors
// as those of retrieval, counts its bytes, and stops when the context ends.
type origin struct {
	ctx     context.Context
	content io.Reader
	size    int64
	// whole is nil if the content can only be streamed.
	whole *io.SectionReader
	// streamed and fetched count the bytes of Read and of whole.
	streamed, fetched atomic.Int64
	// twice says that whole is read for a first pass, which is no progress.
	twice   bool
	unwatch func() bool

	mu                   sync.Mutex
	reading, interrupted bool
}

type deadliner interface{ SetReadDeadline(time.Time) error }

func newOrigin(ctx context.Context, content io.Reader, size int64) *origin {
	o := &origin{ctx: ctx, content: content, size: size}
	if at, ok := content.(io.ReaderAt); ok {
		var start int64
		if seeker, ok := content.(io.Seeker); ok && size == 0 {
			start, o.size = remainder(seeker)
		}
		if o.size > 0 {
			o.whole = io.NewSectionReader(originAt{o, at}, start, o.size)
		}
	}
	switch content.(type) {
	case deadliner, *io.PipeReader:
		o.unwatch = context.AfterFunc(ctx, o.interrupt)
	}
	return o
}

// remainder returns where a stream stands and how much is left of it, which is 0 if it cannot say.
func remainder(s io.Seeker) (start, size int64) {
	start, err := s.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, 0
	}
	end, err := s.Seek(0, io.SeekEnd)
	if _, back := s.Seek(start, io.SeekStart); err != nil || back != nil {
		return 0, 0
	}
	return start, end - start
}

func (o *origin) Read(p []byte) (int, error) {
	o.setReading(true)
	defer o.setReading(false)
	if err := o.ctx.Err(); err != nil {
		return 0, retrieving(err)
	}
	n, err := o.content.Read(p)
	o.streamed.Add(int64(n))
	if err != nil && o.ctx.Err() != nil {
		err = o.ctx.Err()
	}
	return n, retrieving(err)
}

func (o *origin) setReading(reading bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if d, ok := o.content.(deadliner); ok && o.interrupted {
		_ = d.SetReadDeadline(time.Time{}) // the caller may have more use for the connection
	}
	o.reading = reading
	o.interrupted = false
}

// interrupt touches the content only during a read, since the context also ends after a load that went well.
func (o *origin) interrupt() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.interrupted = o.reading
	if !o.reading {
		return
	}
	switch content := o.content.(type) {
	case deadliner:
		_ = content.SetReadDeadline(time.Unix(1, 0)) // a file that has no deadlines does not block either
	case *io.PipeReader:
		_ = content.CloseWithError(o.ctx.Err())
	}
}

func (o *origin) position() (done, total int64) {
	done = o.streamed.Load()
	if o.size > 0 && !o.twice {
		done = min(max(done, o.fetched.Load()), o.size)
	}
	return done, o.size
}

// Close leaves the content open.
func (o *origin) Close() error {
	if o.unwatch != nil {
		o.unwatch()
	}
	return nil
}

type originAt struct {
	*origin
	at io.ReaderAt
}

func (o originAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := o.ctx.Err(); err != nil {
		return 0, retrieving(err)
	}
	n, err := o.at.ReadAt(p, offset)
	o.fetched.Add(int64(n))
	if n < len(p) && err == io.EOF {
		err = ErrChanged // it was longer when its size was taken
	}
	return n, retrieving(err)
}

// retrieving marks an error as the content's, and not its format's.
func retrieving(err error) error {
	if _, marked := errors.AsType[*etl.Error](err); marked || err == nil || err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
		return err
	}
	return &etl.Error{Phase: etl.Retrieve, Err: err}
}

func isRetrieving(err error) bool {
	marked, ok := errors.AsType[*etl.Error](err)
	return ok && marked.Phase == etl.Retrieve
}
