package jsonin

import (
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// Settings say how a file is written. Only the limits have no useful zero value.
type Settings struct {
	// Lines says that the file is to be JSON Lines, and not an array. One that can only be the other is read as that.
	Lines bool
	// Path has the keys that lead to the array, with dots between them.
	Path string

	MaxLine, MaxColumns, MaxDepth int
}

// A Reader reads UTF-8 text that has no byte-order mark. It is an [etl.Reader] but for Close, and an [etl.Surveyor].
type Reader struct {
	*fields
	settings Settings
	input    io.Reader
	again    func() (io.Reader, error)
	cutter   *cutter
	// sample is the first chunk, if it was cut for the header and has not been handed out.
	sample  *chunk
	parsers sync.Pool
}

// NewReader reads nothing until the header is asked for. Where a load needs every key,
// it calls again, before it reads input, for the same text to take a first pass over.
func NewReader(input io.Reader, settings Settings, again func() (io.Reader, error)) *Reader {
	return &Reader{settings: settings, input: input, again: again}
}

// Header implements [etl.Reader].
func (r *Reader) Header(want etl.Want) (etl.Header, error) {
	seen := &census{kinds: make(map[string]kind)}
	if want.Others {
		r.fields = newFields(r.settings, nil)
	} else {
		r.fields = newFields(r.settings, want.Headers)
	}
	if err := r.start(seen, want); err != nil {
		return etl.Header{}, err
	}
	if err := r.settle(seen, want); err != nil {
		return etl.Header{}, err
	}
	return etl.Header{Names: slices.Clone(r.names), JSON: true}, nil
}

// start counts the keys of the whole file if the load needs them all, and otherwise those of its first rows.
func (r *Reader) start(seen *census, want etl.Want) (err error) {
	const sampleSize, sampleRows = 64 << 10, 100
	allKeys := want.Others || want.AllFields
	if allKeys {
		if err := r.firstPass(seen); err != nil {
			return err
		}
	}
	r.cutter, err = newCutter(r.input, r.settings)
	if err != nil || allKeys {
		return err
	}
	r.sample, err = r.count(seen, r.cutter, newParser(r.fields), sampleSize, min(sampleRows, limits.Rows(4*sampleSize, len(want.Headers))))
	return err
}

func (r *Reader) firstPass(seen *census) error {
	input, err := r.again()
	if err != nil {
		return err
	}
	c, err := newCutter(input, r.settings)
	for p := newParser(r.fields); err == nil; {
		var counted *chunk
		if counted, err = r.count(seen, c, p, 256<<10, math.MaxInt); counted == nil {
			break
		}
	}
	return err
}

// count adds the keys of the next chunk to a census, and returns the chunk, if there is one.
func (r *Reader) count(seen *census, c *cutter, p *parser, size, most int) (*chunk, error) {
	next, err := c.cut(size, most)
	if err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return next, next.visit(p, seen)
}

func (c *census) object(p *parser, _ int64) error { return c.add(p) }

func (*census) malformed(int64, string, string) {}

// Next implements [etl.Reader].
func (r *Reader) Next(size int) (etl.Chunk, error) {
	next := r.sample
	r.sample = nil
	if next == nil {
		var err error
		if next, err = r.cutter.cut(size, limits.Rows(size, len(r.names))); err != nil {
			return nil, err
		}
	}
	next.reader = r
	return next, nil
}

// IsReject reports whether a file's first line is that of a reject file. The line may have been broken in correcting it.
func IsReject(line string) bool {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "{") {
		return false
	}
	if slices.ContainsFunc(rejectfile.Columns(false), func(column string) bool { return !strings.Contains(line, `"`+column+`"`) }) {
		return false
	}
	// In a document that only holds reject objects, those keys are not the outer object's.
	p := newParser(newFields(Settings{MaxLine: len(line), MaxColumns: 1 << 15, MaxDepth: 1000}, nil))
	if !p.parse(line, 1) {
		return (p.fatal == nil && p.at < len(line)) || !strings.Contains(line[:strings.Index(line, rejectfile.Reason)], "[")
	}
	return slices.ContainsFunc(p.members, func(m member) bool { return m.node.name == rejectfile.Reason })
}
