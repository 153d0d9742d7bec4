package archive

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
)

// maxWindow bounds the memory that a zstd frame may ask for. Levels up to 21 stay within it.
const maxWindow = 64 << 20

// Gzip reads all the members of a gzip file. It ignores zeros after the last, with which tapes and some transfers fill a block.
func Gzip(content io.Reader) (io.Reader, error) {
	input := buffered(content)
	member, err := gzip.NewReader(input)
	if err != nil {
		return nil, explain("gzip", err)
	}
	member.Multistream(false)
	return explained{"gzip", &gzipMembers{input, member}}, nil
}

type gzipMembers struct {
	input  *bufio.Reader
	member *gzip.Reader
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	for {
		n, err := g.member.Read(p)
		if err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
			err = g.nextMember()
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

// nextMember returns [io.EOF] if nothing but zeros is left.
func (g *gzipMembers) nextMember() error {
	for padded := false; ; padded = true {
		next, err := g.input.ReadByte()
		if err != nil {
			return err
		}
		if next != 0 && padded { // the zeros may stand where a member was lost
			return errors.New("it has zeros between two of its parts")
		}
		if next != 0 {
			break
		}
	}
	if err := g.input.UnreadByte(); err != nil {
		return err
	}
	err := g.member.Reset(g.input)
	g.member.Multistream(false)
	return err
}

// Bzip2 reads all the streams of a bzip2 file.
func Bzip2(content io.Reader) io.Reader {
	return explained{"bzip2", bzip2.NewReader(buffered(content))}
}

// Zstd reads all the frames of a zstd file. It starts no goroutine, so there is nothing to close.
func Zstd(content io.Reader) (io.Reader, error) {
	r, err := zstd.NewReader(buffered(content), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, explain("zstd", err)
	}
	return explained{"zstd", r}, nil
}

// buffered returns the type for which package flate has a loop of its own.
func buffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, 32<<10) }

type explained struct {
	kind string
	io.Reader
}

func (e explained) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only io.EOF itself is the end
		err = explain(e.kind, err)
	}
	return n, err
}

// explain words a decompressor's error, and leaves alone those that only passed through it.
func explain(kind string, err error) error {
	_, fetching := errors.AsType[*etl.Error](err)
	_, worded := errors.AsType[damage](err)
	switch {
	case fetching || worded || errors.Is(err, limits.ErrExceeded):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the zstd window is %w of %s: compress the file without --long or --ultra", limits.ErrExceeded, limits.Size(maxWindow))
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return damage("the " + kind + " data is cut short (truncated): have the file sent again")
	}
	return damage(fmt.Sprintf("the %s data is cut short or corrupt (%v): have the file sent again", kind, err))
}

type damage string

func (d damage) Error() string { return string(d) }
