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
		if now.Size == 0 {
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
	n, err := d.read(p[:min(int64(len(p)), d.file.Size-d.offset)])
	// The last bytes wait for the check, so that a reader that stops at them is told too.
	if err == nil && d.offset == d.file.Size {
		if err = d.finish(); err == nil {
			d.err = io.EOF
			if n == 0 {
				return 0, io.EOF
			}
		}
	}
	if err != nil {
		d.hangUp()
		d.err = d.location.report(d.ctx, "read", d.name, err)
		return 0, d.err
	}
	return n, nil
}

func (d *download) read(p []byte) (n int, err error) {
	for len(p) > 0 {
		if err := d.ctx.Err(); err != nil {
			return 0, err
		}
		err = d.held.await(func() (err error) {
			n, err = io.ReadAtLeast(d.body, p, 1) // an error that comes with bytes comes again without
			return err
		})
		if err == nil {
			d.offset += int64(n)
			d.failed = 0
			break
		}
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err = d.location.explain(err); !errors.Is(err, source.ErrUnreachable) {
			return 0, err
		}
		d.hangUp()
		err = fmt.Errorf("the transfer stopped at byte %d of %d: %w", d.offset, d.file.Size, err)
		if err := d.location.backOff(d.ctx, &d.failed, err); err != nil {
			return 0, err
		}
		if err := d.connect(); err != nil {
			return 0, err
		}
	}
	return n, nil
}

// finish checks that the file is still the one that was opened. All its bytes are
// here, so a connection that fails now is only a connection that is not kept.
func (d *download) finish() error {
	if d.body != nil {
		var extra int
		err := d.held.await(func() (err error) {
			if extra, err = io.ReadAtLeast(d.body, make([]byte, 1), 1); errors.Is(err, io.EOF) {
				body := d.body
				d.body = nil
				return body.Close()
			}
			return err
		})
		if extra > 0 {
			return source.ErrChanged
		}
		if err != nil {
			d.hangUp()
		}
	}
	if d.held != nil {
		d.location.give(d.held, true)
		d.held = nil
	}
	now, err := d.location.stat(d.ctx, d.location.path(d.name))
	switch {
	case errors.Is(err, fs.ErrNotExist): // some servers take a file away once it has been fetched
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
