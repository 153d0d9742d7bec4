package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
)

// A Format reads one kind of file that is not text. [Formats] hands it in.
type Format struct {
	// Name is what [As] calls it.
	Name string
	// Extensions end the names of its files, in lower case and without the dot.
	Extensions []string
	// Open reads a file that has been decompressed. The content is valid until the
	// reader is closed, and every limit of the settings has its value.
	Open func(ctx context.Context, content *io.SectionReader, settings Settings) (etl.Reader, error)
}

// The kinds of file that this package knows. Any other is the name of a [Format].
const (
	kindCSV   = "csv"
	kindJSON  = "json"
	kindJSONL = "jsonl"
	kindXLSX  = "xlsx"
	kindGzip  = "gz"
	kindZstd  = "zst"
	kindZip   = "zip"
	// kindOLE holds both old workbooks and encrypted new ones.
	kindOLE = "ole"
)

func isText(kind string) bool    { return kind == kindCSV || kind == kindJSON || kind == kindJSONL }
func isWrapper(kind string) bool { return kind == kindGzip || kind == kindZstd || kind == kindZip }

// kindOf returns the kind that an extension stands for, or "".
func (s *Settings) kindOf(extension string) string {
	for _, format := range s.Formats {
		if strings.EqualFold(format.Name, extension) || slices.Contains(format.Extensions, extension) {
			return format.Name
		}
	}
	switch extension {
	case "csv", "tsv", "txt":
		return kindCSV
	case "jsonl", "ndjson":
		return kindJSONL
	case "xlsx", "xlsm":
		return kindXLSX
	case "gz", "gzip":
		return kindGzip
	case "zst", "zstd":
		return kindZstd
	case kindJSON, kindZip:
		return extension
	}
	return ""
}

func (s *Settings) format(kind string) *Format {
	if i := slices.IndexFunc(s.Formats, func(f Format) bool { return f.Name == kind }); i >= 0 {
		return &s.Formats[i]
	}
	return nil
}

// layers reads a name from its end: what is wrapped around the content, from the
// outside in, and then the content's kind, which is "" if the name does not say.
func (s *Settings) layers(name string) (wrappers []string, content string) {
	for name = strings.ToLower(name); ; name = strings.TrimSuffix(name, path.Ext(name)) {
		kind := s.kindOf(strings.TrimPrefix(path.Ext(name), "."))
		if !isWrapper(kind) {
			return wrappers, kind
		}
		wrappers = append(wrappers, kind)
	}
}

// declared reads the name of a format as the end of a file's name, so that it can give the compression too.
func (s *Settings) declared() (wrappers []string, content string) { return s.layers("." + s.Format) }

func (s *Settings) checkFormat() error {
	known := []string{kindCSV, kindJSON, kindJSONL}
	for _, format := range s.Formats {
		known = append(known, format.Name)
		if format.Name == "" || format.Open == nil {
			return errors.New("a Format needs a Name and an Open")
		}
	}
	wrappers, content := s.declared()
	if content == kindXLSX && s.format(content) == nil {
		return errNoXLSX
	}
	parts := len(wrappers)
	if content != "" {
		parts++
	}
	if s.Format != "" && parts != 1+strings.Count(strings.TrimPrefix(s.Format, "."), ".") {
		return fmt.Errorf("format %q is not one of %s; .gz, .zst or .zip may follow", s.Format, strings.Join(known, ", "))
	}
	return nil
}

var errNoXLSX = errors.New("reading a workbook takes the option source.Formats(xlsx.Format)")

// sniffLength is how much of a file is looked at to tell what it is.
const sniffLength = 512

// signature returns the kind of a file that starts as no text does, or "". It never
// chooses how a file is read: it finds the cause when a file is not what its name says.
func signature(head []byte) string {
	for _, known := range [...]struct{ start, kind string }{
		{"\x1f\x8b", kindGzip}, {"\x28\xb5\x2f\xfd", kindZstd}, {"\x50\x2a\x4d\x18", kindZstd},
		{"PK\x03\x04", kindZip}, {"PK\x05\x06", kindZip}, {"PK\x07\x08", kindZip}, {"\xd0\xcf\x11\xe0", kindOLE},
		{"BZh91AY&SY", "bzip2"}, {"\xfd7zXZ", "xz"}, {"7z\xbc\xaf", "7z"}, {"Rar!\x1a", "rar"},
		{"PAR1\x15", "Parquet"}, {"%PDF-", "PDF"}, {"SQLite format 3\x00", "SQLite"}, {"-----BEGIN PGP", "PGP"},
	} {
		if !bytes.HasPrefix(head, []byte(known.start)) {
			continue
		}
		if known.kind == kindZip && bytes.Contains(head, []byte("mimetypeapplication/vnd.oasis.opendocument")) {
			return "OpenDocument"
		}
		return known.kind
	}
	if len(head) > 262 && string(head[256:262]) == "\x00ustar" {
		return "tar"
	}
	return ""
}

// misnamed is the error of a file that is of one kind, and was to be of another.
func misnamed(found, expected string) error {
	switch {
	case found == "" && expected == kindZip:
		return errors.New("the file is corrupt, or not a zip archive at all")
	case found == "":
		return fmt.Errorf("the file is corrupt, or not compressed as .%s says", expected)
	case found == kindXLSX:
		return fmt.Errorf("the file is an Excel workbook, not %s: end its name in .xlsx, or set format to xlsx", expected)
	case isWrapper(found):
		return fmt.Errorf("the file is a .%[1]s archive, not %[2]s: end its name in .%[1]s, or set format to one that does, such as csv.%[1]s", found, expected)
	}
	return fmt.Errorf("the file is in the %s format, which cannot be read: have it saved as csv or xlsx, and compressed only as zip, gz or zst", found)
}

// oleError tells an encrypted workbook from an old one, by the first sector of its directory.
func oleError(content *io.SectionReader) error {
	const shiftAt, directoryAt = 30, 48
	var header [directoryAt + 4]byte
	var directory [4096]byte
	_, _ = content.ReadAt(header[:], 0) // the file is refused either way
	_, _ = content.ReadAt(directory[:], (int64(binary.LittleEndian.Uint32(header[directoryAt:]))+1)<<min(header[shiftAt], 12))
	names := bytes.ReplaceAll(directory[:], []byte{0}, nil)
	if bytes.Contains(names, []byte("Encrypt")) || bytes.Contains(names, []byte("DataSpaces")) {
		return errors.New("the workbook is encrypted: save it as xlsx without a password")
	}
	return errors.New("the file is an old .xls workbook: save it as xlsx")
}
