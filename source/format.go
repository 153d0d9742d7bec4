package source

import (
	"context"
	"io"

	"github.com/flatfeed/flatfeed/etl"
)

// A Format reads one kind of file that is not text. [Formats] hands it in.
type Format struct {
	// Name is what [As] calls it.
	Name string
	// Extensions end the names of its files, in lower case and without the dot.
	Extensions []string
	// Open reads a file that has been decompressed. The content is valid until the
	// reader is closed, and every limit of the settings has its value.
	Open func(ctx context.Context, content *io.SectionReader, settings Settings) (etl.Reader, error)
}
