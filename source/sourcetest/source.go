// Package sourcetest checks, from a test, that an implementation keeps its contract:
// [Run] is for an [etl.Source], and [RunLocation] for a place to which files are delivered.
package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// Run tests a kind of source. It calls newSource once for each load, for a source that gives
// just these rows under this header. An empty cell may come back as one that is absent.
//
// Run it with -race too, since chunks are split on several goroutines.
func Run(t *testing.T, newSource func(t *testing.T, header []string, rows [][]string) etl.Source) {
	for _, c := range sourceChecks() {
		t.Run(c.name, func(t *testing.T) {
			if err := c.check(t.Context(), func(rows [][]string) etl.Source { return newSource(t, sourceHeader(), rows) }); err != nil {
				t.Error(err)
			}
		})
	}
}

type sourceMaker func(rows [][]string) etl.Source

type sourceCheck struct {
	name  string
	check func(context.Context, sourceMaker) error
}

func sourceChecks() []sourceCheck {
	return []sourceCheck{
		{"no rows", func(ctx context.Context, of sourceMaker) error { return gives(ctx, etl.Pipeline{Source: of(nil)}, nil) }},
		{"values stay exact", exactValues},
		{"any chunk size and number of workers", anyChunks},
		{"chunks outlive the next", chunksOutlive},
		{"chunks are about the size asked for", chunksAreBounded},
		{"closes at any point", closesEarly},
	}
}

func sourceHeader() []string { return []string{"id", "name", "note"} }

func manyRows() [][]string {
	rows := make([][]string, 5000)
	for i := range rows {
		rows[i] = []string{fmt.Sprint(i), fmt.Sprint("name ", i*i), strings.Repeat("é", i%50)}
	}
	return rows
}

// gives compares only once the load has ended, so that it sees a string whose bytes were used again.
func gives(ctx context.Context, p etl.Pipeline, want [][]string) error {
	var got [][]string
	var line int64
	for _, name := range sourceHeader() {
		p.Columns = append(p.Columns, etl.Column{Name: name})
	}
	p.Mode = etl.Append
	p.Sink = sink.Func(func(_ context.Context, b *etl.Batch) error {
		for i := range b.Len() {
			if b.Line(i) <= line {
				return fmt.Errorf("line %d follows line %d: lines count from 1, and rise from row to row", b.Line(i), line)
			}
			row := make([]string, len(b.Row(i)))
			for n, v := range b.Row(i) {
				if v.IsSet() {
					row[n] = string(v)
				}
			}
			got = append(got, row)
			line = b.Line(i)
		}
		return nil
	})
	result, err := p.Run(ctx)
	switch {
	case err != nil:
		return err
	case result.Rejected > 0:
		return fmt.Errorf("a sound row was rejected: %v", result.Samples[0])
	case len(got) != len(want):
		return fmt.Errorf("got %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if !slices.Equal(got[i], want[i]) {
			return fmt.Errorf("row %d is %.80q, want %.80q; a cell must be exact, and its bytes must never be used again", i+1, got[i], want[i])
		}
	}
	return nil
}

func exactValues(ctx context.Context, of sourceMaker) error {
	var rows [][]string
	for i, text := range []string{
		"", "007", "9100000000000000003", "1.50", "1E5", "NA", "null", "true", "2024-03-15", "Zoë 表 😀", " padded ", `a,b;c|"d" \N <&>`,
		"two\nlines", "a\tb", "=1+1", "#1", strings.Repeat("long ", 6000) + "end",
	} {
		rows = append(rows, []string{fmt.Sprint(i), text, text})
	}
	return gives(ctx, etl.Pipeline{Source: of(rows)}, rows)
}

func anyChunks(ctx context.Context, of sourceMaker) error {
	rows := manyRows()
	for i, size := range []int{1, 1000, 1 << 24} {
		if err := gives(ctx, etl.Pipeline{Source: of(rows), ChunkSize: size, Workers: 4 - i}, rows); err != nil {
			return fmt.Errorf("in chunks of %d bytes: %w", size, err)
		}
	}
	return nil
}

// An eager source cuts every chunk before any is split.
type eager struct {
	etl.Source
	etl.Reader
	chunks []etl.Chunk
	ended  bool
}

func (e *eager) Open(ctx context.Context) (_ etl.Reader, err error) {
	e.Reader, err = e.Source.Open(ctx)
	return e, err
}

func (e *eager) Next(size int) (etl.Chunk, error) {
	for !e.ended {
		chunk, err := e.Reader.Next(size)
		if err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
			e.ended = true
		} else if err != nil {
			return nil, err
		} else {
			e.chunks = append(e.chunks, chunk)
		}
	}
	if len(e.chunks) == 0 {
		return nil, io.EOF
	}
	chunk := e.chunks[0]
	e.chunks = e.chunks[1:]
	return chunk, nil
}

func chunksOutlive(ctx context.Context, of sourceMaker) error {
	rows := manyRows()
	return gives(ctx, etl.Pipeline{Source: &eager{Source: of(rows)}, ChunkSize: 2000}, rows)
}

func chunksAreBounded(ctx context.Context, of sourceMaker) error {
	rows := manyRows()
	var most, before int64
	err := gives(ctx, etl.Pipeline{Source: of(rows), ChunkSize: 2000, Progress: func(p etl.Progress) {
		most = max(most, p.Read-before)
		before = p.Read
	}}, rows)
	if err == nil && most > int64(len(rows))/4 {
		err = fmt.Errorf("a chunk of about 2000 bytes had %d of %d rows, so memory grows with the input", most, len(rows))
	}
	return err
}

// closesEarly stops as a failed load does: it ends the context, and closes the reader.
func closesEarly(ctx context.Context, of sourceMaker) error {
	const patience = 30 * time.Second
	for calls := range 3 {
		s := of(manyRows())
		done := make(chan error, 1)
		go func() { done <- abandon(ctx, s, calls) }()
		select {
		case err := <-done:
			if err != nil {
				return fmt.Errorf("closing after %d calls: %w", calls, err)
			}
		case <-time.After(patience):
			return fmt.Errorf("closing after %d calls hangs", calls)
		}
	}
	return nil
}

func abandon(ctx context.Context, s etl.Source, calls int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := s.Open(ctx)
	if err != nil {
		return err
	}
	if calls > 0 {
		_, err = r.Header(etl.Want{Headers: sourceHeader()})
	}
	if calls > 1 && err == nil {
		_, err = r.Next(1000)
	}
	cancel()
	if calls > 1 && err == nil {
		// A reader may finish, or fail; it must not pass off the rows so far as all of them.
		chunks := 1
		for ; err == nil; chunks++ {
			_, err = r.Next(1000)
		}
		if err == io.EOF && chunks < 5 { //nolint:errorlint // only io.EOF itself is the end
			return errors.Join(errors.New("once the context has ended, Next gives io.EOF though rows are left"), r.Close())
		}
		err = nil
	}
	if closeErr := r.Close(); !errors.Is(closeErr, context.Canceled) {
		err = errors.Join(err, closeErr)
	}
	return err
}
