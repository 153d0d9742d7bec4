// Package fetch gets the bytes of a job's files, once in an execution, hashes them,
// and checks that they did not change while they were read.
package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/source"
)

// A Content is the bytes of one file. They are hashed by whichever reading first passes over them.
//
// A file that can be read at any offset is read in place. Any other is streamed
// if it is large and one reading will do, and otherwise copied to a spool first.
type Content struct {
	// Info is the file as it was found.
	Info source.FileInfo
	// Readings counts those that may still come.
	Readings int
	// MaxSize bounds a file that is longer than its location has said.
	MaxSize int64
	// UseCRC takes CRC-32 for the digest, in place of SHA-256. It is much faster, and will do
	// where there is no ledger: the digest then only names reject files and tells files of one name and size apart.
	UseCRC bool
	// OnGone, if set, is given the bytes as they were fetched, once their file is seen to have left the location.
	OnGone func(ctx context.Context, fetched *io.SectionReader)

	location source.Location
	// name is the file's name in that location.
	name string

	stream  io.ReadCloser
	abort   context.CancelFunc
	at      io.ReaderAt
	spool   fsutil.Spool
	spooled bool
	// copying says that the spool has all that has come of a stream which a load is reading.
	copying bool
	// readOnce says that a stream is fetched for one load alone, and so must stay as it is until that commits.
	readOnce bool
	// steady says that the file did not change before it had all been fetched.
	steady bool
	// gone says that its server removed the file once it had been read.
	gone bool

	mu     sync.Mutex
	hash   hash.Hash
	hashed int64
	ended  bool
	digest string
	// fault is the first failure to fetch. It outranks whatever a reader made of it.
	fault error
}

// New returns the content of a file in a location. Nothing is fetched yet.
func New(location source.Location, info source.FileInfo) *Content {
	return &Content{Info: info, location: location, name: info.Name}
}

// Digest returns what [Content.Sum] has found, or "".
func (c *Content) Digest() string { return c.digest }

// Gone reports whether the file's server removed it once it had been read, as a mailbox does.
func (c *Content) Gone() bool { return c.gone }

// Misstated reports whether the content, once summed, has another size than its location said.
func (c *Content) Misstated() bool { return c.hashed != c.Info.Size }

// size is the content's, once it is held.
func (c *Content) size() int64 {
	if c.spooled {
		return c.spool.Size()
	}
	return c.Info.Size
}

func (c *Content) fail(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: it is no longer there", source.ErrChanged)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fault == nil {
		c.fault = &etl.Error{Phase: etl.Retrieve, Err: fmt.Errorf("fetching %s: %w", c.Info.Name, err)}
	}
	return c.fault
}

func (c *Content) open(ctx context.Context) error {
	if c.hash == nil && c.UseCRC {
		c.hash = crc32.NewIEEE()
	} else if c.hash == nil {
		c.hash = sha256.New()
	}
	if c.fault != nil || c.stream != nil || c.at != nil {
		return c.fault
	}
	fetching, abort := context.WithCancel(ctx)
	stream, err := c.location.Open(fetching, c.name)
	if err != nil {
		abort()
		return c.fail(err)
	}
	c.stream = stream
	c.abort = abort
	if c.Info.Size > 0 {
		c.at, _ = stream.(io.ReaderAt)
	}
	return nil
}

// Hold makes the content readable any number of times.
func (c *Content) Hold(ctx context.Context) (*io.SectionReader, error) {
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	c.copying = false
	if c.at == nil && c.copyFrom(readerFunc(c.readStream)) == nil {
		c.Release()
		c.verify(ctx)
	}
	return io.NewSectionReader(c, 0, c.size()), c.fault
}

func (c *Content) copyFrom(stream io.Reader) error {
	if _, err := io.Copy(&c.spool, stream); errors.Is(err, source.ErrLimit) {
		c.fault = err
		return err
	} else if err != nil {
		return c.fail(err)
	}
	spooled, err := c.spool.Reader()
	if err != nil {
		return c.fail(err)
	}
	c.at = spooled
	c.spooled = true
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (c *Content) readStream(p []byte) (int, error) {
	if c.ended {
		return 0, io.EOF
	}
	n, err := c.stream.Read(p)
	c.hash.Write(p[:n])
	c.hashed += int64(n)
	c.ended = err == io.EOF // an error that wraps io.EOF is a cut transfer
	switch {
	case c.hashed > max(c.MaxSize, c.Info.Size):
		return 0, tooLarge(c.Info.Name, c.hashed, c.MaxSize)
	case c.ended && c.hashed < c.Info.Size:
		return 0, c.fail(fmt.Errorf("%w, or its transfer was cut: %d bytes came of %d", source.ErrChanged, c.hashed, c.Info.Size))
	case err != nil && !c.ended:
		return n, c.fail(err)
	}
	return n, err
}

// ReadAt is only asked for bytes within the file's size.
func (c *Content) ReadAt(p []byte, offset int64) (int, error) {
	if n, err := c.at.ReadAt(p, offset); n < len(p) {
		if err == nil || errors.Is(err, io.EOF) {
			err = source.ErrChanged
		}
		return 0, c.fail(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if end := offset + int64(len(p)); offset <= c.hashed && c.hashed < end {
		c.hash.Write(p[c.hashed-offset:])
		c.hashed = end
	}
	return len(p), nil
}

// Source returns the content as the source of one load. The context is the execution's, since the content may outlive the load.
func (c *Content) Source(ctx context.Context, options []source.Option) etl.Source {
	return opener(func(load context.Context) (etl.Reader, error) {
		c.readOnce = c.open(ctx) == nil && c.at == nil && c.Readings <= 1
		if c.readOnce && (c.Info.Size <= 0 || c.Info.Size > smallFile) {
			return source.Content(c.Info, c.streamFor(ctx, load), options...).Open(load)
		}
		whole, err := c.Hold(ctx)
		if err != nil {
			return nil, err
		}
		return source.Content(c.sized(whole), whole, options...).Open(load)
	})
}

// sized returns Info with the size of the held content.
func (c *Content) sized(whole *io.SectionReader) source.FileInfo {
	info := c.Info
	info.Size = whole.Size()
	return info
}

// AddReading allows one more reading than was foreseen. A stream that has been begun is fetched anew, unless it was being copied.
func (c *Content) AddReading() {
	c.Readings++
	if c.at == nil && !c.copying {
		c.Release()
		c.hash = nil
		c.hashed = 0
		c.ended = false
	}
}

type opener func(context.Context) (etl.Reader, error)

func (o opener) Open(ctx context.Context) (etl.Reader, error) { return o(ctx) }

// Sum hashes whatever has not been read, and fails unless the file is still as it was found.
func (c *Content) Sum(ctx context.Context) error {
	if c.copying {
		if _, err := c.Hold(ctx); err != nil {
			return err
		}
	}
	if c.digest == "" && c.open(ctx) == nil {
		rest := io.Reader(readerFunc(c.readStream))
		if c.at != nil {
			rest = io.NewSectionReader(c, c.hashed, c.size()-c.hashed)
		}
		if _, err := io.Copy(io.Discard, rest); err != nil {
			return err
		}
		c.digest = hex.EncodeToString(c.hash.Sum(nil))
		if c.at != nil {
			if n, _ := c.at.ReadAt(make([]byte, 1), c.size()); n > 0 {
				return c.fail(source.ErrChanged)
			}
		}
	}
	c.verify(ctx)
	return c.fault
}

// verify sets the fault if the file is no longer as it was found, unless a whole copy was made before it changed.
func (c *Content) verify(ctx context.Context) {
	if c.fault != nil || c.steady {
		return
	}
	err := c.Unchanged(ctx)
	c.handOver(ctx, err)
	// A stream that ran past its size may have been an upload, which has since been renamed.
	c.gone = errors.Is(err, fs.ErrNotExist) && c.ended && (!c.Misstated() || c.Info.Size <= 0)
	if err != nil && !c.gone {
		_ = c.fail(err)
	}
	c.steady = (c.spooled && !c.readOnce) || c.gone
}

// Unchanged fails unless the location has the file as it was found.
func (c *Content) Unchanged(ctx context.Context) error {
	now, err := c.location.Stat(ctx, c.name)
	if err == nil && (now.Size != c.Info.Size || !now.ModTime.Equal(c.Info.ModTime) || now.Version != c.Info.Version) {
		return source.ErrChanged
	}
	return err
}

// Cause returns the true cause of a failed load: what seems a broken file may be one that changed under the reader.
func (c *Content) Cause(ctx context.Context, err error) error {
	failed, _ := errors.AsType[*etl.Error](err)
	switch {
	case ctx.Err() != nil:
	case c.fault != nil:
		return c.fault
	case failed != nil && failed.Phase == etl.Validation && !c.steady && errors.Is(c.Unchanged(ctx), source.ErrChanged):
		return c.fail(source.ErrChanged)
	}
	return err
}

// Release closes the file. One that is read in place is opened again when it is needed.
func (c *Content) Release() {
	if c.stream == nil {
		return
	}
	_ = c.stream.Close() // all that counts of it has been read and measured
	c.abort()
	c.stream = nil
	if !c.spooled {
		c.at = nil
	}
}

// Close also discards any copy.
func (c *Content) Close() {
	c.Release()
	_ = c.spool.Close() // only a temporary copy is at stake
	c.at = nil
	c.spooled = false
	c.copying = false
	if c.digest != "" {
		c.hash = nil
	}
}

// EndReadings counts so many readings as done or no longer needed, and closes the content after the last.
func (c *Content) EndReadings(readings int) {
	c.Readings -= readings
	if c.Readings <= 0 {
		c.Close()
	}
}
