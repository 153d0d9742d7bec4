package plain

import (
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// IsText reports whether s can be a cell's text: valid UTF-8 with no NUL.
func IsText(s string) bool {
	// A long text, such as a chunk of a file, is seldom all ASCII.
	const short = 64
	if len(s) <= short && swar.IsASCIIText(s) {
		return true
	}
	return strings.IndexByte(s, 0) < 0 && utf8.ValidString(s)
}
