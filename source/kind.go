package source

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// The kinds of layer that this package knows. Any other kind is the name of a [Format] or a [Wrapper].
const (
	kindCSV   = "csv"
	kindFixed = "fixed"
	kindJSON  = "json"
	kindJSONL = "jsonl"
	kindXLSX  = "xlsx"
	kindGzip  = "gz"
	kindZstd  = "zst"
	kindZip   = "zip"
	kindBzip2 = "bz2"
	kindTar   = "tar"
	// kindTgz and kindTbz2 are short for tar.gz and tar.bz2.
	kindTgz  = "tgz"
	kindTbz2 = "tbz2"
	// kindOLE holds both old workbooks and encrypted new ones.
	kindOLE = "ole"
)

var errNoXLSX = errors.New("reading a workbook takes the option source.Formats(xlsx.Format)")

func isText(kind string) bool {
	return kind == kindCSV || kind == kindFixed || kind == kindJSON || kind == kindJSONL
}

// isArchive reports whether a kind is one of the wrappers that are built in.
func isArchive(kind string) bool {
	switch kind {
	case kindGzip, kindZstd, kindBzip2, kindZip, kindTar, kindTgz, kindTbz2:
		return true
	}
	return false
}

func hasEntries(kind string) bool { return kind == kindZip || kind == kindTar }

func (s *Settings) isWrapper(kind string) bool { return isArchive(kind) || s.wrapper(kind) != nil }

// format returns the handed-in format of a kind, or nil.
func (s *Settings) format(kind string) *Format {
	for i, format := range slices.Backward(s.Formats) {
		if format.Name == kind {
			return &s.Formats[i]
		}
	}
	return nil
}

// wrapper returns the handed-in wrapper of a kind, or nil.
func (s *Settings) wrapper(kind string) *Wrapper {
	for i, wrapper := range slices.Backward(s.wrappers) {
		if wrapper.Name == kind {
			return &s.wrappers[i]
		}
	}
	return nil
}

// kindOf returns the kind that an extension stands for, or "".
func (s *Settings) kindOf(extension string) string {
	for _, format := range s.Formats {
		if strings.EqualFold(format.Name, extension) || slices.Contains(format.Extensions, extension) {
			return format.Name
		}
	}
	for _, wrapper := range s.wrappers {
		if strings.EqualFold(wrapper.Name, extension) || slices.Contains(wrapper.Extensions, extension) {
			return wrapper.Name
		}
	}
	switch extension {
	case "csv", "tsv", "txt":
		return kindCSV
	case "jsonl", "ndjson":
		return kindJSONL
	case "xlsx", "xlsm":
		return kindXLSX
	case "gz", "gzip":
		return kindGzip
	case "zst", "zstd":
		return kindZstd
	case "bz2", "bzip2":
		return kindBzip2
	case kindJSON, kindZip, kindTar, kindTgz, kindTbz2:
		return extension
	}
	return ""
}

// layers are what a name says of a file.
type layers struct {
	// wrappers are the kinds around the content, from the outside in.
	wrappers []string
	// content is the kind inside them, or "" if the name does not say.
	content string
}

// layersOf reads a name from its end.
func (s *Settings) layersOf(name string) layers {
	var l layers
	name = strings.ToLower(name)
	for {
		extension := path.Ext(name)
		kind := s.kindOf(strings.TrimPrefix(extension, "."))
		if !s.isWrapper(kind) {
			l.content = kind
			return l
		}
		switch kind {
		case kindTgz:
			l.wrappers = append(l.wrappers, kindGzip, kindTar)
		case kindTbz2:
			l.wrappers = append(l.wrappers, kindBzip2, kindTar)
		default:
			l.wrappers = append(l.wrappers, kind)
		}
		name = strings.TrimSuffix(name, extension)
	}
}

// declared reads the name of a format as the end of a file's name, so that it can give the wrappers too.
func (s *Settings) declared() layers { return s.layersOf("." + s.Format) }

func (s *Settings) checkFormat() error {
	formats := []string{kindCSV, kindJSON, kindJSONL}
	for _, format := range s.Formats {
		if err := format.check(); err != nil {
			return err
		}
		if !slices.Contains(formats, format.Name) {
			formats = append(formats, format.Name)
		}
	}
	wrappers := []string{kindGzip, kindZstd, kindBzip2, kindZip, kindTar}
	for _, wrapper := range s.wrappers {
		if err := wrapper.check(); err != nil {
			return err
		}
		wrappers = append(wrappers, wrapper.Name)
	}
	if err := s.checkFixed(); err != nil {
		return err
	}
	if s.Format == "" {
		return nil
	}
	if s.declared().content == kindXLSX && s.format(kindXLSX) == nil {
		return errNoXLSX
	}
	for i, extension := range strings.Split(strings.TrimPrefix(strings.ToLower(s.Format), "."), ".") {
		kind := s.kindOf(extension)
		if kind == "" || (i > 0 && !s.isWrapper(kind)) {
			return frame.Refusal("format", "format %q is not one of %s; .%s may follow", s.Format, strings.Join(formats, ", "), strings.Join(wrappers, ", ."))
		}
	}
	return nil
}
