package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// sniffLength is how much of a file is looked at to tell what it is.
const sniffLength = 512

// The kinds that a signature can show, and that only a handed-in format or wrapper reads.
const (
	kindParquet = "Parquet"
	kindPGP     = "OpenPGP"
)

// signature returns the kind of a file that starts as no text does, or "". It never
// chooses how a file is read: it finds the cause when a file is not what its name says.
func signature(head []byte) string {
	for _, known := range [...]struct{ start, kind string }{
		{"\x1f\x8b", kindGzip}, {"\x28\xb5\x2f\xfd", kindZstd}, {"\x50\x2a\x4d\x18", kindZstd},
		{"PK\x03\x04", kindZip}, {"PK\x05\x06", kindZip}, {"PK\x07\x08", kindZip}, {"\xd0\xcf\x11\xe0", kindOLE},
		{"\xfd7zXZ", "xz"}, {"7z\xbc\xaf", "7z"}, {"Rar!\x1a", "rar"},
		{"PAR1\x15", kindParquet}, {"%PDF-", "PDF"}, {"SQLite format 3\x00", "SQLite"}, {"-----BEGIN PGP", kindPGP},
	} {
		if !bytes.HasPrefix(head, []byte(known.start)) {
			continue
		}
		if known.kind == kindZip && bytes.Contains(head, []byte("mimetypeapplication/vnd.oasis.opendocument")) {
			return "OpenDocument"
		}
		return known.kind
	}
	switch {
	case len(head) > 262 && string(head[256:262]) == "\x00ustar":
		return kindTar
	case isBzip2(head):
		return kindBzip2
	case isEncryptedToKey(head):
		return kindPGP
	}
	return ""
}

// isBzip2 looks for BZh and the size of the blocks, and then the mark of a block or of the end.
func isBzip2(head []byte) bool {
	if len(head) < 10 || string(head[:3]) != "BZh" {
		return false
	}
	mark := string(head[4:10])
	return mark == "1AY&SY" || mark == "\x17rE8P\x90"
}

// isEncryptedToKey looks for the packet that starts a binary OpenPGP message: after its tag
// and its length come version 3, the id of a key, and one of RSA, ElGamal, ECDH, X25519 and X448.
func isEncryptedToKey(head []byte) bool {
	const keyID = 8
	if len(head) < 4+keyID+1 {
		return false
	}
	var body []byte
	switch {
	case head[0] == 0x84, head[0] == 0xc1 && head[1] < 192:
		body = head[2:]
	case head[0] == 0x85, head[0] == 0xc1:
		body = head[3:]
	default:
		return false
	}
	return body[0] == 3 && bytes.IndexByte([]byte{1, 2, 16, 18, 25, 26}, body[1+keyID]) >= 0
}

// misnamed is the error of a file that is of one kind, and was to be of another.
func misnamed(found, expected string) error {
	switch {
	case found == "" && expected == kindZip:
		return errors.New("the file is corrupt, or not a zip archive at all")
	case found == "":
		return fmt.Errorf("the file is corrupt, or not compressed as .%s says", expected)
	case found == kindXLSX:
		return frame.Refusal("format", "the file is an Excel workbook, not %s: end its name in .xlsx, or set format to xlsx", expected)
	case found == kindParquet:
		return frame.Refusal("format", "the file is Parquet, not %s: end its name in .parquet, or set format to parquet; in Go, hand in parquet.Format", expected)
	case found == kindPGP:
		return frame.Refusal("pgp", "the file is encrypted or signed with OpenPGP: give its keys under pgp, and end its name or its format in .pgp")
	case isArchive(found):
		return frame.Refusal("format", "the file is a .%[1]s archive, not %[2]s: end its name in .%[1]s, or set format to one that does, such as csv.%[1]s", found, expected)
	}
	return fmt.Errorf("the file is in the %s format, which cannot be read: have it saved as csv or xlsx, and packed only as zip, tar, gz, bz2 or zst", found)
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
