package plain

import (
	"strings"
	"unicode/utf8"
)

// IsText reports whether s can be a cell's text: valid UTF-8 with no NUL.
func IsText(s string) bool { return strings.IndexByte(s, 0) < 0 && utf8.ValidString(s) }
