package source_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/xlsx"
)

const people = "id,name\n1,Zoë\n2,Ben\n"

var peopleRows = []string{"2:1|Zoë", "3:2|Ben"}

type reopened func() etl.Source

func (r reopened) Open(ctx context.Context) (etl.Reader, error) { return r().Open(ctx) }

// streamOnly hides every method but Read.
type streamOnly struct{ io.Reader }

// named returns a file that can be opened again and again, and is a bare stream every other time.
func named(name, content string, options ...source.Option) etl.Source {
	opened := 0
	options = append(options[:len(options):len(options)], source.Formats(xlsx.Format))
	return reopened(func() etl.Source {
		if opened++; opened%2 == 0 {
			return source.Reader(name, streamOnly{strings.NewReader(content)}, options...)
		}
		return source.Reader(name, strings.NewReader(content), options...)
	})
}

func read(t testing.TB, s etl.Source, columns ...string) readtest.Reading {
	t.Helper()
	got, same := readtest.AnyHow(s, columns...)
	require.True(t, same, got.Err)
	return got
}

func with(options ...source.Option) []source.Option { return options }

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.DefaultCompression)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func zstded(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return string(w.EncodeAll([]byte(text), nil))
}

func encoded(t testing.TB, e encoding.Encoding, text string) string {
	raw, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return raw
}

// workbook returns one sheet of text cells, written by another library.
func workbook(t testing.TB, rows ...[]string) string {
	f := excelize.NewFile()
	for i, row := range rows {
		address, _ := excelize.CoordinatesToCellName(1, i+1)
		require.NoError(t, f.SetSheetRow("Sheet1", address, &row))
	}
	b, err := f.WriteToBuffer()
	require.NoError(t, err)
	return b.String()
}
