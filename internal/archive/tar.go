package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"

	"github.com/flatfeed/flatfeed/internal/limits"
)

const tarBlock = 512

// A Tar is the [Files] of a tar archive.
type Tar struct {
	content *io.SectionReader
	names   []string
	// positions has each file's place among all the entries, folders and links included.
	positions []int
}

// OpenTar reads the names in an archive, and checks that it is all there.
func OpenTar(content *io.SectionReader, maxEntries int) (*Tar, error) {
	t := &Tar{content: content}
	input := t.fromStart()
	entries := tar.NewReader(input)
	for position := 0; ; position++ {
		header, err := nextEntry(entries)
		if err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
			return t, checkEndMarker(input)
		}
		if err != nil {
			return nil, explain("tar", err)
		}
		if position == maxEntries {
			return nil, limits.Entries(maxEntries)
		}
		name := normal(header.Name)
		if (header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse) && !isMetadata(name) {
			t.names = append(t.names, name)
			t.positions = append(t.positions, position)
		}
	}
}

func (t *Tar) fromStart() *io.SectionReader {
	return io.NewSectionReader(t.content, 0, t.content.Size())
}

func nextEntry(entries *tar.Reader) (*tar.Header, error) {
	header, err := entries.Next()
	if errors.Is(err, tar.ErrInsecurePath) { // no entry is ever written out under its name
		return header, nil
	}
	return header, err
}

// checkEndMarker demands the block of zeros that ends an archive. Package tar also takes one that is cut between two files.
func checkEndMarker(input *io.SectionReader) error {
	end, err := input.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if end < tarBlock || end%tarBlock != 0 {
		return explain("tar", io.ErrUnexpectedEOF)
	}
	var last, zeros [tarBlock]byte
	if _, err := input.ReadAt(last[:], end-tarBlock); err != nil {
		return explain("tar", err)
	}
	if !bytes.Equal(last[:], zeros[:]) {
		return explain("tar", io.ErrUnexpectedEOF)
	}
	return nil
}

// Names implements [Files].
func (t *Tar) Names() []string { return t.names }

// Open implements [Files].
func (t *Tar) Open(i int) (content io.Reader, size int64, err error) {
	entries := tar.NewReader(t.fromStart())
	for range t.positions[i] + 1 {
		header, err := nextEntry(entries)
		if err != nil {
			return nil, 0, explain("tar", err)
		}
		size = header.Size
	}
	return explained{"tar", entries}, size, nil
}
