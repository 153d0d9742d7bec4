package source

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/delimited"
)

// File reads a local file. Its format and compression come from its name.
func File(path string, options ...Option) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, &etl.Error{Phase: etl.Retrieve, Err: err}
		}
		info, err := file.Stat()
		if err != nil {
			_ = file.Close()
			return nil, &etl.Error{Phase: etl.Retrieve, Err: err}
		}
		return open(ctx, FileInfo{filepath.Base(path), info.Size(), info.ModTime()}, file, file, options)
	})
}

// Reader reads a stream once, and does not close it. The name, which may be
// empty, gives the format and compression as a file's would.
func Reader(name string, content io.Reader, options ...Option) etl.Source {
	return Content(FileInfo{Name: name}, content, options...)
}

// Content is [Reader] for a file whose size and time are known too. If content is also an
// [io.ReaderAt], formats that cannot be streamed use that, and make no temporary copy.
func Content(info FileInfo, content io.Reader, options ...Option) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) { return open(ctx, info, content, nil, options) })
}

// Text reads delimited text, or the format that [As] names, from a string.
func Text(text string, options ...Option) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) {
		return open(ctx, FileInfo{Size: int64(len(text))}, strings.NewReader(text), nil, options)
	})
}

type opener func(ctx context.Context) (etl.Reader, error)

func (o opener) Open(ctx context.Context) (etl.Reader, error) { return o(ctx) }

type fileReader struct {
	*delimited.Reader
	name    string
	modTime time.Time
	closer  io.Closer
}

func open(_ context.Context, info FileInfo, content io.Reader, closer io.Closer, options []Option) (etl.Reader, error) {
	r := &fileReader{name: info.Name, modTime: info.ModTime, closer: closer}
	settings, err := settle(options)
	if err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("%w: %w", etl.ErrInvalid, err)
	}
	dialect, _ := settings.delimited()
	text := bufio.NewReaderSize(content, 16)
	if mark, _ := text.Peek(3); string(mark) == "\ufeff" {
		_, _ = text.Discard(3)
	}
	r.Reader = delimited.NewReader(text, dialect)
	return r, nil
}

func (r *fileReader) Header(want etl.Want) (etl.Header, error) {
	header, err := r.Reader.Header(want)
	header.File, header.ModTime = r.name, r.modTime
	return header, err
}

func (r *fileReader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}
