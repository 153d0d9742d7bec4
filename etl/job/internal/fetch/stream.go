package fetch

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

const (
	// smallFile is the size up to which a file is fetched whole before its load begins. A spool holds that much in memory.
	smallFile = 512 << 10
	// stallLimit is how long a read may take once its load has failed.
	stallLimit = 3 * time.Second
)

// streamFor returns the stream for its one reading. A load that fails must not wait for a stalled transfer, nor be blamed on the one that it aborts.
//
// The stream is copied as it is read, since nothing tells beforehand whether its server is a mailbox
// that hands out a file only once. A store that gives its files a version is no such server.
func (c *Content) streamFor(execution, load context.Context) io.Reader {
	c.copying = c.Info.Version == ""
	return readerFunc(func(p []byte) (int, error) {
		n, err := c.readAndCopy(load, p)
		if load.Err() != nil && !c.ended {
			c.fault = nil
			return n, load.Err()
		}
		if c.ended && c.copying {
			if _, err := c.Hold(execution); err != nil {
				return n, err
			}
		}
		return n, err
	})
}

// readAndCopy reads the stream, and aborts a transfer that stalls once the load has ended. A load does not need the copy, and goes on if that fails.
func (c *Content) readAndCopy(load context.Context, p []byte) (int, error) {
	returned := make(chan struct{})
	defer close(returned)
	abort := c.abort
	defer context.AfterFunc(load, func() {
		select {
		case <-returned:
		case <-time.After(stallLimit):
			abort()
		}
	})()
	n, err := c.readStream(p)
	if !c.copying {
		return n, err
	}
	if _, spoolErr := c.spool.Write(p[:n]); spoolErr != nil || (err != nil && err != io.EOF) { //nolint:errorlint // an error that wraps io.EOF is a cut transfer
		c.copying = false
		_ = c.spool.Close() // only a temporary copy is at stake
	}
	return n, err
}

// FetchRest follows a load that failed or was a dry run. It fetches what that left unread, and calls OnGone if the file has left the location.
func (c *Content) FetchRest(ctx context.Context) {
	if c.copying {
		ended, end := context.WithCancel(ctx)
		end()
		for buffer := make([]byte, 64<<10); c.copying && !c.ended; {
			_, _ = c.readAndCopy(ended, buffer) // an error ends the copying
		}
	}
	if c.copying {
		_, _ = c.Hold(ctx) // the load has failed already
	}
	// A server may take a moment to remove a file, and an execution that is cancelled could not ask.
	if c.OnGone != nil && c.spooled {
		asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallLimit)
		defer cancel()
		c.handOver(ctx, c.Unchanged(asking))
	}
}

// handOver calls OnGone, once, if what [Content.Unchanged] has returned says that the copy is now the only one.
func (c *Content) handOver(ctx context.Context, unchanged error) {
	if onGone := c.OnGone; onGone != nil && c.spooled && errors.Is(unchanged, fs.ErrNotExist) {
		c.OnGone = nil
		onGone(context.WithoutCancel(ctx), io.NewSectionReader(c.at, 0, c.size()))
	}
}
