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
	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

var errTrailer = frame.Refusal("trailer", "trailer can be checked only in delimited or fixed-width text, which this file is not")

// mostArchives stops an archive that holds itself.
const mostArchives = 3

// An unwrapper goes through the layers of a file, and chooses the parser for what is inside.
type unwrapper struct {
	settings Settings
	streams  *streams
	// declared is what the settings say of the file, and ahead what is still expected of it.
	declared, ahead layers
	// passed has the handed-in wrappers that the file has come through.
	passed map[string]bool
	// unlessRejects is why the file cannot be read, should it not turn out to be a reject file.
	unlessRejects error
	// listOnly says to stop at the first archive, and leave its names in entries.
	listOnly bool
	entries  []string
}

func newUnwrapper(name string, settings Settings, streams *streams) *unwrapper {
	u := &unwrapper{
		settings: settings,
		streams:  streams,
		declared: settings.declared(),
		ahead:    settings.layersOf(name),
		passed:   make(map[string]bool),
	}
	if settings.fixed != nil {
		u.declared.content = kindFixed
	}
	if len(u.declared.wrappers) > 0 {
		u.ahead.wrappers = u.declared.wrappers
	}
	return u
}

// parser returns the parser for the innermost layer.
func (u *unwrapper) parser(ctx context.Context) (parser, error) {
	in := u.streams.outermost()
	for archives := 0; archives <= mostArchives; {
		expected := u.nextKind()
		inner, p, err := u.open(ctx, in, expected)
		if err != nil {
			return nil, err
		}
		if p != nil {
			return p, u.checkRequired()
		}
		if isArchive(expected) {
			archives++
		}
		in = u.streams.inside(inner)
	}
	return nil, fmt.Errorf("the file is %w of %d archives inside each other", ErrLimit, mostArchives)
}

// nextKind returns the kind that the next layer should be of.
func (u *unwrapper) nextKind() string {
	if len(u.ahead.wrappers) == 0 {
		return cmp.Or(u.declared.content, u.ahead.content, kindCSV)
	}
	kind := u.ahead.wrappers[0]
	u.ahead.wrappers = u.ahead.wrappers[1:]
	return kind
}

// open returns what is inside a layer or, if the layer holds the rows, its parser.
func (u *unwrapper) open(ctx context.Context, in *stream, expected string) (inner io.Reader, p parser, err error) {
	found, err := u.identify(in, expected)
	if err != nil {
		return nil, nil, err
	}
	if found == "" && !isText(expected) {
		// A corrected reject file may come under any name.
		expected, err = u.orRejects(in, expected)
		if err != nil {
			return nil, nil, err
		}
	}
	s := &u.settings
	isHandedIn := s.wrapper(expected) != nil || (s.format(expected) != nil && expected != kindXLSX)
	switch {
	case found == kindZip && isHandedIn && u.isWorkbookOfRejects(ctx, in):
		p, err = u.byFormat(ctx, in, kindXLSX)
	case s.wrapper(expected) != nil:
		inner, err = u.byWrapper(ctx, in, s.wrapper(expected))
	case found == kindOLE && (expected == kindXLSX || s.format(expected) == nil):
		err = u.refuseOLE(in)
	case s.format(expected) != nil && (expected != kindXLSX || found == kindZip || found == ""):
		p, err = u.byFormat(ctx, in, expected)
	case found == kindZip:
		inner, p, err = u.openZip(ctx, in, expected)
	case found == "" && isText(expected):
		p, err = u.text(in, expected)
	case found == "" && expected == kindXLSX:
		p, err = u.byFormat(ctx, in, expected)
	case expected == kindTar && (found == kindTar || found == ""): // the oldest archives have no signature
		inner, err = u.openTar(in)
	case found != expected:
		err = misnamed(found, expected)
	case found == kindGzip:
		inner, err = archive.Gzip(in)
	case found == kindBzip2:
		inner = archive.Bzip2(in)
	default:
		inner, err = archive.Zstd(in)
	}
	return inner, p, err
}

// identify puts a layer under the limits, and returns the kind that its first bytes show, or "" if they show none.
func (u *unwrapper) identify(in *stream, expected string) (string, error) {
	growth := u.settings.growth()
	if u.settings.isWrapper(expected) {
		// The limit is on what is inside, and an archive may be a little larger than that.
		growth.Size += min(growth.Size/64+1<<20, math.MaxInt64-growth.Size)
	}
	if in.whole != nil && in.whole.Size() > growth.Size {
		return "", u.settings.growth().Check(in.whole.Size(), in.whole.Size())
	}
	u.streams.limit(in, growth)
	head, err := in.peek(sniffLength)
	if err == nil && len(head) == 0 {
		err = errors.New("the file is empty (zero bytes)")
	}
	return signature(head), err
}

func (s *Settings) growth() limits.Growth {
	return limits.Growth{Size: s.Limits.Size, Expansion: s.Limits.Expansion}
}

// orRejects returns the kind of a layer that is a reject file, and otherwise the expected kind. It leaves the layer unread.
func (u *unwrapper) orRejects(in *stream, expected string) (string, error) {
	kind, err := u.textRejectKind(&preview{stream: in})
	return cmp.Or(kind, expected), err
}

// textRejectKind is rejectKind for text that may start with a byte-order mark.
func (u *unwrapper) textRejectKind(content io.Reader) (string, error) {
	in := &stream{rest: content}
	if _, _, err := unmark(in); err != nil {
		return "", err
	}
	return u.rejectKind(in, true)
}

// isWorkbookOfRejects reads the header of what may be a workbook. Whoever reads the layer next meets any error again.
func (u *unwrapper) isWorkbookOfRejects(ctx context.Context, in *stream) bool {
	workbooks := u.settings.format(kindXLSX)
	if workbooks == nil || workbooks.Open == nil {
		return false
	}
	reader, err := u.openFormat(ctx, in, workbooks)
	if err != nil {
		return false
	}
	defer reader.Close()
	header, err := reader.Header(etl.Want{})
	return err == nil && rejectfile.IsHeader(header.Names)
}

func (u *unwrapper) refuseOLE(in *stream) error {
	whole, err := u.streams.section(in)
	if err != nil {
		return err
	}
	return oleError(whole)
}

// openZip returns the file to read in a zip archive, or the parser if the archive is a workbook.
func (u *unwrapper) openZip(ctx context.Context, in *stream, expected string) (inner io.Reader, p parser, err error) {
	s := &u.settings
	whole, err := u.streams.section(in)
	if err != nil {
		return nil, nil, err
	}
	z, err := archive.OpenZip(whole, s.Limits.Entries, s.growth())
	switch {
	case err != nil:
	case z.IsWorkbook():
		if expected != kindXLSX && u.declared.content != kindXLSX {
			u.unlessRejects = misnamed(kindXLSX, expected)
		}
		p, err = u.byFormat(ctx, in, kindXLSX)
	case expected != kindZip:
		err = misnamed(kindZip, expected)
	default:
		inner, err = u.entry(z)
	}
	return inner, p, err
}

func (u *unwrapper) openTar(in *stream) (io.Reader, error) {
	whole, err := u.streams.section(in)
	if err != nil {
		return nil, err
	}
	files, err := archive.OpenTar(whole, u.settings.Limits.Entries)
	if err != nil {
		return nil, err
	}
	return u.entry(files)
}

// entry opens the file to read in an archive, whose name then says what to expect.
func (u *unwrapper) entry(files archive.Files) (io.Reader, error) {
	names := files.Names()
	if u.listOnly {
		u.entries = names
		return nil, errListed
	}
	i, err := archive.Find(names, u.settings.Entry)
	if errors.Is(err, ErrNoEntry) && len(names) == 1 && u.holdsRejects(files) {
		i = 0
		err = nil
	}
	if err != nil {
		return nil, err
	}
	u.settings.Entry = "" // it says nothing of an archive inside this one
	named := u.settings.layersOf(names[i])
	u.ahead = layers{wrappers: named.wrappers, content: cmp.Or(named.content, u.ahead.content)}
	content, _, err := files.Open(i)
	return content, err
}

// holdsRejects reports whether the first file of an archive is a reject file.
func (u *unwrapper) holdsRejects(files archive.Files) bool {
	content, _, err := files.Open(0)
	if err != nil {
		return false
	}
	kind, _ := u.textRejectKind(content)
	return kind != ""
}

func (u *unwrapper) byWrapper(ctx context.Context, in *stream, wrapper *Wrapper) (io.Reader, error) {
	u.passed[wrapper.Name] = true
	if wrapper.Confidential {
		u.settings.Confidential = true
		u.streams.newKey = u.settings.newKey
	}
	return wrapper.Open(ctx, in)
}

// checkRequired refuses a file that has not come through a wrapper which proves its sender.
func (u *unwrapper) checkRequired() error {
	for _, wrapper := range u.settings.wrappers {
		if u.passed[wrapper.Name] || !u.settings.wrapper(wrapper.Name).Required {
			continue
		}
		err := fmt.Errorf("the file is not signed: it is not in the %s format, which the settings demand", wrapper.Name)
		if !u.settings.trustRejects {
			return err
		}
		u.unlessRejects = err
	}
	return nil
}

func (u *unwrapper) byFormat(ctx context.Context, in *stream, kind string) (parser, error) {
	format := u.settings.format(kind)
	if format == nil {
		if u.unlessRejects != nil {
			return nil, fmt.Errorf("%w; %w", u.unlessRejects, errNoXLSX)
		}
		return nil, invalid(errNoXLSX)
	}
	reader, err := u.openFormat(ctx, in, format)
	if err != nil {
		return nil, err
	}
	u.streams.closeLater(reader)
	if u.settings.Trailer != "" {
		u.unlessRejects = cmp.Or(u.unlessRejects, errTrailer)
	}
	return reader, nil
}

func (u *unwrapper) openFormat(ctx context.Context, in *stream, format *Format) (etl.Reader, error) {
	if format.Stream != nil {
		return format.Stream(ctx, in, u.settings)
	}
	whole, err := u.streams.section(in)
	if err != nil {
		return nil, err
	}
	return format.Open(ctx, whole, u.settings)
}
