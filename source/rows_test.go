package source_test

import (
	"context"
	"encoding/csv"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/sourcetest"
	"github.com/flatfeed/flatfeed/source/xlsx"
)

func TestEverySourceKeepsTheContract(t *testing.T) {
	asCSV := func(rows [][]string) string {
		var b strings.Builder
		require.NoError(t, csv.NewWriter(&b).WriteAll(rows))
		return b.String()
	}
	untrimmed, err := xlsx.New(xlsx.Options{KeepSpaces: true})
	require.NoError(t, err)
	for name, of := range map[string]func(rows [][]string) etl.Source{
		"rows":  func(rows [][]string) etl.Source { return source.Rows(rows[0], rows[1:]...) },
		"csv":   func(rows [][]string) etl.Source { return source.Text(asCSV(rows)) },
		"gzip":  func(rows [][]string) etl.Source { return named("t.gz", gzipped(asCSV(rows))) },
		"jsonl": func(rows [][]string) etl.Source { return named("t.jsonl", asObjects(rows, "\n")+"\n") },
		"json":  func(rows [][]string) etl.Source { return named("t.json", "["+asObjects(rows, ",")+"]") },
		"xlsx": func(rows [][]string) etl.Source {
			return source.Reader("t.xlsx", strings.NewReader(workbook(t, rows...)), source.Formats(untrimmed))
		},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, func(_ *testing.T, header []string, rows [][]string) etl.Source {
				return of(slices.Concat([][]string{header}, rows))
			})
		})
	}
}

func TestRowsOfAnotherWidthAreMalformed(t *testing.T) {
	got := read(t, source.Rows([]string{"a", "b"}, []string{"1", "2"}, []string{"x,y", "", "z"}, nil, []string{"\xff", "4"}))
	require.Equal(t, []string{"2:1|2", "3!MALFORMED_ROW", "4!MALFORMED_ROW", "5!INVALID_FIELD_VALUE a"}, got.Rows)
	assert.Equal(t, `"x,y",,z`, got.Rejects[0].Value)
}

func TestSeqStopsItsIterator(t *testing.T) {
	failure := errors.New("the page did not come")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		want error
		at   func() error
	}{{failure, func() error { return failure }}, {context.Canceled, func() error { cancel(); return nil }}} {
		stopped := false
		endless := func(yield func([]string, error) bool) {
			defer func() { stopped = true }()
			for yield([]string{"1"}, nil) && yield([]string{"2"}, c.at()) {
			}
		}
		err := readtest.Run(ctx, etl.Pipeline{Source: source.Seq([]string{"a"}, endless)}).Err
		require.ErrorIs(t, err, c.want)
		assert.Equal(t, etl.Retrieve, phase(t, err))
		assert.True(t, stopped)
	}
}

func TestSeqUnderALockedThread(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	rows := source.Seq([]string{"n"}, func(yield func([]string, error) bool) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for range 1000 {
			if !yield([]string{"1"}, nil) {
				return
			}
		}
	})
	got := readtest.Run(t.Context(), etl.Pipeline{Source: rows, ChunkSize: 10})
	require.NoError(t, got.Err)
	assert.EqualValues(t, 1000, got.Created)

	panics := source.Seq([]string{"n"}, func(func([]string, error) bool) { panic("in the iterator") })
	assert.ErrorContains(t, readtest.Read(panics).Err, "panic: in the iterator")
}
