package source

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/charset"
	"github.com/flatfeed/flatfeed/source/internal/delimited"
)

// An Option says how a file is written, where its name and its header do not.
type Option func(*Settings)

// Settings are what the options add up to. A [Format] reads them.
type Settings struct {
	Format      string
	Formats     []Format
	Encoding    string
	Entry       string
	NoHeader    bool
	SkipRows    int
	HasSkipRows bool
	Trailer     string
	Dialect     Dialect
	Sheet       string
	JSONPath    string
	Limits      Limits
	// Confidential says that the file came encrypted, so a format must not write its content to the disk as it is.
	Confidential bool

	layerSettings
}

// As names the format, for a file whose name does not: csv, json, jsonl, or one given to [Formats].
// With .gz, .zst or .zip after it, it names the compression too.
func As(format string) Option { return func(s *Settings) { s.Format = format } }

// Encoding names the encoding of text that is not UTF-8, such as windows-1252. A byte-order mark overrules it.
func Encoding(name string) Option { return func(s *Settings) { s.Encoding = name } }

// Entry names the file to read in a zip archive that has several.
func Entry(name string) Option { return func(s *Settings) { s.Entry = name } }

// NoHeader says that the file starts with its rows. Fields go to the table's columns in order.
func NoHeader() Option { return func(s *Settings) { s.NoHeader = true } }

// SkipRows says how many lines stand above the header, which is then not looked for.
func SkipRows(lines int) Option {
	return func(s *Settings) {
		s.SkipRows = lines
		s.HasSkipRows = true
	}
}

// Trailer demands a last line that matches a regular expression, whole. That line is not
// a row, and the expression's group named count, if any, must equal the rows read.
func Trailer(pattern string) Option { return func(s *Settings) { s.Trailer = pattern } }

// CSV declares how delimited text is written.
func CSV(dialect Dialect) Option { return func(s *Settings) { s.Dialect = dialect } }

// Sheet names the sheet of a workbook. The default is the first that is visible.
func Sheet(name string) Option { return func(s *Settings) { s.Sheet = name } }

// JSONPath names the array of objects inside a JSON document, with dots: data.items.
func JSONPath(path string) Option { return func(s *Settings) { s.JSONPath = path } }

// Limit changes the limits.
func Limit(limits Limits) Option { return func(s *Settings) { s.Limits = limits } }

// A Dialect is a way of writing delimited text. The zero value suits most files.
type Dialect struct {
	// Separator stands between cells. The default is the one of , ; tab and | that
	// the header has, or that Excel's sep= line names.
	Separator string
	// Quote is the ASCII character that encloses a cell. The default is ".
	Quote byte
	// NoQuote says that no character does.
	NoQuote bool
	// Escape is the ASCII character, such as \, that makes text of a quote, a
	// separator or itself. A quote written twice inside quotes is text either way.
	Escape byte
	// KeepSpaces keeps the spaces around a cell.
	KeepSpaces bool
	// Strict is RFC 4180: nothing is trimmed, and the first malformed row fails the file.
	Strict bool
}

// Limits bound what a file may make a load do. Past one, the load fails with [ErrLimit].
// A zero field has its default.
type Limits struct {
	Size      int64 // bytes in a file after decompression: 20 GiB
	Line      int   // bytes in a line, or in a row or object that spans several: 8 MiB
	Columns   int   // 16,384
	Depth     int   // of JSON: 100
	Entries   int   // in a zip archive: 10,000
	Expansion int   // times that a file may grow in decompression, once past 32 MiB: 500
}

// ErrLimit is the error of a file that is past one of the [Limits].
var ErrLimit = limits.ErrExceeded

// ErrNoEntry is the error, from Open, of a zip archive that lacks the file that [Entry] names.
var ErrNoEntry = archive.ErrNoEntry

// Check returns what is wrong with options, without reading anything.
func Check(options ...Option) error {
	_, err := settle(options)
	return err
}

func settle(options []Option) (Settings, error) {
	// Higher limits would be no use: sums of them would overflow, and so would the stack.
	const longestLine, deepest = math.MaxInt / 8, 100_000
	var s Settings
	for _, option := range options {
		option(&s)
	}
	l := &s.Limits
	if min(l.Size, int64(min(l.Line, l.Columns, l.Depth, l.Entries, l.Expansion, s.SkipRows))) < 0 {
		return s, errors.New("skip_rows and the limits cannot be negative")
	}
	*l = Limits{
		Size:      cmp.Or(l.Size, limits.DefaultSize),
		Line:      min(cmp.Or(l.Line, limits.DefaultLine), longestLine),
		Columns:   min(cmp.Or(l.Columns, limits.DefaultColumns), longestLine),
		Depth:     min(cmp.Or(l.Depth, limits.DefaultDepth), deepest),
		Entries:   cmp.Or(l.Entries, limits.DefaultEntries),
		Expansion: cmp.Or(l.Expansion, limits.DefaultExpansion),
	}
	_, dialectErr := s.delimited()
	_, encodingErr := charset.Named(s.Encoding)
	return s, cmp.Or(s.checkFormat(), encodingErr, dialectErr)
}

func (s *Settings) delimited() (delimited.Settings, error) {
	d := s.Dialect
	settings := delimited.Settings{
		Separator: d.Separator, Quote: cmp.Or(d.Quote, '"'), Escape: d.Escape, Trim: !d.KeepSpaces, Strict: d.Strict,
		NoHeader: s.NoHeader, SkipRows: s.SkipRows, HasSkipRows: s.HasSkipRows, MaxLine: s.Limits.Line, MaxColumns: s.Limits.Columns,
	}
	if d.NoQuote {
		settings.Quote = 0
	}
	for _, c := range [...]byte{settings.Quote, settings.Escape} {
		if c != 0 && (c <= ' ' || c >= utf8.RuneSelf || strings.IndexByte(cmp.Or(d.Separator, ",;|"), c) >= 0) {
			return settings, errors.New("quote and escape must each be a visible ASCII character that is not the separator")
		}
	}
	if !utf8.ValidString(d.Separator) || strings.ContainsAny(d.Separator, "\r\n\x00\"") {
		return settings, errors.New("the separator must be text with no line break or double quote in it")
	}
	if s.Trailer != "" {
		if _, err := regexp.Compile(s.Trailer); err != nil {
			return settings, fmt.Errorf("trailer: %w", err)
		}
		var err error
		if settings.Trailer, err = regexp.Compile("^(?:" + s.Trailer + ")$"); err != nil {
			return settings, fmt.Errorf("trailer: %w", err)
		}
	}
	return settings, nil
}
