package job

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

// A content is the bytes of one file, fetched at most once in an execution and
// hashed by whichever reading first passes over them.
//
// A file that can be read at any offset is read in place. Any other is streamed
// if one reading will do, and otherwise copied to a spool first.
type content struct {
	// info is the file as it was found, and name its name in the location.
	info     source.FileInfo
	name     string
	location source.Location
	// readings counts those that may still come.
	readings int

	stream  io.ReadCloser
	abort   context.CancelFunc
	at      io.ReaderAt
	spool   fsutil.Spool
	spooled bool
	// steady says that the file did not change before it had all been fetched.
	steady bool

	mu     sync.Mutex
	hash   hash.Hash
	hashed int64
	ended  bool
	digest string
	// fault is the first failure to fetch. It outranks whatever a reader made of it.
	fault error
}

// newHash returns SHA-256 for a ledger. Without one a digest only names reject files and
// tells added files of one name and size apart, and a checksum is much faster.
func newHash(forLedger bool) hash.Hash {
	if forLedger {
		return sha256.New()
	}
	return crc32.NewIEEE()
}

func (c *content) fail(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: it is no longer there", ErrChanged)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fault == nil {
		c.fault = &etl.Error{Phase: etl.Retrieve, Err: fmt.Errorf("fetching %s: %w", c.info.Name, err)}
	}
	return c.fault
}

func (c *content) open(ctx context.Context) (err error) {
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
	c.at, _ = stream.(io.ReaderAt)
	return nil
}

// hold makes the content readable any number of times.
func (c *content) hold(ctx context.Context) (*io.SectionReader, error) {
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	if c.at == nil {
		if err := c.copyFrom(readerFunc(c.readStream)); err != nil {
			return nil, err
		}
		c.release()
		if c.verify(ctx) != nil {
			return nil, c.fault
		}
	}
	return io.NewSectionReader(c, 0, c.info.Size), nil
}

func (c *content) copyFrom(stream io.Reader) (err error) {
	if _, err = io.Copy(&c.spool, stream); err == nil {
		c.at, err = c.spool.Reader()
	}
	if err != nil {
		c.at = nil
		return c.fail(err)
	}
	c.spooled = true
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (c *content) readStream(p []byte) (int, error) {
	if c.ended {
		return 0, io.EOF
	}
	n, err := c.stream.Read(p)
	c.hash.Write(p[:n])
	c.hashed += int64(n)
	c.ended = err == io.EOF // an error that wraps io.EOF is a cut transfer
	switch {
	case c.hashed > c.info.Size, c.ended && c.hashed < c.info.Size:
		return 0, c.fail(fmt.Errorf("%w, or its transfer was cut: %d bytes came of %d", ErrChanged, c.hashed, c.info.Size))
	case err != nil && !c.ended:
		return n, c.fail(err)
	}
	return n, err
}

// ReadAt is only asked for bytes within the file's size.
func (c *content) ReadAt(p []byte, offset int64) (int, error) {
	if n, err := c.at.ReadAt(p, offset); n < len(p) {
		if err == nil || errors.Is(err, io.EOF) {
			err = ErrChanged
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

// A reading is a content as the source of one load.
type reading struct {
	content *content
	// ctx is the execution's, since the content may outlive the load.
	ctx     context.Context
	options []source.Option
}

func (r reading) Open(load context.Context) (etl.Reader, error) {
	c := r.content
	if err := c.open(r.ctx); err != nil {
		return nil, err
	}
	if c.at == nil && c.readings <= 1 {
		// A load that fails must not wait for a stalled transfer, nor be blamed on the one that it aborts.
		context.AfterFunc(load, c.abort)
		stream := readerFunc(func(p []byte) (int, error) {
			n, err := c.readStream(p)
			if load.Err() != nil && !c.ended {
				c.fault = nil
				return n, load.Err()
			}
			return n, err
		})
		return source.Content(c.info, stream, r.options...).Open(load)
	}
	whole, err := c.hold(r.ctx)
	if err != nil {
		return nil, err
	}
	return source.Content(c.info, whole, r.options...).Open(load)
}

// sum returns the digest, after reading whatever has not been, and vouches for all that was read.
func (c *content) sum(ctx context.Context) (string, error) {
	if c.digest == "" {
		if err := c.open(ctx); err != nil {
			return "", err
		}
		rest := io.Reader(readerFunc(c.readStream))
		if c.at != nil {
			rest = io.NewSectionReader(c, c.hashed, c.info.Size-c.hashed)
		}
		if _, err := io.Copy(io.Discard, rest); err != nil {
			return "", err
		}
		c.digest = hex.EncodeToString(c.hash.Sum(nil))
	}
	return c.digest, c.verify(ctx)
}

// verify fails if the file is no longer as it was found, unless a whole copy was made before it changed.
func (c *content) verify(ctx context.Context) error {
	if c.fault != nil || c.steady {
		return c.fault
	}
	if err := c.unchanged(ctx); err != nil {
		return c.fail(err)
	}
	c.steady = c.spooled
	return nil
}

func (c *content) unchanged(ctx context.Context) error {
	now, err := c.location.Stat(ctx, c.name)
	if err == nil && (now.Size != c.info.Size || !now.ModTime.Equal(c.info.ModTime)) {
		err = ErrChanged
	}
	return err
}

// blame returns the true cause of a failed load: what seems a broken file may be one that changed under the reader.
func (c *content) blame(ctx context.Context, err error) error {
	if c.fault == nil && !c.steady && ctx.Err() == nil && phaseOf(err) == etl.Validation && errors.Is(c.unchanged(ctx), ErrChanged) {
		return c.fail(ErrChanged)
	}
	if c.fault != nil && ctx.Err() == nil {
		return c.fault
	}
	return err
}

// release closes the file. One that is read in place is opened again when it is needed.
func (c *content) release() {
	if c.stream != nil {
		_ = c.stream.Close() // all that counts of it has been read and measured
		c.abort()
		c.stream = nil
		if !c.spooled {
			c.at = nil
		}
	}
}

func (c *content) close() {
	c.release()
	_ = c.spool.Close() // only a temporary copy is at stake
	c.at = nil
	c.spooled = false
}
