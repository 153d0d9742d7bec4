package source

import "github.com/flatfeed/flatfeed/source/internal/frame"

// Framing says where the table is in a file of lines or a sheet, when that is not to be found by looking.
// The options of the same names set it. The line of a sheet is its cells with commas between.
type Framing struct {
	NoHeader      bool
	HasHeader     bool
	SkipRows      int
	HasSkipRows   bool
	HeaderRows    int
	SkipFooter    int
	HasSkipFooter bool
	StopAt        string
	SkipLines     string
	OnlyLines     string
	Trailer       string
}

// NoHeader says that the file starts with its rows. Fields go to the table's columns in order.
func NoHeader() Option { return func(s *Settings) { s.NoHeader = true } }

// HasHeader says that the file has a header, even if that has dates or numbers as its rows do.
func HasHeader() Option { return func(s *Settings) { s.HasHeader = true } }

// SkipRows says how many lines stand above the header, which is then not looked for.
func SkipRows(lines int) Option {
	return func(s *Settings) {
		s.SkipRows = lines
		s.HasSkipRows = true
	}
}

// HeaderRows says how many rows the header has. They are joined: Q1 over Budget and Actual gives Q1 Budget and Q1 Actual.
func HeaderRows(rows int) Option { return func(s *Settings) { s.HeaderRows = rows } }

// SkipFooter says how many of the last lines that are not empty are no rows. Totals
// and notes are then not looked for, so with 0 every line is a row.
func SkipFooter(lines int) Option {
	return func(s *Settings) {
		s.SkipFooter = lines
		s.HasSkipFooter = true
	}
}

// StopAt ends the table at the first line under the header that matches a regular expression. That line is not a row.
func StopAt(pattern string) Option {
	return func(s *Settings) {
		s.StopAt = pattern
		s.compile = frame.Compile
	}
}

// SkipLines passes over the lines that match a regular expression, wherever they stand.
func SkipLines(pattern string) Option {
	return func(s *Settings) {
		s.SkipLines = pattern
		s.compile = frame.Compile
	}
}

// OnlyLines passes over the lines that do not match a regular expression, wherever they stand.
func OnlyLines(pattern string) Option {
	return func(s *Settings) {
		s.OnlyLines = pattern
		s.compile = frame.Compile
	}
}

// Trailer demands a last line that matches a regular expression, whole. That line is not
// a row, and the expression's group named count, if any, must equal the rows read.
func Trailer(pattern string) Option {
	return func(s *Settings) {
		s.Trailer = pattern
		s.compile = frame.Compile
	}
}
