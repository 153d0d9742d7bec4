// Package textbuf reads a stream as strings, of which cells can be slices.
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

	// block has the text, and spare the blocks that nothing holds.
	block *block
	spare []*block
	// recycling says that a loan has been returned.
	recycling bool
}

// New returns a Buffer that has read nothing yet.
func New(input io.Reader) *Buffer { return &Buffer{input: input} }

// Peek returns the text not yet taken, at least size bytes of it unless last says that no more will follow.
// It stays as it is for ever if no loan has been returned yet, and otherwise until the next Peek.
func (b *Buffer) Peek(size int) (text string, last bool, err error) {
	for len(b.text) < size && b.err == nil {
		b.fill(max(firstRead, min(size, len(b.text)+2*b.read)))
	}
	if b.err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream, not its end
		return b.text, true, nil
	}
	return b.text, false, b.err
}

// fill moves the text to another block, since slices of the old one may be in use.
// It does not use io.ReadFull, whose short read looks like a cut gzip stream.
func (b *Buffer) fill(size int) {
	const mostEmptyReads = 100
	next := b.newBlock(size)
	buf := next.bytes
	n := copy(buf, b.text)
	b.release(b.block)
	b.block = next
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

// Skip goes past the first n bytes of what Peek returned.
func (b *Buffer) Skip(n int) { b.text = b.text[n:] }

// Lend is Skip that returns those bytes. They stay as they are until the loan is returned, if it ever is.
func (b *Buffer) Lend(n int) (string, Loan) {
	if n == 0 {
		return "", Loan{}
	}
	lent := b.text[:n]
	b.Skip(n)
	b.block.holders++
	return lent, Loan{b, b.block}
}

// Take is Lend for text that is never returned.
func (b *Buffer) Take(n int) string {
	taken, _ := b.Lend(n)
	return taken
}
