// Package charset turns text into UTF-8, and keeps what cannot be decoded from passing for text.
package charset

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Named returns the encoding of a name as browsers know it, or else as IANA does. It is nil for UTF-8.
func Named(name string) (encoding.Encoding, error) {
	label := strings.ToLower(strings.TrimSpace(name))
	switch strings.ReplaceAll(strings.ReplaceAll(label, "-", ""), "_", "") {
	case "", "utf8", "utf8sig", "utf8bom":
		return nil, nil
	case "ascii", "usascii": // which browsers would read as Windows-1252
		return ianaindex.IANA.Encoding("us-ascii")
	case "latin1":
		label = "latin1"
	}
	e, err := htmlindex.Get(label)
	if err != nil {
		e, _ = ianaindex.IANA.Encoding(label)
	}
	switch e {
	case unicode.UTF8:
		return nil, nil
	// What these make of a byte depends on the bytes before it, so a fault in them cannot be traced.
	case nil, encoding.Replacement, japanese.ISO2022JP, simplifiedchinese.HZGB2312:
		return nil, fmt.Errorf("encoding %q is not one that can be read; some that can are utf-8, windows-1252, iso-8859-15, utf-16le, cp850 and shift_jis", name)
	}
	return e, nil
}

// LongestMark is how many bytes [Marked] needs.
const LongestMark = 4

// Marked returns the length of the byte-order mark that starts text, if any, and its encoding, which is nil for UTF-8.
func Marked(text []byte) (e encoding.Encoding, length int) {
	switch {
	case bytes.HasPrefix(text, []byte("\xef\xbb\xbf")):
		return nil, 3
	case bytes.HasPrefix(text, []byte("\xff\xfe\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case bytes.HasPrefix(text, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case bytes.HasPrefix(text, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case bytes.HasPrefix(text, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	}
	return nil, 0
}
