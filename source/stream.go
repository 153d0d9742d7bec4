package source

import (
	"bytes"
	"io"
	"math"
	"slices"

	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/internal/limits"
)

// A stream is one layer of a file, such as the archive or the text in it, whose start can be looked at before it is read.
type stream struct {
	head []byte
	rest io.Reader
	err  error // of rest, while peeking
	// whole, if not nil, has the same bytes from the start.
	whole *io.SectionReader
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.head) > 0 {
		n := copy(p, s.head)
		s.head = s.head[n:]
		return n, nil
	}
	s.head = nil
	if s.err != nil {
		return 0, s.err
	}
	return s.rest.Read(p)
}

// peek returns the first n bytes, or all if there are fewer.
func (s *stream) peek(n int) ([]byte, error) {
	const mostEmptyReads = 100
	for empty := 0; len(s.head) < n && s.err == nil; {
		var got int
		s.head = slices.Grow(s.head, n-len(s.head))
		got, s.err = s.rest.Read(s.head[len(s.head):n])
		s.head = s.head[:len(s.head)+got]
		if got > 0 {
			empty = 0
		} else if empty++; empty == mostEmptyReads && s.err == nil {
			s.err = retrieving(io.ErrNoProgress)
		}
	}
	if s.err != nil && s.err != io.EOF { //nolint:errorlint // only io.EOF itself is the end
		return nil, s.err
	}
	return s.head[:min(n, len(s.head))], nil
}

// peekLine returns the first line that is not blank, as far as the first most bytes go.
func (s *stream) peekLine(most int) ([]byte, error) {
	for n := sniffLength; ; n *= 4 {
		head, err := s.peek(min(n, most))
		line := bytes.TrimLeft(head, " \t\r\n")
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			return line[:end], nil
		}
		if err != nil || len(head) < n {
			return line, err
		}
	}
}

// A preview reads a stream, and leaves it unread.
type preview struct {
	*stream
	offset int
}

func (v *preview) Read(p []byte) (int, error) {
	head, err := v.peek(v.offset + len(p))
	if err != nil {
		return 0, err
	}
	n := copy(p, head[v.offset:])
	v.offset += n
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// skip goes past bytes that have been peeked at.
func (s *stream) skip(n int) {
	s.head = s.head[n:]
	if s.whole != nil {
		s.whole = io.NewSectionReader(s.whole, int64(n), s.whole.Size()-int64(n))
	}
}

// section returns all of a stream that has not been read yet, and leaves it unread.
// It makes a temporary copy if there is no other way.
func (r *fileReader) section(s *stream) (*io.SectionReader, error) {
	if s.whole == nil {
		copied := new(fsutil.Spool)
		r.closers = append(r.closers, copied)
		if _, err := io.Copy(copied, s); err != nil {
			return nil, err
		}
		whole, err := copied.Reader()
		if err != nil {
			return nil, err
		}
		*s = stream{rest: io.NewSectionReader(whole, 0, whole.Size()), whole: whole}
	}
	return io.NewSectionReader(s.whole, 0, s.whole.Size()), nil
}

// firstPass returns the bytes of a stream that has not been read yet, and leaves it unread.
func (r *fileReader) firstPass(s *stream) (io.Reader, error) {
	r.origin.twice = s.whole != nil
	whole, err := r.section(s)
	if err != nil {
		return nil, err
	}
	return r.gauged(whole, limits.Growth{Size: whole.Size(), Expansion: math.MaxInt}), nil
}

func (r *fileReader) gauged(input io.Reader, growth limits.Growth) io.Reader {
	return &gauge{input: input, growth: growth, origin: r.origin}
}

// A gauge fails a stream that grows past the limits, or whose context has ended.
type gauge struct {
	input  io.Reader
	growth limits.Growth
	origin *origin
	size   int64
}

func (g *gauge) Read(p []byte) (int, error) {
	if err := g.origin.ctx.Err(); err != nil {
		return 0, retrieving(err)
	}
	n, err := g.input.Read(p)
	g.size += int64(n)
	packed, _ := g.origin.position()
	if past := g.growth.Check(g.size, max(packed, g.origin.streamed.Load())); past != nil {
		return 0, past
	}
	return n, err
}
