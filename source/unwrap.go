package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
)

// mostWrappers stops an archive that holds itself.
const mostWrappers = 3

// unwrap goes through the archives around the content, and returns the parser for what is inside.
func (r *fileReader) unwrap(ctx context.Context) (parser, error) {
	s := &r.settings
	wrappers, content := s.layers(r.info.Name)
	declaredWrappers, declaredContent := s.declared()
	if len(declaredWrappers) > 0 {
		wrappers = declaredWrappers
	}
	in := &stream{rest: r.origin, whole: r.origin.whole}
	for depth := 0; depth <= mostWrappers; depth++ {
		expected := cmp.Or(declaredContent, content, kindCSV)
		if len(wrappers) > 0 {
			expected = wrappers[0]
			wrappers = wrappers[1:]
		}
		found, err := r.look(in, expected)
		switch {
		case err != nil:
			return nil, err
		case found == "":
			return r.text(ctx, in, expected)
		case found == kindOLE && (expected == kindXLSX || s.format(expected) == nil):
			whole, err := r.section(in)
			if err != nil {
				return nil, err
			}
			return nil, oleError(whole)
		case s.format(expected) != nil && (expected != kindXLSX || found == kindZip):
			return r.byFormat(ctx, in, expected)
		case found == kindZip:
			entry, name, err := r.entry(in, expected)
			if err != nil {
				return nil, err
			}
			if entry == nil {
				return r.byFormat(ctx, in, kindXLSX)
			}
			var named string
			wrappers, named = s.layers(name)
			in = &stream{rest: r.readAhead(entry)}
			content = cmp.Or(named, content)
		case found != expected:
			return nil, misnamed(found, expected)
		default:
			decompress := archive.Gzip
			if found == kindZstd {
				decompress = archive.Zstd
			}
			inner, err := decompress(in)
			if err != nil {
				return nil, err
			}
			in = &stream{rest: r.readAhead(inner)}
		}
	}
	return nil, fmt.Errorf("the file is %w of %d archives inside each other", ErrLimit, mostWrappers)
}

// look puts a layer under the limits, and returns the kind that its first bytes show, or "" for text.
func (r *fileReader) look(in *stream, expected string) (found string, err error) {
	growth := r.settings.growth()
	if isWrapper(expected) {
		// The limit is on what is inside, and an archive may be a little larger than that.
		growth.Size += min(growth.Size/64+1<<20, math.MaxInt64-growth.Size)
	}
	if in.whole != nil && in.whole.Size() > growth.Size {
		return "", r.settings.growth().Check(in.whole.Size(), in.whole.Size())
	}
	in.rest = r.gauged(in.rest, growth)
	head, err := in.peek(sniffLength)
	if err == nil && len(head) == 0 {
		err = errors.New("the file is empty (zero bytes)")
	}
	return signature(head), err
}

func (s *Settings) growth() limits.Growth {
	return limits.Growth{Size: s.Limits.Size, Expansion: s.Limits.Expansion}
}

// entry opens the file to read in a zip archive. There is none if the archive is a workbook.
func (r *fileReader) entry(in *stream, expected string) (content io.Reader, name string, err error) {
	s := &r.settings
	whole, err := r.section(in)
	if err != nil {
		return nil, "", err
	}
	z, err := archive.OpenZip(whole, s.Limits.Entries, s.growth())
	if err != nil {
		return nil, "", err
	}
	if _, declared := s.declared(); z.IsWorkbook() {
		if expected != kindXLSX && declared != kindXLSX {
			r.unlessRejects = misnamed(kindXLSX, expected)
		}
		return nil, "", nil
	}
	if expected != kindZip {
		return nil, "", misnamed(kindZip, expected)
	}
	i, err := z.Find(s.Entry)
	if errors.Is(err, ErrNoEntry) && len(z.Names()) == 1 && r.holdsRejects(z) {
		i = 0
		err = nil
	}
	if err != nil {
		return nil, "", err
	}
	s.Entry = "" // it says nothing of an archive inside this one
	content, _, err = z.Open(i)
	return content, z.Names()[i], err
}

// holdsRejects reports whether the first file of an archive is a reject file.
func (r *fileReader) holdsRejects(z *archive.Zip) bool {
	content, _, err := z.Open(0)
	if err != nil {
		return false
	}
	in := &stream{rest: content}
	if _, err := unmark(in); err != nil {
		return false
	}
	kind, _ := r.rejectKind(in, true)
	return kind != ""
}

func (r *fileReader) byFormat(ctx context.Context, in *stream, kind string) (parser, error) {
	format := r.settings.format(kind)
	if format == nil {
		if r.unlessRejects != nil {
			return nil, fmt.Errorf("%w; %w", r.unlessRejects, errNoXLSX)
		}
		return nil, fmt.Errorf("%w: %w", etl.ErrInvalid, errNoXLSX)
	}
	whole, err := r.section(in)
	if err != nil {
		return nil, err
	}
	reader, err := format.Open(ctx, whole, r.settings)
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, reader)
	if r.settings.Trailer != "" {
		r.unlessRejects = cmp.Or(r.unlessRejects, errTrailer)
	}
	return reader, nil
}
