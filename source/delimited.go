package source

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/source/internal/delimited"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// CSV declares how delimited text is written.
func CSV(dialect Dialect) Option { return func(s *Settings) { s.Dialect = dialect } }

// A Dialect is a way of writing delimited text. The zero value suits most files.
type Dialect struct {
	// Separator stands between cells. The default is the one of , ; tab and | that
	// the table has, or that Excel's sep= line names.
	Separator string
	// Quote is the ASCII character that encloses a cell. The default is ".
	Quote byte
	// NoQuote says that no character does.
	NoQuote bool
	// Escape is the ASCII character, such as \, that makes text of a quote, a separator, a
	// line break or itself. A quote written twice inside quotes is text either way.
	Escape byte
	// KeepSpaces keeps the spaces around a cell.
	KeepSpaces bool
	// ShortRows lets a row end early. Its other cells are empty.
	ShortRows bool
	// Strict is RFC 4180: nothing is trimmed, and the first malformed row fails the file.
	Strict bool
}

// delimited checks the dialect and the framing, and returns them as the reader takes them.
func (s *Settings) delimited() (delimited.Settings, error) {
	d := s.Dialect
	settings := delimited.Settings{
		Separator:  d.Separator,
		Quote:      cmp.Or(d.Quote, '"'),
		Escape:     d.Escape,
		Trim:       !d.KeepSpaces,
		Strict:     d.Strict,
		ShortRows:  d.ShortRows,
		MaxLine:    s.Limits.Line,
		MaxColumns: s.Limits.Columns,
	}
	if d.NoQuote {
		settings.Quote = 0
	}
	const notAMark = "quote and escape must each be a visible ASCII character that is not the separator"
	switch {
	case !d.isMark(settings.Quote):
		return settings, frame.Refusal("csv.quote", notAMark)
	case !d.isMark(settings.Escape):
		return settings, frame.Refusal("csv.escape", notAMark)
	case !utf8.ValidString(d.Separator) || strings.ContainsAny(d.Separator, "\r\n\x00\""):
		return settings, frame.Refusal("csv.separator", "the separator must be text with no line break or double quote in it")
	}
	var err error
	settings.Frame, err = frame.New(frame.Settings(s.Framing), s.compile)
	return settings, err
}

// isMark reports whether a character can be the quote or the escape. Zero is none.
func (d Dialect) isMark(c byte) bool {
	separators := cmp.Or(d.Separator, ",;|")
	return c == 0 || (' ' < c && c < utf8.RuneSelf && strings.IndexByte(separators, c) < 0)
}
