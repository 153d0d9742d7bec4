// Package frame finds the table in a file that carries more: its header under any titles, and
// its end above any totals and notes. It works on rows of cells, for delimited text and
// workbooks alike, and learns only from the first and the last of them.
//
// Every rule compares a row with the profile of others: which columns they fill, and which of those have values.
// [Frame.FindHeader] gives the header, and [Frame.NewTable] learns the rows under it. For each row, [Table.IsPlain] is a test of a
// few cells, and only a row that fails it goes to [Table.Judge]. [Table.FindFooter] is given the last rows.
package frame

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	// Top is how many of a file's first rows may hold the header.
	Top = 50
	// Sample is how many rows under the header show what the table's rows are like.
	Sample = 100
	// Bottom is how many of a file's last rows may be a footer.
	Bottom = 50
)

// Settings have the fields of source.Framing, which documents them.
type Settings struct {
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

// A Frame is settings that have been checked. Goroutines may share one.
type Frame struct {
	Settings
	stopAt    Pattern
	skipLines Pattern
	onlyLines Pattern
	trailer   Pattern
	ofRejects bool
}

// New checks settings. Its error is an [etl.SettingError].
func New(s Settings, compile Compiler) (*Frame, error) {
	switch {
	case s.SkipRows < 0:
		return nil, Refusal("skip_rows", "skip_rows cannot be negative")
	case s.SkipFooter < 0:
		return nil, Refusal("skip_footer", "skip_footer cannot be negative")
	case s.HeaderRows < 0 || s.HeaderRows > Top:
		return nil, Refusal("header_rows", "header_rows must be from 1 to %d", Top)
	case s.NoHeader && (s.HasHeader || s.HeaderRows > 0):
		return nil, Refusal("header", "header is false, and other settings say that the file has one")
	}
	f := &Frame{Settings: s}
	f.HeaderRows = max(s.HeaderRows, 1)
	var errs [4]error
	f.stopAt, errs[0] = compile.setting("stop_at", s.StopAt, "%s")
	f.skipLines, errs[1] = compile.setting("skip_lines", s.SkipLines, "%s")
	f.onlyLines, errs[2] = compile.setting("only_lines", s.OnlyLines, "%s")
	f.trailer, errs[3] = compile.setting("trailer", s.Trailer, "^(?:%s)$")
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return f, nil
}

// A Pattern is a regular expression.
type Pattern interface {
	MatchString(line string) bool
	FindStringSubmatch(line string) []string
	SubexpIndex(name string) int
}

// A Compiler reads patterns. Settings that have none need none.
type Compiler func(pattern string) (Pattern, error)

// Compile is the [Compiler] of package regexp.
func Compile(pattern string) (Pattern, error) { return regexp.Compile(pattern) }

// setting returns nil for an empty pattern. It checks the pattern by itself before it puts it in its form.
func (compile Compiler) setting(setting, pattern, form string) (Pattern, error) {
	if pattern == "" {
		return nil, nil
	}
	if compile == nil {
		return nil, Refusal(setting, "%s must be given by its option of package source", setting)
	}
	compiled, err := compile(pattern)
	if err == nil {
		compiled, err = compile(fmt.Sprintf(form, pattern))
	}
	if err != nil {
		return nil, Refusal(setting, "%s: %w", setting, err)
	}
	return compiled, nil
}

// OfRejects returns the frame of a reject file, which has its header first and nothing but rows below.
func OfRejects() *Frame {
	return &Frame{Settings: Settings{HasHeader: true, HasSkipRows: true, HeaderRows: 1, HasSkipFooter: true}, ofRejects: true}
}

// Refusal returns an error that a setting would mend.
func Refusal(setting, format string, args ...any) error {
	return Proposal(setting, "", format, args...)
}

// Proposal is [Refusal] where the setting's value is known.
func Proposal(setting, value, format string, args ...any) error {
	return &etl.SettingError{Setting: setting, Value: value, Err: fmt.Errorf(format, args...)}
}

// Filters reports whether [Frame.Skips] holds for any line at all.
func (f *Frame) Filters() bool { return f.skipLines != nil || f.onlyLines != nil }

// Skips reports whether skip_lines or only_lines passes over a line.
func (f *Frame) Skips(line string) bool {
	if f.skipLines != nil && f.skipLines.MatchString(line) {
		return true
	}
	return f.onlyLines != nil && !f.onlyLines.MatchString(line)
}

// RefuseEmpty returns the error for a file of which settings have passed over every line, or nil if it has no such setting.
func (f *Frame) RefuseEmpty() error {
	setting := f.skipsBy()
	if setting == "" {
		return nil
	}
	return Refusal(setting, "the file has no header and no rows, once %s has passed over its lines", setting)
}

// skipsBy returns a setting that passes over lines at the top, or "".
func (f *Frame) skipsBy() string {
	switch {
	case f.onlyLines != nil:
		return "only_lines"
	case f.skipLines != nil:
		return "skip_lines"
	case f.SkipRows > 0:
		return "skip_rows"
	}
	return ""
}

// HeaderSetting returns the [etl.Header.PlacedBy] of a header with so many lines above it.
func (f *Frame) HeaderSetting(skipped int64) string {
	switch {
	case f.HeaderRows > 1:
		return "header_rows"
	case skipped > 0:
		return f.skipsBy()
	}
	return ""
}

// Stops reports whether a line matches stop_at.
func (f *Frame) Stops(line string) bool { return f.stopAt != nil && f.stopAt.MatchString(line) }

// MatchTrailer reports whether a line is the trailer, and returns the count in it, if the pattern has one.
func (f *Frame) MatchTrailer(line string) (count string, ok bool) {
	groups := f.trailer.FindStringSubmatch(line)
	if i := f.trailer.SubexpIndex("count"); groups != nil && i >= 0 {
		count = groups[i]
	}
	return count, groups != nil
}

// SeeksFooter reports whether no setting says where the table ends.
func (f *Frame) SeeksFooter() bool { return !f.HasSkipFooter && f.StopAt == "" && f.Trailer == "" }
