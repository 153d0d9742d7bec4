// Package limits words the errors of input that is past a limit, for every format alike.
package limits

import (
	"errors"
	"fmt"

	"github.com/flatfeed/flatfeed/etl"
)

// The defaults of the limits.
const (
	DefaultSize      = 20 << 30
	DefaultLine      = 8 << 20
	DefaultColumns   = 16384
	DefaultDepth     = 100
	DefaultEntries   = 10_000
	DefaultExpansion = 500
)

// ErrExceeded is what every such error wraps.
var ErrExceeded = errors.New("past the limit")

// Exceeded returns an error that ends in the name of the setting which raises a limit. The format has a %w for [ErrExceeded].
func Exceeded(setting, format string, args ...any) error {
	return &etl.SettingError{Setting: setting, Err: fmt.Errorf(format+" ("+setting+")", args...)}
}

// Line is the error of a line that is too long.
func Line(line int64, most int) error {
	return Exceeded("max_line", "line %d is %w of %s a line", line, ErrExceeded, Size(int64(most)))
}

// Columns is the error of a row that has too many columns.
func Columns(line int64, most int) error {
	return Exceeded("max_columns", "line %d is %w of %d columns", line, ErrExceeded, most)
}

// Size writes a number of bytes in the largest binary unit that divides it.
func Size(bytes int64) string {
	unit := "bytes"
	for _, larger := range [...]string{"KiB", "MiB", "GiB", "TiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes /= 1024
		unit = larger
	}
	return fmt.Sprintf("%d %s", bytes, unit)
}

// Depth is the error of JSON that is nested too deeply.
func Depth(line int64, most int) error {
	return Exceeded("max_depth", "line %d is %w of %d levels of nesting", line, ErrExceeded, most)
}

// Keys is the error of objects that have too many different keys between them.
func Keys(most int) error {
	return Exceeded("max_columns", "the objects' keys are %w of %d columns", ErrExceeded, most)
}

// Entries is the error of an archive that holds too many files.
func Entries(most int) error {
	return Exceeded("max_entries", "the archive is %w of %d entries", ErrExceeded, most)
}

// TooLarge is the error of a file that has too many bytes, once they are unpacked.
func TooLarge(most int64) error {
	return Exceeded("max_size", "the file is %w of %s", ErrExceeded, Size(most))
}
