// Package delimited reads delimited text in chunks that can be split in parallel.
//
// It is not encoding/csv because that loses a malformed row's text, changes line
// breaks inside quotes, and cannot go on after a stray quote.
package delimited

import (
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// Settings say how a file is written. Only the frame and the limits have no useful zero value.
type Settings struct {
	// Separator is taken from the file if it is empty.
	Separator string
	// Quote encloses cells, and Escape makes the next quote, separator, line break or escape text. Zero is none.
	Quote, Escape byte
	// Trim drops the spaces around a cell.
	Trim bool
	// Strict fails the file at its first breach of RFC 4180.
	Strict bool
	// ShortRows lets a row have fewer fields than the header.
	ShortRows bool

	Frame *frame.Frame

	MaxLine, MaxColumns int

	// trustsQuotes says that a quoted cell over several lines is one cell, whatever the lines look like.
	trustsQuotes bool
}

// The classes of a byte.
const (
	ends     = 1 << iota // ends an unquoted cell by itself
	endsLine             // also ends its row
	opens                // starts a quoted cell
	special              // at either end of a cell, calls for a closer look
	blank                // may stand on a line that is not a row
)

// A dialect is what scanning needs once the separator is known. Goroutines only read it.
type dialect struct {
	Settings
	class [256]uint8
	// spaces are the characters that are dropped around a cell.
	spaces string
	// simple says that the separator is one byte, and that nothing inside an unquoted cell matters.
	simple bool
	// width is the number of fields in a row, or 0 while the header is being looked for.
	width int
	// extra is the number of empty fields that a row may have beyond width.
	extra int
	// needsExtra says that the header has those fields too, so that a row without them has lost a cell.
	needsExtra bool
}

func newDialect(settings Settings, separator string) *dialect {
	d := &dialect{Settings: settings}
	d.Separator = separator
	d.trustsQuotes = d.trustsQuotes || d.Strict
	if d.Escape == d.Quote {
		d.Escape = 0
	}
	d.simple = len(separator) == 1 && !d.Strict && d.Escape == 0
	d.class[' '] = blank
	d.class['\t'] = blank
	d.class['\n'] = ends | endsLine | blank
	d.class['\r'] = ends | endsLine | blank
	d.class['='] = special
	for _, c := range " \t" + frame.NoBreakSpaces {
		if space := string(c); d.Trim && !d.Strict && !strings.HasPrefix(separator, space) {
			d.spaces += space
			d.class[space[0]] |= special
			d.class[space[len(space)-1]] |= special
		}
	}
	if len(separator) == 1 {
		d.class[separator[0]] |= ends
	}
	if d.Quote != 0 {
		d.class[d.Quote] |= opens | special
	}
	return d
}

// TrimBlank drops the spaces, separators and line ends at the end of text.
func (d *dialect) TrimBlank(text string) string {
	for text != "" {
		if rest, ok := strings.CutSuffix(text, d.Separator); ok {
			text = rest
			continue
		}
		last, size := utf8.DecodeLastRuneInString(text)
		if d.class[text[len(text)-1]]&blank == 0 && !strings.ContainsRune(frame.NoBreakSpaces, last) {
			break
		}
		text = text[:len(text)-size]
	}
	return text
}

// fits reports whether a row has the header's fields, given whether any beyond them is filled.
func (d *dialect) fits(fields int, spilled bool) bool {
	return (fields == d.width && !d.needsExtra) || (fields == d.width+d.extra && !spilled) || (d.ShortRows && fields <= d.width)
}
