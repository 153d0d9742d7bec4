// Package textbuf reads a stream as immutable strings, of which cells can be slices.
package textbuf

import (
	"io"
	"unsafe"
)

// firstRead is small, and reads grow from there, so that ten rows do not cost a chunk's memory.
const firstRead = 2 << 10

// A Buffer holds the text that has been read and not yet taken.
type Buffer struct {
	input io.Reader
	text  string
	read  int
	err   error
}

// New returns a Buffer that has read nothing yet.
func New(input io.Reader) *Buffer { return &Buffer{input: input} }

// Peek returns the text not yet taken, at least size bytes of it unless last says that no more will follow.
func (b *Buffer) Peek(size int) (text string, last bool, err error) {
	for len(b.text) < size && b.err == nil {
		b.fill(max(firstRead, min(size, len(b.text)+2*b.read)))
	}
	if b.err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream, not its end
		return b.text, true, nil
	}
	return b.text, false, b.err
}

// fill moves the text to new memory, since slices of the old may be kept for ever.
// It does not use io.ReadFull, whose short read looks like a cut gzip stream.
func (b *Buffer) fill(size int) {
	const mostEmptyReads = 100
	buf := make([]byte, size)
	n := copy(buf, b.text)
	for empty := 0; n < size && b.err == nil; {
		var got int
		got, b.err = b.input.Read(buf[n:])
		n += got
		empty++
		if got > 0 {
			empty = 0
		}
		if empty == mostEmptyReads && b.err == nil {
			b.err = io.ErrNoProgress
		}
	}
	b.read = min(b.read+n-len(b.text), 1<<28)
	b.text = unsafe.String(&buf[0], n)
}

// Take returns the first n bytes of what Peek returned, and goes past them.
func (b *Buffer) Take(n int) string {
	taken := b.text[:n]
	b.text = b.text[n:]
	return taken
}
