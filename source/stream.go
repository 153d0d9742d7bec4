package source

import (
	"bytes"
	"io"
	"slices"
)

// A stream is one layer of a file, such as the archive or the text in it, whose start can be looked at before it is read.
type stream struct {
	head []byte
	rest io.Reader
	err  error // of rest, while peeking
	// whole, if not nil, has the same bytes from the start.
	whole *io.SectionReader
	// unwrapped says that the layer has come out of a wrapper.
	unwrapped bool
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
			continue
		}
		empty++
		if empty == mostEmptyReads && s.err == nil {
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
