package archive

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/flatfeed/flatfeed/internal/limits"
)

// A Zip is the files of a zip archive, without its folders and macOS metadata.
type Zip struct {
	files  []*zip.File
	size   int64
	growth limits.Growth
	opened map[int]int64 // the sizes of the files opened so far
}

// OpenZip reads an archive's directory.
func OpenZip(content *io.SectionReader, maxEntries int, growth limits.Growth) (*Zip, error) {
	// Package zip holds the whole directory before it tells how many entries there are.
	const endRecords, longEntry = 256 << 10, 1 << 10
	directory := &limitedReaderAt{content, endRecords + int64(min(maxEntries, math.MaxInt32))*longEntry, limits.Entries(maxEntries)}
	r, err := zip.NewReader(directory, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no entry is ever written out under its name
		if errors.Is(err, zip.ErrFormat) {
			err = errors.New("its directory, which comes last, is missing or broken")
		}
		return nil, explain("zip", err)
	}
	directory.left = math.MaxInt64
	if len(r.File) > maxEntries {
		return nil, directory.spent
	}
	r.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser { return flate.NewReader(buffered(r)) })
	z := &Zip{size: content.Size(), growth: growth, opened: make(map[int]int64)}
	for _, file := range r.File {
		file.Name = normal(file.Name)
		if !strings.HasSuffix(file.Name, "/") && !isMetadata(file.Name) {
			z.files = append(z.files, file)
		}
	}
	return z, nil
}

// Names lists the files, in the archive's order.
func (z *Zip) Names() []string {
	names := make([]string, len(z.files))
	for i, file := range z.files {
		names[i] = file.Name
	}
	return names
}

// Open reads the file at a position in Names. The limits hold for all the files opened, together, each counted once.
func (z *Zip) Open(i int) (content io.Reader, size int64, err error) {
	const encrypted = 1
	file := z.files[i]
	if file.Flags&encrypted != 0 {
		return nil, 0, errors.New("the archive is encrypted: send it without a password")
	}
	// The stated size can be trusted, since package zip fails a file that grows past it.
	size = int64(min(file.UncompressedSize64, 1<<56))
	z.opened[i] = size
	var total int64
	for _, opened := range z.opened {
		total += opened
	}
	if err := z.growth.Check(total, z.size); err != nil {
		return nil, 0, err
	}
	r, err := file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, 0, fmt.Errorf("the archive is compressed by method %d: zip it again with the usual one, Deflate", file.Method)
	}
	if err != nil {
		return nil, 0, explain("zip", err)
	}
	return explained{"zip", r}, size, nil
}

// IsWorkbook reports whether the archive is a spreadsheet's own file.
func (z *Zip) IsWorkbook() bool {
	return slices.ContainsFunc(z.files, func(file *zip.File) bool { return strings.HasPrefix(strings.ToLower(file.Name), "xl/workbook") })
}

// A limitedReaderAt fails once so many bytes have been read.
type limitedReaderAt struct {
	io.ReaderAt
	left  int64
	spent error
}

func (r *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, r.spent
	}
	return r.ReaderAt.ReadAt(p, offset)
}
