package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// File reads a local file. Its format and compression come from its name.
func File(path string, options ...Option) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, retrieving(err)
		}
		info, err := file.Stat()
		if err != nil {
			_ = file.Close()
			return nil, retrieving(err)
		}
		return open(ctx, FileInfo{Name: filepath.Base(path), Size: info.Size(), ModTime: info.ModTime()}, file, options, file)
	})
}

// Reader reads a stream once, and does not close it. The name, which may be
// empty, gives the format and compression as a file's would.
//
// When the load ends during a read, that read is broken off if content has a
// SetReadDeadline method or is an [io.PipeReader]. Any other is waited for.
func Reader(name string, content io.Reader, options ...Option) etl.Source {
	return Content(FileInfo{Name: name}, content, options...)
}

// Content is [Reader] for a file whose size and time are known too. If content is also an
// [io.ReaderAt], formats that cannot be streamed use that, and make no temporary copy.
func Content(info FileInfo, content io.Reader, options ...Option) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) { return open(ctx, info, content, options) })
}

// Text reads delimited text, or the format that [As] names, from a string.
func Text(text string, options ...Option) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) {
		return open(ctx, FileInfo{Size: int64(len(text))}, strings.NewReader(text), options)
	})
}

type opener func(ctx context.Context) (etl.Reader, error)

func (o opener) Open(ctx context.Context) (etl.Reader, error) { return o(ctx) }

// A parser is an [etl.Reader] with nothing to close.
type parser interface {
	Header(etl.Want) (etl.Header, error)
	Next(size int) (etl.Chunk, error)
}

// A fileReader is the reader of a format, with what lies between it and the content.
type fileReader struct {
	parser  parser
	info    FileInfo
	streams *streams
	stop    context.CancelFunc
	// unlessRejects is why the file cannot be read, should it not turn out to be a reject file.
	unlessRejects error
}

func open(ctx context.Context, info FileInfo, content io.Reader, options []Option, closers ...io.Closer) (etl.Reader, error) {
	r := &fileReader{info: info, streams: &streams{closers: closers}}
	ctx, r.stop = context.WithCancel(ctx)
	settings, err := settle(options)
	if err != nil {
		_ = r.Close()
		return nil, invalid(err)
	}
	r.streams.origin = newOrigin(ctx, content, max(info.Size, 0))
	r.streams.closeLater(r.streams.origin)
	u := newUnwrapper(info.Name, settings, r.streams)
	r.parser, err = u.parser(ctx)
	if err != nil {
		_ = r.Close()
		return nil, inFile(info.Name, err)
	}
	r.unlessRejects = u.unlessRejects
	return r, nil
}

func invalid(err error) error { return fmt.Errorf("%w: %w", etl.ErrInvalid, err) }

// inFile puts a file's name, if it has one, before an error.
func inFile(name string, err error) error {
	if name == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (r *fileReader) Header(want etl.Want) (etl.Header, error) {
	header, err := r.parser.Header(want)
	if r.unlessRejects != nil && !isRetrieving(err) && !rejectfile.IsHeader(header.Names) {
		err = r.unlessRejects
	}
	header.File = r.info.Name
	header.ModTime = r.info.ModTime
	return header, err
}

func (r *fileReader) Next(size int) (etl.Chunk, error) {
	r.streams.readingRows.Store(true)
	chunk, err := r.parser.Next(size)
	if err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
		return nil, cmp.Or(r.streams.verify(), io.EOF)
	}
	return chunk, err
}

// Recycle implements [etl.Recycler].
func (r *fileReader) Recycle(chunk etl.Chunk) {
	if own, ok := chunk.(interface{ Recycle() }); ok {
		own.Recycle()
	}
}

// Position implements [etl.Positioner], in bytes of the file as it was delivered.
func (r *fileReader) Position() (done, total int64) {
	if positioner, ok := r.parser.(etl.Positioner); ok {
		return positioner.Position()
	}
	return r.streams.origin.position()
}

// Finish implements [etl.Finisher].
func (r *fileReader) Finish(rows int64) error {
	if finisher, ok := r.parser.(etl.Finisher); ok {
		return finisher.Finish(rows)
	}
	return nil
}

// Survey implements [etl.Surveyor].
func (r *fileReader) Survey() (absent []bool, others []string) {
	if surveyor, ok := r.parser.(etl.Surveyor); ok {
		return surveyor.Survey()
	}
	return nil, nil
}

func (r *fileReader) Close() error {
	r.stop()
	return r.streams.close()
}
