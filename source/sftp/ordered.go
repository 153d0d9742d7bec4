package sftp

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/pkg/sftp"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readahead"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// Read opens a file once. Only OpenSSH is asked for its parts in any order, or over several channels.
func (c *conn) Read(_ context.Context, path string, info remote.File, offset int64) (io.ReadCloser, error) {
	file, err := c.client.Open(path)
	if err != nil {
		return nil, err
	}
	d := &orderedDownload{conn: c, file: file, offset: offset, size: info.Size}
	if c.habits.oneReadAtATime.Load() {
		// Such a server may also refuse to start anywhere else.
		d.offset = 0
		if _, err := io.CopyN(io.Discard, d, offset); err != nil {
			_ = d.Close()
			return nil, err
		}
	} else if c.isOpenSSH && offset < info.Size {
		d.parallel = c.startParallel(file, path, offset, info.Size)
		return d, nil
	}
	now := new(atomic.Bool)
	now.Store(true)
	return overlapped{readahead.New(d, now), d}, nil
}

// An overlapped download goes on while its last bytes are being used.
type overlapped struct {
	io.ReadCloser
	download io.Closer
}

func (o overlapped) Close() error { return errors.Join(o.ReadCloser.Close(), o.download.Close()) }

// An orderedDownload reads a file from one offset to the next, until the server says that it has ended.
// The stated size only tells how much may be asked for ahead, since some servers give a wrong one.
type orderedDownload struct {
	conn         *conn
	file         *sftp.File
	offset, size int64
	// parallel, if not nil, fetches all up to the stated size.
	parallel *parallelDownload

	buffer, unread []byte
	err            error
}

func (d *orderedDownload) Read(p []byte) (int, error) {
	if d.parallel != nil && d.offset < d.size {
		n, err := d.parallel.Read(p)
		d.offset += int64(n)
		return n, err
	}
	for len(d.unread) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.err = d.fetch()
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// fetch gets the next bytes. The library sends the requests for one buffer in order, without waiting for the answers.
func (d *orderedDownload) fetch() error {
	habits := d.conn.habits
	wasCareful := habits.oneReadAtATime.Load()
	size := d.conn.packet
	if !wasCareful {
		size = int(min(max(d.size-d.offset, int64(size)), window))
	}
	if len(d.buffer) < size {
		d.buffer = make([]byte, size)
	}
	n, err := d.file.ReadAt(d.buffer[:size], d.offset)
	d.unread = d.buffer[:n]
	d.offset += int64(n)

	_, refused := errors.AsType[*sftp.StatusError](err)
	ended := err == io.EOF //nolint:errorlint // an error that wraps io.EOF is a lost connection
	switch {
	case size > d.conn.packet && (refused || ended): // the library takes any short answer for the end
		habits.oneReadAtATime.Store(true)
		return nil
	case refused && !habits.restarted.Swap(true):
		habits.oneReadAtATime.Store(true)
		return remote.As(source.ErrUnreachable, err) // so that it is tried again, from the start
	}
	return err
}

func (d *orderedDownload) Close() error {
	if d.parallel != nil {
		d.parallel.stop()
	}
	return d.file.Close()
}
