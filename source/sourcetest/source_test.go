package sourcetest

import (
	"context"
	"io"
	"iter"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// A flawed reader gives rows from memory, with one flaw.
type flawed struct {
	ctx    context.Context
	flaw   string
	rows   [][]string
	line   int64
	buffer []byte
}

func (f *flawed) Open(ctx context.Context) (etl.Reader, error) {
	f.ctx, f.buffer = ctx, make([]byte, 1<<16)
	return f, nil
}

func (f *flawed) Header(etl.Want) (etl.Header, error) { return etl.Header{Names: sourceHeader()}, nil }
func (f *flawed) Close() error                        { return nil }

type splitFunc func(*etl.Rows) error

func (s splitFunc) Split(rows *etl.Rows) error { return s(rows) }

func (f *flawed) Next(int) (etl.Chunk, error) {
	n := min(len(f.rows), 10)
	if f.flaw == "one chunk" {
		n = len(f.rows)
	}
	if n == 0 || f.flaw == "ends quietly" && f.ctx.Err() != nil {
		return nil, io.EOF
	}
	var taken [][]string
	for _, row := range f.rows[:n] {
		switch row = append([]string(nil), row...); f.flaw {
		case "trims":
			row[1] = strings.TrimSpace(row[1])
		case "reuses bytes":
			row[0] = unsafe.String(&f.buffer[0], copy(f.buffer, row[0]))
		}
		taken = append(taken, row)
	}
	first := f.line + 1
	if f.rows = f.rows[n:]; f.flaw != "lines start again" {
		f.line += int64(n)
	}
	return splitFunc(func(rows *etl.Rows) error {
		for i, row := range taken {
			copy(rows.Add(first+int64(i)), row)
		}
		return nil
	}), nil
}

func TestRunFindsFlaws(t *testing.T) {
	for flaw, finder := range map[string]func(context.Context, sourceMaker) error{
		"trims": exactValues, "reuses bytes": chunksOutlive, "lines start again": anyChunks, "one chunk": chunksAreBounded, "ends quietly": closesEarly,
	} {
		assert.Error(t, finder(t.Context(), func(rows [][]string) etl.Source { return &flawed{flaw: flaw, rows: rows} }), flaw)
	}
	Run(t, func(_ *testing.T, _ []string, rows [][]string) etl.Source { return &flawed{rows: rows} })
}

func TestSeq(t *testing.T) {
	Run(t, func(_ *testing.T, header []string, rows [][]string) etl.Source {
		return source.Seq(header, reusing(rows))
	})
}

// reusing gives every row in one slice.
func reusing(rows [][]string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		var slice []string
		for _, row := range rows {
			if slice = append(slice[:0], row...); !yield(slice, nil) {
				return
			}
		}
	}
}
