// Package archive opens compressed files and archives within limits, and says what is wrong with those that it cannot.
package archive

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/flatfeed/flatfeed/etl"
)

// ErrNoEntry is the error of an archive that lacks the entry asked for.
var ErrNoEntry = errors.New("the archive has no entry")

// Files are the files of an archive, without its folders and macOS metadata.
type Files interface {
	// Names lists the files, in the archive's order.
	Names() []string
	// Open reads the file at a position in Names.
	Open(i int) (content io.Reader, size int64, err error)
}

func isMetadata(name string) bool {
	base := path.Base(name)
	return strings.Contains("/"+name, "/__MACOSX/") || strings.HasPrefix(base, "._") || base == ".DS_Store"
}

// normal undoes the ways in which Windows and macOS spell a name.
func normal(name string) string {
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // it has a character for every byte
	}
	return strings.TrimPrefix(strings.TrimPrefix(strings.ReplaceAll(norm.NFC.String(name), `\`, "/"), "./"), "/")
}

// Find returns the position in names of an entry, which needs its folder only
// to tell it from another. With no entry named, there must be just one file.
func Find(names []string, entry string) (int, error) {
	entry = normal(entry)
	if entry == "" {
		switch len(names) {
		case 0:
			return 0, errors.New("the archive is empty")
		case 1:
			return 0, nil
		}
		return 0, badEntry("the archive has %d files, so entry must name one: %s", len(names), Some(names))
	}
	for _, fits := range [...]func(string) bool{
		func(name string) bool { return name == entry },
		func(name string) bool { return strings.HasSuffix(name, "/"+entry) },
	} {
		if i := slices.IndexFunc(names, fits); i >= 0 {
			if j := slices.IndexFunc(names[i+1:], fits); j >= 0 {
				return 0, badEntry("entry %q fits both %q and %q in the archive", entry, names[i], names[i+1+j])
			}
			return i, nil
		}
	}
	return 0, badEntry("%w %q; it has %s", ErrNoEntry, entry, Some(names))
}

func badEntry(format string, args ...any) error {
	return &etl.SettingError{Setting: "entry", Err: fmt.Errorf(format, args...)}
}

// Some quotes the first few names, for an error.
func Some(names []string) string {
	const most = 10
	if len(names) == 0 {
		return "none"
	}
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.100q", names[i])
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
