package delimited

import (
	"io"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source/internal/textbuf"
)

// A Reader reads UTF-8 text that has no byte-order mark. It is an [etl.Reader] but for Close.
type Reader struct {
	Settings
	input   *textbuf.Buffer
	line    int64 // on which the input's text starts
	dialect *dialect
	trailer trailer

	cutter   scanner
	scanners sync.Pool
}

// NewReader reads nothing until the header is asked for.
func NewReader(input io.Reader, settings Settings) *Reader {
	return &Reader{Settings: settings, input: textbuf.New(input), line: 1}
}

// Next implements [etl.Reader].
func (r *Reader) Next(size int) (etl.Chunk, error) {
	for ; ; size *= 2 {
		text, last, err := r.rows(size)
		if err != nil {
			return nil, err
		}
		n := len(text)
		if !last || n > size {
			if n, err = r.cut(text[:min(n, size)]); err != nil {
				return nil, err
			}
		} else if n == 0 {
			return nil, io.EOF
		}
		if n > 0 {
			line := r.line
			return &chunk{r.dialect, r.take(n), line, &r.scanners}, nil
		}
	}
}

// rows returns the text that can only be rows, having read up to size bytes, and whether no more will follow.
func (r *Reader) rows(size int) (text string, last bool, err error) {
	if text, last, err = r.input.Peek(size); err != nil || r.Trailer == nil {
		return text, last, err
	}
	text, err = r.withoutTrailer(text, last)
	return text, last, err
}

func (r *Reader) take(n int) string {
	text := r.input.Take(n)
	r.line += int64(countBreaks(text))
	return text
}
