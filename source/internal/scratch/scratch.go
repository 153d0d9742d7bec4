// Package scratch holds temporary copies of input, in a form that nobody else can read if the input came encrypted.
package scratch

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"io"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// A File is written, then read any number of times, then closed. The zero value is empty.
type File struct {
	// Encrypt stores the content under a key that exists only in memory. It must be set before the first Write.
	Encrypt bool

	spool     fsutil.Spool
	key       cipher.Block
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
	if !f.Encrypt {
		return f.spool.Write(p)
	}
	if f.key == nil {
		secret := make([]byte, 32)
		rand.Read(secret)
		key, err := aes.NewCipher(secret)
		if err != nil {
			return 0, err
		}
		f.key = key
	}
	f.encrypted = slices.Grow(f.encrypted[:0], len(p))[:len(p)]
	keyStream(f.key, f.spool.Size()).XORKeyStream(f.encrypted, p)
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
	key    cipher.Block
}

func (d decrypter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.stored.ReadAt(p, offset)
	keyStream(d.key, offset).XORKeyStream(p[:n], p[:n])
	return n, err
}

// keyStream returns AES in counter mode, from an offset on. Each key serves one file, so the counter starts at zero.
func keyStream(key cipher.Block, offset int64) cipher.Stream {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(key, counter[:])
	before := skipped[:offset%aes.BlockSize]
	stream.XORKeyStream(before, before)
	return stream
}
