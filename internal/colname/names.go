// Package colname compares headers with column names, and makes column names out of headers.
package colname

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxBytes is PostgreSQL's limit, past which it would cut a name without a word.
const maxBytes = 63

// Fold returns the same text for names that differ only in case, spaces, _ and -,
// or in how their accents are encoded. A space may be one of no width, such as a second byte-order mark.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFC.String(name))
}

// IsNumeric reports whether a cell is a number or a date, as no header is likely to be.
func IsNumeric(cell string) bool {
	return strings.ContainsAny(cell, "0123456789") && strings.Trim(cell, "0123456789+-.,:/ ") == ""
}

// Position names the field at an index, counted from 0, that has no header.
func Position(index int) string { return "column_" + strconv.Itoa(index+1) }

// Columns returns a distinct column name for each header. With nested, the __
// that joins the keys of nested objects is kept.
func Columns(headers []string, nested bool) []string {
	columns := make([]string, len(headers))
	// A repeat must not take a name that a later header spells out.
	spelled := make(map[string]bool, len(headers))
	for i, header := range headers {
		if nested {
			header = cleanNested(header)
		} else {
			header = Clean(header)
		}
		columns[i] = cmp.Or(header, Position(i))
		spelled[shorten(columns[i])] = true
	}
	repeats := make(map[string]int, len(headers))
	for i, base := range columns {
		name := shorten(base)
		repeats[name]++
		if repeats[name] > 1 {
			first := name
			for n := repeats[first]; spelled[name]; n++ {
				name = shorten(base + "_" + strconv.Itoa(n))
				repeats[first] = n
			}
			spelled[name] = true
		}
		columns[i] = name
	}
	return columns
}

func cleanNested(header string) string {
	var parts []string
	for part := range strings.SplitSeq(header, "__") {
		if part = Clean(part); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "__")
}

// Clean returns a header in lower case, with _ for each run of anything but letters and digits, and none at the ends.
func Clean(header string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFC.String(header)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	}), "_")
}

// shorten ends a long name with a checksum of the whole, so that it comes out
// the same in every file, whatever its neighbours.
func shorten(name string) string {
	if len(name) <= maxBytes {
		return name
	}
	sum := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name)))
	return strings.ToValidUTF8(name[:maxBytes-len(sum)], "") + sum
}
