package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// pageLines and heldLines are how many times max_line one page may take, and the current pages of all columns.
	pageLines, heldLines = 32, 128
)

var errEncrypted = errors.New("the Parquet file is encrypted: have it sent without Parquet's own encryption")

// A file is the content, under its limits.
type file struct {
	content *io.SectionReader
	limits  source.Limits
	// unpacked counts the bytes that the pages so far claim, and text those of the cells that have been made of them.
	unpacked int64
	text     atomic.Int64
}

// read returns bytes that lie within the file, in buffer if that has room.
func (f *file) read(buffer []byte, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > f.content.Size()-offset {
		return nil, corrupt("it points past its own end")
	}
	buffer = sized(buffer, int(size))
	if size == 0 {
		return buffer, nil
	}
	if n, err := f.content.ReadAt(buffer, offset); n < len(buffer) {
		return nil, err
	}
	return buffer, nil
}

func sized(buffer []byte, size int) []byte {
	if cap(buffer) < size {
		return make([]byte, size)
	}
	return buffer[:size]
}

func (f *file) footer() (*format.FileMetaData, error) {
	const tailSize = int64(4 + len(magic))
	size := f.content.Size()
	head, err := f.read(nil, 0, min(size, int64(len(magic))))
	switch {
	case err != nil:
		return nil, err
	case string(head) == encryptedMagic:
		return nil, errEncrypted
	case string(head) != magic:
		return nil, errors.New("the file is corrupt, or not Parquet at all; if it is text, end its name in .csv, or set format")
	}
	tail, err := f.read(nil, max(size-tailSize, 0), min(size, tailSize))
	if err != nil {
		return nil, err
	}
	if size < tailSize || string(tail[4:]) != magic {
		return nil, errors.New("the Parquet file is cut short (truncated), since it lacks its footer: have it sent again")
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	if length <= size && length > f.mostInPage() {
		return nil, limits.Exceeded("max_line", "the Parquet footer is %w of %d times %s", limits.ErrExceeded, pageLines, limits.Size(int64(f.limits.Line)))
	}
	encoded, err := f.read(nil, size-tailSize-length, length)
	if err != nil {
		return nil, err
	}
	footer := new(format.FileMetaData)
	if _, err := decodeThrift(encoded, footer); err != nil {
		return nil, corrupt("its footer cannot be read (%v)", err)
	}
	if footer.EncryptionAlgorithm.Value != nil {
		return nil, errEncrypted
	}
	return footer, nil
}

// pageHeader reads the header at an offset, and returns its length. Most are short, but one may hold a page's least and greatest value.
func (f *file) pageHeader(offset int64) (*format.PageHeader, int64, error) {
	const longestHeader = 2 * limits.DefaultLine
	rest := f.content.Size() - offset
	for size := int64(256); ; size *= 16 {
		encoded, err := f.read(nil, offset, min(size, rest))
		if err != nil {
			return nil, 0, err
		}
		header := new(format.PageHeader)
		length, err := decodeThrift(encoded, header)
		if err == nil {
			return header, int64(length), nil
		}
		if size >= rest || size > longestHeader {
			return nil, 0, corrupt("a page's header cannot be read (%v)", err)
		}
	}
}

// A limit is cut down first, so that its multiple does not overflow.
func (f *file) mostInPage() int64 { return min(int64(f.limits.Line), 1<<40) * pageLines }
func (f *file) mostHeld() int64   { return min(int64(f.limits.Line), 1<<40) * heldLines }

func (f *file) pageTooLarge() error {
	return limits.Exceeded("max_line", "the Parquet pages are %w of %s each and %s together, which are %d and %d times that of a line",
		limits.ErrExceeded, limits.Size(f.mostInPage()), limits.Size(f.mostHeld()), pageLines, heldLines)
}

// admit holds what a page claims to the limits, before any of it is read.
func (f *file) admit(p *page) error {
	if p.memory() > f.mostInPage() {
		return f.pageTooLarge()
	}
	f.unpacked += int64(p.header.UncompressedPageSize)
	return limits.Growth{Size: f.limits.Size, Expansion: f.limits.Expansion}.Check(f.unpacked, f.content.Size())
}

// decodeThrift returns how many bytes a structure took.
func decodeThrift(encoded []byte, structure any) (int, error) {
	r := &checkedReader{BytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(encoded), size: len(encoded)}
	err := thrift.NewDecoder(r).Decode(structure)
	return r.BytesRead(), err
}

// A checkedReader refuses the lengths and depths that package thrift would allocate or recurse for, on the file's word.
type checkedReader struct {
	thrift.BytesReader
	size int
	// open has, for each level of nesting, how many structures have yet to end.
	open []int32
}

var errNotParquet = errors.New("it has a shape that no Parquet structure has")

func (r *checkedReader) ReadField() (thrift.Field, error) {
	field, err := r.BytesReader.ReadField()
	innermost := len(r.open) - 1
	switch {
	case err != nil:
	case field.Type == thrift.STRUCT:
		err = r.enter(1)
	case field.Type == thrift.MAP || field.Type == thrift.SET:
		err = errNotParquet
	case field.Type == thrift.STOP && innermost >= 0:
		r.open[innermost]--
		if r.open[innermost] == 0 {
			r.open = r.open[:innermost]
		}
	}
	return field, err
}

func (r *checkedReader) ReadList() (thrift.List, error) {
	const mostItems = 1 << 18
	list, err := r.BytesReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
	case int(list.Size) > r.size-r.BytesRead():
		err = io.ErrUnexpectedEOF
	case list.Size > mostItems || list.Type == thrift.LIST || list.Type == thrift.MAP || list.Type == thrift.SET:
		err = errNotParquet
	case list.Type == thrift.STRUCT:
		err = r.enter(list.Size)
	}
	return list, err
}

func (r *checkedReader) enter(structures int32) error {
	const deepest = 32
	if len(r.open) == deepest {
		return errNotParquet
	}
	r.open = append(r.open, structures)
	return nil
}
