package etl_test

import (
	"context"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// A shrinking source has one row less in each chunk than in the one before, and a large text behind each.
type shrinking struct {
	rows int
}

func (s *shrinking) Open(context.Context) (etl.Reader, error) { return s, nil }
func (s *shrinking) Close() error                             { return nil }

func (s *shrinking) Header(etl.Want) (etl.Header, error) {
	return etl.Header{Names: []string{"a"}}, nil
}

func (s *shrinking) Next(int) (etl.Chunk, error) {
	if s.rows--; s.rows == 0 {
		return nil, io.EOF
	}
	return shrinking{rows: s.rows}, nil
}

func (s shrinking) Split(rows *etl.Rows) error {
	text := strings.Repeat("x", 1<<20)
	for range s.rows {
		rows.Add(1)[0] = text[:1]
		rows.SetObject(text[:1])
	}
	return nil
}

func TestOldChunksAreLetGo(t *testing.T) {
	var start, end runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&start)
	_, err := etl.Pipeline{Source: &shrinking{rows: 100}, Mode: etl.Append, Workers: 2, Sink: sink.Func(func(_ context.Context, b *etl.Batch) error {
		if b.Len() == 1 {
			runtime.GC()
			runtime.ReadMemStats(&end)
		}
		return nil
	})}.Run(t.Context())
	require.NoError(t, err)
	assert.Less(t, end.HeapAlloc, start.HeapAlloc+30<<20)
}
