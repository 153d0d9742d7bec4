package fetch

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// Local returns the content of a file of this machine, or of stream if that is not nil.
// Anything but a plain file can be read only once, so it is copied, up to one byte past maxSize.
// Any error is that of the first reading.
func Local(ctx context.Context, path string, stream io.Reader, maxSize int64) *Content {
	c := New(source.Dir(filepath.Dir(path)), source.FileInfo{Name: filepath.Base(path)})
	c.MaxSize = maxSize
	if stream == nil {
		if info, err := c.location.Stat(ctx, c.name); err == nil {
			c.Info = info
			return c
		}
		file, err := os.Open(path)
		if err != nil {
			c.fault = &etl.Error{Phase: etl.Retrieve, Err: err}
			return c
		}
		defer file.Close()
		stream = file
	}
	cancellable := readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return stream.Read(p)
	})
	c.steady = c.copyFrom(io.LimitReader(cancellable, max(maxSize, maxSize+1))) == nil
	c.Info = source.FileInfo{Name: c.name, Size: c.spool.Size(), ModTime: time.Now()}
	return c
}

// Peek returns a local content as a source that leaves it as it was.
func (c *Content) Peek(options ...source.Option) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) {
		whole, err := c.Hold(ctx)
		if err != nil {
			return nil, err
		}
		return source.Content(c.Info, whole, options...).Open(ctx)
	})
}
