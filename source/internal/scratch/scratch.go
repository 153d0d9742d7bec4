// Package scratch holds temporary copies of input, in a form that nobody else can read if the input came encrypted.
package scratch

import (
	"io"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// A File is written, then read any number of times, then closed. The zero value is empty.
type File struct {
	// NewKey, if it is set before the first Write, has the content stored encrypted. It is
	// handed in so that a program which reads nothing confidential links no cipher.
	NewKey func() (Key, error)

	spool     fsutil.Spool
	key       Key
	encrypted []byte // is reused by each Write
}

// Write adds to the end.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.write(p)
	return n, retrieving(err)
}

// retrieving marks a failure of the temporary folder, so that it is not taken for a fault of the file.
func retrieving(err error) error {
	if err == nil {
		return nil
	}
	return &etl.Error{Phase: etl.Retrieve, Err: err}
}

func (f *File) write(p []byte) (int, error) {
	if f.NewKey == nil {
		return f.spool.Write(p)
	}
	if f.key == nil {
		key, err := f.NewKey()
		if err != nil {
			return 0, err
		}
		f.key = key
	}
	f.encrypted = slices.Grow(f.encrypted[:0], len(p))[:len(p)]
	f.key(f.encrypted, p, f.spool.Size())
	return f.spool.Write(f.encrypted)
}

// Size returns the number of bytes written.
func (f *File) Size() int64 { return f.spool.Size() }

// Reader returns all that was written. It is valid until the next Write or Close.
func (f *File) Reader() (*io.SectionReader, error) {
	stored, err := f.spool.Reader()
	if err != nil || f.key == nil {
		return stored, retrieving(err)
	}
	return io.NewSectionReader(decrypter{stored, f.key}, 0, stored.Size()), nil
}

// Close discards the content.
func (f *File) Close() error {
	f.key = nil
	return f.spool.Close()
}

type decrypter struct {
	stored io.ReaderAt
	key    Key
}

func (d decrypter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.stored.ReadAt(p, offset)
	d.key(p[:n], p[:n], offset)
	return n, err
}
