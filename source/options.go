package source

import (
	"cmp"
	"errors"
	"math"

	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/charset"
)

// An Option says how a file is written, where its name and its header do not.
type Option func(*Settings)

// Settings are what the options add up to. A [Format] reads them.
type Settings struct {
	Format   string
	Formats  []Format
	Encoding string
	Entry    string
	Dialect  Dialect
	Sheet    string
	JSONPath string
	Limits   Limits
	// Confidential says that the file came encrypted, so a format must not write its content to the disk as it is.
	Confidential bool

	Framing
	layerSettings
}

// As names the format, for a file whose name does not: csv, json, jsonl, or one given to [Formats].
// With endings such as .gz, .zip or .pgp after it, it names the wrappers too.
func As(format string) Option { return func(s *Settings) { s.Format = format } }

// Encoding names the encoding of text that is not UTF-8, such as windows-1252. A byte-order mark overrules it.
func Encoding(name string) Option { return func(s *Settings) { s.Encoding = name } }

// Entry names the file to read in a zip or tar archive that has several.
func Entry(name string) Option { return func(s *Settings) { s.Entry = name } }

// Sheet names the sheet of a workbook. The default is the first that is visible.
func Sheet(name string) Option { return func(s *Settings) { s.Sheet = name } }

// JSONPath names the array of objects inside a JSON document, with dots: data.items.
func JSONPath(path string) Option { return func(s *Settings) { s.JSONPath = path } }

// Limit changes the limits.
func Limit(limits Limits) Option { return func(s *Settings) { s.Limits = limits } }

// Limits bound what a file may make a load do. Past one, the load fails with [ErrLimit].
// A zero field has its default.
type Limits struct {
	Size      int64 // bytes in a file after decompression: 20 GiB
	Line      int   // bytes in a line, or in a row or object that spans several: 8 MiB
	Columns   int   // 16,384
	Depth     int   // of JSON: 100
	Entries   int   // in an archive: 10,000
	Expansion int   // times that a file may grow in decompression, once past 32 MiB: 500
}

// ErrLimit is the error of a file that is past one of the [Limits].
var ErrLimit = limits.ErrExceeded

// ErrNoEntry is the error, from Open, of an archive that lacks the file that [Entry] names.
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
	if l.Size < 0 || min(l.Line, l.Columns, l.Depth, l.Entries, l.Expansion) < 0 {
		return s, errors.New("the limits cannot be negative")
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
