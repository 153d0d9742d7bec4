package fsutil

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// CheckFolder refuses a name that could lead out of a location. Unlike
// [fs.ValidPath] it takes any encoding: a name is whatever its sender made it.
func CheckFolder(name string) error {
	odd := func(part string) bool { return part == "" || part == "." || part == ".." }
	climbs := slices.Contains(strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' }), "..")
	if name != "." && (climbs || slices.ContainsFunc(strings.Split(name, "/"), odd) || strings.Contains(name, "\x00")) {
		return fmt.Errorf("%w: %q is not a path inside the location", fs.ErrInvalid, name)
	}
	return nil
}

// CheckNames is [CheckFolder] for files, which the root is not.
func CheckNames(names ...string) error {
	for _, name := range names {
		if name == "." {
			return fmt.Errorf("%w: %q is the location itself, not a file", fs.ErrInvalid, name)
		}
		if err := CheckFolder(name); err != nil {
			return err
		}
	}
	return nil
}
