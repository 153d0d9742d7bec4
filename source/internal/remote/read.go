package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/source"
)

// A download gives one version of a file, whole, over as many connections as that takes.
type download struct {
	location *location
	ctx      context.Context
	name     string

	file   File // as it was when it was opened
	known  bool
	offset int64
	failed int // attempts since the last byte

	held *lease
	body io.ReadCloser
	err  error // once set, the answer to every Read
}

func (l *location) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := fsutil.CheckNames(name); err != nil {
		return nil, err
	}
	d := &download{location: l, ctx: ctx, name: name}
	if err := d.connect(); err != nil {
		return nil, l.report(ctx, "open", name, err)
	}
	return d, nil
}

// connect starts or resumes the transfer.
func (d *download) connect() (err error) {
	path := d.location.path(d.name)
	d.held, err = d.location.persist(d.ctx, &d.failed, func(ctx context.Context, conn Conn, _ *Line) error {
		now, err := conn.Stat(ctx, path)
		if err != nil {
			return err
		}
		if d.known && !now.same(d.file) {
			return source.ErrChanged
		}
		d.file = now
		if now.Size == 0 && d.hasExactSize() {
			return nil
		}
		body, err := conn.Read(ctx, path, now, d.offset)
		if err == nil {
			d.body = body
		}
		return err
	})
	d.known = true
	return err
}

func (d *download) Read(p []byte) (int, error) {
	if d.err != nil || len(p) == 0 {
		return 0, d.err
	}
	n, err := d.read(p)
	if n == 0 && err == nil {
		err = d.finish()
		d.err = io.EOF
	}
	if err != nil {
		d.hangUp()
		d.err = d.location.report(d.ctx, "read", d.name, err)
	}
	return n, d.err
}

// hasExactSize reports whether the stated size tells where the file ends.
func (d *download) hasExactSize() bool {
	return !d.location.driver.LooseSizes && d.file.Size != source.UnknownSize
}

// read returns some bytes, resuming the transfer if it must. It returns none, and no error, at the end of the file.
func (d *download) read(p []byte) (int, error) {
	for d.body != nil {
		if err := d.ctx.Err(); err != nil {
			return 0, err
		}
		n, err := d.receive(p)
		err = d.location.explain(err)
		if !errors.Is(err, source.ErrUnreachable) {
			return n, err
		}
		d.hangUp()
		if d.hasExactSize() && d.offset == d.file.Size { // only the connection is lost
			break
		}
		if err := d.location.backOff(d.ctx, &d.failed, d.stopped(err)); err != nil {
			return 0, err
		}
		if err := d.connect(); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func (d *download) stopped(cause error) error {
	if d.file.Size < d.offset {
		return fmt.Errorf("the transfer stopped at byte %d: %w", d.offset, cause)
	}
	return fmt.Errorf("the transfer stopped at byte %d of %d: %w", d.offset, d.file.Size, cause)
}

// receive reads from the current transfer, and closes it at its end.
func (d *download) receive(p []byte) (n int, err error) {
	err = d.held.await(func() (err error) {
		n, err = io.ReadAtLeast(d.body, p, 1) // an error that comes with bytes comes again without
		return err
	})
	if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a lost connection
		return 0, d.closeTransfer()
	}
	d.offset += int64(n)
	if n > 0 {
		d.failed = 0
	}
	if d.hasExactSize() && d.offset > d.file.Size {
		return 0, source.ErrChanged
	}
	return n, err
}

// closeTransfer decides whether the end of a transfer is the end of the file. Either
// the stated size must agree, or the server must confirm the transfer as it is closed.
func (d *download) closeTransfer() error {
	if d.offset < d.file.Size {
		return io.ErrUnexpectedEOF
	}
	err := d.held.await(d.body.Close)
	d.body = nil
	d.location.give(d.held, err == nil)
	d.held = nil
	if d.offset == d.file.Size && d.offset > 0 {
		return nil
	}
	return err
}

// finish checks that the file is still the one that was opened.
func (d *download) finish() error {
	if d.held != nil {
		d.location.give(d.held, true)
		d.held = nil
	}
	now, err := d.location.stat(d.ctx, d.location.path(d.name))
	switch {
	case errors.Is(err, fs.ErrNotExist): // a mailbox takes a file away once it has been fetched
		return nil
	case err == nil && !now.same(d.file):
		return source.ErrChanged
	}
	return err
}

// hangUp abandons a transfer. Its line goes first, so that closing waits for no server.
func (d *download) hangUp() {
	if d.held != nil {
		d.location.give(d.held, false)
	}
	if d.body != nil {
		_ = d.body.Close()
	}
	d.held = nil
	d.body = nil
}

func (d *download) Close() error {
	d.hangUp()
	d.err = fs.ErrClosed
	return nil
}

// Ranged checks the body of an HTTP answer that was asked to start at offset, in one version
// of a file. A server may ignore either wish, and its bytes would then be joined to the wrong ones.
func Ranged(body io.ReadCloser, file File, offset int64, version string, partial bool) (_ io.ReadCloser, err error) {
	if version != "" && version != file.Version {
		err = source.ErrChanged
	} else if !partial {
		_, err = io.CopyN(io.Discard, body, offset)
	}
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	return body, nil
}
