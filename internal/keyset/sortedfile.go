package keyset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flatfeed/flatfeed/internal/fsutil"
)

const (
	digestBytes = 16
	pageDigests = 128
)

// A sortedFile holds digests in order, and finds one by reading one page.
type sortedFile struct {
	content fsutil.Spool
	reader  *io.SectionReader
	// firsts has the first digest of each page.
	firsts []digest

	bytes [pageDigests * digestBytes]byte
	page  []digest
}

func (f *sortedFile) has(d digest) (bool, error) {
	next, found := slices.BinarySearchFunc(f.firsts, d, digest.compare)
	if found || next == 0 {
		return found, nil
	}
	page, err := f.readPage(next - 1)
	return slices.Contains(page, d), err
}

// readPage returns digests that expire at its next call.
func (f *sortedFile) readPage(number int) ([]digest, error) {
	n, err := f.reader.ReadAt(f.bytes[:], int64(number)*int64(len(f.bytes)))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading a temporary file: %w", err)
	}
	f.page = f.page[:0]
	for b := range slices.Chunk(f.bytes[:n], digestBytes) {
		f.page = append(f.page, digest{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])})
	}
	return f.page, nil
}

// merge replaces the file with one that has these sorted digests too.
func (f *sortedFile) merge(added []digest) error {
	var merged sortedFile
	if err := merged.fill(f, added); err != nil {
		return errors.Join(err, merged.content.Close())
	}
	err := f.content.Close()
	*f = merged
	return err
}

func (f *sortedFile) fill(old *sortedFile, added []digest) (err error) {
	for number := range old.firsts {
		page, err := old.readPage(number)
		if err != nil {
			return err
		}
		for _, d := range page {
			smaller := 0
			for smaller < len(added) && added[smaller].compare(d) < 0 {
				smaller++
			}
			if err := errors.Join(f.write(added[:smaller]...), f.write(d)); err != nil {
				return err
			}
			added = added[smaller:]
		}
	}
	if err := f.write(added...); err != nil {
		return err
	}
	f.reader, err = f.content.Reader()
	return err
}

func (f *sortedFile) write(digests ...digest) error {
	for _, d := range digests {
		if f.content.Size()%int64(len(f.bytes)) == 0 {
			f.firsts = append(f.firsts, d)
		}
		binary.LittleEndian.PutUint64(f.bytes[:], d.high)
		binary.LittleEndian.PutUint64(f.bytes[8:], d.low)
		if _, err := f.content.Write(f.bytes[:digestBytes]); err != nil {
			return err
		}
	}
	return nil
}
