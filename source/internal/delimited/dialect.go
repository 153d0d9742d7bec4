// Package delimited reads delimited text in chunks that can be split in parallel.
//
// It is not encoding/csv because that loses a malformed row's text, changes line
// breaks inside quotes, and cannot go on after a stray quote.
package delimited

import "regexp"

// Settings say how a file is written. Only the limits have no useful zero value.
type Settings struct {
	// Separator is taken from the file if it is empty.
	Separator string
	// Quote encloses cells, and Escape makes the next quote, separator or escape text. Zero is none.
	Quote, Escape byte
	// Trim drops the spaces around a cell.
	Trim bool
	// Strict fails the file at its first breach of RFC 4180.
	Strict bool

	NoHeader bool
	// SkipRows, if HasSkipRows, is the number of lines above the header.
	SkipRows    int
	HasSkipRows bool
	// Trailer must match the whole of the last line. Its group "count", if any, is the number of rows.
	Trailer *regexp.Regexp

	MaxLine, MaxColumns int
}

// The classes of a byte.
const (
	ends    = 1 << iota // ends an unquoted cell by itself
	trimmed             // is dropped around a cell
	opens               // starts a quoted cell
	blank               // may stand on a line that is not a row
)

// A dialect is what scanning needs once the separator is known. Goroutines only read it.
type dialect struct {
	Settings
	class [256]uint8
	// width is the number of fields in a row, or 0 while the header is being looked for.
	width int
	// extra is the number of empty fields that a row may have beyond width.
	extra int
}

func newDialect(settings Settings, separator string) *dialect {
	d := &dialect{Settings: settings}
	d.Separator = separator
	for _, space := range [...]byte{' ', '\t'} {
		if d.class[space] = blank; d.Trim && !d.Strict && space != separator[0] {
			d.class[space] |= trimmed
		}
	}
	d.class['\n'] = ends | blank
	d.class['\r'] = ends | blank
	if len(separator) == 1 {
		d.class[separator[0]] |= ends
	}
	if d.Quote != 0 {
		d.class[d.Quote] |= opens
	}
	if d.Escape == d.Quote {
		d.Escape = 0
	}
	return d
}
