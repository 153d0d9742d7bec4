package source

import (
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/scratch"
)

// A Format reads the rows of one kind of file. [Formats] hands it in. A format
// that has settings of its own keeps them in its functions, as xlsx.New does.
//
// It has either Open or Stream. Each is given the file with its wrappers removed,
// and settings in which every limit has its value. The content is valid until the reader is closed.
type Format struct {
	// Name is what [As] calls it.
	Name string
	// Extensions end the names of its files, in lower case and without the dot.
	Extensions []string
	// Open reads a file at any offset. A file that arrives as a stream is first copied to a temporary one.
	Open func(ctx context.Context, content *io.SectionReader, settings Settings) (etl.Reader, error)
	// Stream reads a file once, from its start, and needs no copy.
	Stream func(ctx context.Context, content io.Reader, settings Settings) (etl.Reader, error)
}

// A Wrapper removes one layer from around a file, such as its compression or its encryption. [Wrappers] hands it in.
type Wrapper struct {
	// Name is what [As] calls it.
	Name string
	// Extensions end the names of its files, in lower case and without the dot.
	Extensions []string
	// Open returns what is inside. That reader must give [io.EOF] only once any checksum
	// or signature has held: it is always read to its end before a load commits.
	Open func(ctx context.Context, content io.Reader) (io.Reader, error)
	// Confidential says that what is inside must not reach the disk. Temporary copies are then encrypted.
	Confidential bool
	// Required says that the wrapper proves who sent the file, so that a file which lacks it is refused.
	Required bool
}

// Formats adds formats, such as xlsx.Format. One with the name of an earlier one takes its place.
func Formats(formats ...Format) Option {
	return func(s *Settings) { s.Formats = append(s.Formats, formats...) }
}

// Wrappers adds wrappers, such as that of pgp.New. One with the name of an earlier one takes its place.
func Wrappers(wrappers ...Wrapper) Option {
	return func(s *Settings) {
		s.wrappers = append(s.wrappers, wrappers...)
		s.newKey = scratch.NewKey
	}
}

// TrustRejects lets a reject file load without the wrappers that are Required, since it is written without them.
// It is for a file that the operator has chosen, and not for a place to which others can deliver.
func TrustRejects() Option { return func(s *Settings) { s.trustRejects = true } }

// layerSettings are the part of [Settings] that only this package reads.
type layerSettings struct {
	wrappers []Wrapper
	// These are set by the options that need them, so that a program links only the code that it can use.
	newKey       func() (scratch.Key, error)
	compile      frame.Compiler
	openFixed    func(*unwrapper, *stream, encoding.Encoding) (parser, error)
	trustRejects bool
	fixed        *Layout
}

func (f Format) check() error {
	if f.Name == "" || (f.Open == nil) == (f.Stream == nil) {
		return errors.New("a Format needs a Name, and either an Open or a Stream")
	}
	return nil
}

func (w Wrapper) check() error {
	if w.Name == "" || w.Open == nil {
		return errors.New("a Wrapper needs a Name and an Open")
	}
	return nil
}
