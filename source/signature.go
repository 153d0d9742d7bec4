package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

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
	case isArchive(found):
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
