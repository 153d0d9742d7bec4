package source

import (
	"errors"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/readahead"
	"github.com/flatfeed/flatfeed/source/internal/scratch"
)

// streams owns all that lies between a file's bytes and its parser: the stream of each layer, and temporary copies.
type streams struct {
	origin *origin
	// unwrapped has the content of each wrapper, from the outside in.
	unwrapped []io.Reader
	closers   []io.Closer
	// readingRows says that the header has been read, and rows are being asked for.
	readingRows atomic.Bool
	// newKey is set if temporary copies must be encrypted.
	newKey func() (scratch.Key, error)
}

func (s *streams) outermost() *stream { return &stream{rest: s.origin, whole: s.origin.whole} }

// inside returns the stream of what a wrapper holds.
func (s *streams) inside(content io.Reader) *stream {
	ahead := readahead.New(content, &s.readingRows)
	s.closeLater(ahead)
	return &stream{rest: ahead, unwrapped: true}
}

// limit makes a stream fail once it has grown too much.
func (s *streams) limit(in *stream, growth limits.Growth) {
	in.rest = &limitedReader{input: in.rest, growth: growth, origin: s.origin}
	if in.unwrapped {
		s.unwrapped = append(s.unwrapped, in.rest)
	}
}

// section returns all of a stream that has not been read yet, and leaves it unread.
// It makes a temporary copy if there is no other way.
func (s *streams) section(in *stream) (*io.SectionReader, error) {
	if in.whole == nil {
		copied := &scratch.File{NewKey: s.newKey}
		s.closeLater(copied)
		_, err := io.Copy(copied, in)
		var whole *io.SectionReader
		if err == nil {
			whole, err = copied.Reader()
		}
		if err != nil {
			*in = stream{err: err} // what was read of it is lost
			return nil, err
		}
		*in = stream{rest: io.NewSectionReader(whole, 0, whole.Size()), whole: whole}
	}
	return io.NewSectionReader(in.whole, 0, in.whole.Size()), nil
}

// firstPass returns the bytes of a stream that has not been read yet, and leaves it unread.
func (s *streams) firstPass(in *stream) (io.Reader, error) {
	s.origin.twice = in.whole != nil
	whole, err := s.section(in)
	if err != nil {
		return nil, err
	}
	unlimited := limits.Growth{Size: whole.Size(), Expansion: math.MaxInt}
	return &limitedReader{input: whole, growth: unlimited, origin: s.origin}, nil
}

// verify reads whatever the parser has left of each wrapper, since a checksum or a signature comes last.
func (s *streams) verify() error {
	for _, content := range slices.Backward(s.unwrapped) {
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
	}
	return nil
}

func (s *streams) closeLater(c io.Closer) { s.closers = append(s.closers, c) }

func (s *streams) close() (err error) {
	for _, c := range slices.Backward(s.closers) {
		err = errors.Join(err, c.Close())
	}
	s.closers = nil
	return err
}

// A limitedReader fails a stream that grows past the limits, or whose context has ended.
type limitedReader struct {
	input  io.Reader
	growth limits.Growth
	origin *origin
	size   int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if err := l.origin.ctx.Err(); err != nil {
		return 0, retrieving(err)
	}
	n, err := l.input.Read(p)
	l.size += int64(n)
	packed, _ := l.origin.position()
	if past := l.growth.Check(l.size, max(packed, l.origin.streamed.Load())); past != nil {
		return 0, past
	}
	return n, err
}
