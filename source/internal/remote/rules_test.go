package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
)

// A script is a bucket in a map, whose answers a test may replace.
type script struct {
	Conn
	files  map[string]string
	dial   func() error
	body   func(ctx context.Context, rest string) io.Reader
	copied func() error
	loose  bool
	refuse string // a file that may not be removed
}

func (s *script) location() source.Remote {
	return New(Driver{Label: "test://server", LooseSizes: s.loose, Dial: func(context.Context, *Line) (Conn, error) {
		if s.dial != nil {
			return nil, s.dial()
		}
		return s, nil
	}})
}

func (s *script) Stat(_ context.Context, path string) (File, error) {
	content, there := s.files[path]
	if !there {
		return File{}, fs.ErrNotExist
	}
	return File{Size: int64(len(content)), Version: content}, nil
}

func (s *script) Read(ctx context.Context, path string, _ File, offset int64) (io.ReadCloser, error) {
	if s.body != nil {
		return io.NopCloser(s.body(ctx, s.files[path][offset:])), nil
	}
	return io.NopCloser(strings.NewReader(s.files[path][offset:])), nil
}

func (s *script) Copy(_ context.Context, from, to string, _ File) error {
	s.files[to] = s.files[from]
	return s.copied()
}

var errKept = As(fs.ErrInvalid, errors.New("it has a snapshot"))

func (s *script) Remove(_ context.Context, path string) error {
	if path == s.refuse {
		return errKept
	}
	delete(s.files, path)
	return nil
}

func (s *script) RemoveVersion(ctx context.Context, path string, _ File) error {
	return s.Remove(ctx, path)
}

func TestBackOffDoubles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries []time.Time
		s := script{dial: func() error {
			tries = append(tries, time.Now())
			return io.EOF
		}}
		_, err := s.location().Stat(t.Context(), "a.csv")
		assert.EqualError(t, err, "stat test://server/a.csv: not reachable: EOF (attempt 4 of 4)")
		assert.NotErrorIs(t, err, io.EOF)
		require.Len(t, tries, 4)
		for i, longest := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second} {
			assert.WithinRange(t, tries[i+1], tries[i].Add(longest/2), tries[i].Add(longest))
		}
	})
}

// slow gives a byte at a time, each after a pause.
type slow struct {
	ctx   context.Context
	pause time.Duration
	io.Reader
}

func (s slow) Read(p []byte) (int, error) {
	select {
	case <-time.After(s.pause):
		return s.Reader.Read(p[:1])
	case <-s.ctx.Done():
		return 0, s.ctx.Err()
	}
}

func TestDownload(t *testing.T) {
	const content = "0123456789"
	for name, c := range map[string]struct {
		body      func(rest string) string
		server    time.Duration // before each byte
		consumer  time.Duration
		want      error
		transfers int
		loose     bool
	}{
		"a slow consumer is no stall":         {consumer: time.Hour, transfers: 1},
		"a slow server is no stall":           {server: 29 * time.Second, transfers: 1},
		"a silent server is":                  {server: 31 * time.Second, want: source.ErrUnreachable, transfers: 4},
		"each resumption that moves on":       {body: func(rest string) string { return rest[:1] }, transfers: 10},
		"an end that always comes early":      {body: func(rest string) string { return rest[:len(rest)-1] }, want: source.ErrUnreachable, transfers: 4},
		"more than a size that may be wrong":  {body: func(rest string) string { return rest + "!" }, loose: true, transfers: 1},
		"more than the size that was told of": {body: func(rest string) string { return rest + "!" }, want: source.ErrChanged, transfers: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				transfers := 0
				s := script{files: map[string]string{"a": content}, loose: c.loose, body: func(ctx context.Context, rest string) io.Reader {
					if transfers++; c.body != nil {
						rest = c.body(rest)
					}
					return slow{ctx, c.server, strings.NewReader(rest)}
				}}
				reader, err := s.location().Open(t.Context(), "a")
				require.NoError(t, err)
				defer reader.Close()
				got, err := io.ReadAll(slow{t.Context(), c.consumer, reader})
				assert.ErrorIs(t, err, c.want)
				if c.want == nil {
					assert.Equal(t, c.loose, string(got) == content+"!")
					assert.Equal(t, !c.loose, string(got) == content)
				}
				assert.Equal(t, c.transfers, transfers)
			})
		})
	}
}

func TestDownloadIsAReader(t *testing.T) {
	reader, err := (&script{files: map[string]string{"a": "0123456789"}}).location().Open(t.Context(), "a")
	require.NoError(t, err)
	assert.NoError(t, iotest.TestReader(reader, []byte("0123456789")))
}

func TestRenameByCopyLosesNothing(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		meanwhile files
		answer    error
		refuse    string
		want      error
		left      files
	}{
		"the answer is lost":              {answer: io.EOF, left: files{"b": "old"}},
		"a new file comes after the copy": {meanwhile: files{"a": "new"}, left: files{"a": "new", "b": "old"}},
		"another's file has the name":     {meanwhile: files{"b": "odd"}, answer: io.EOF, want: fs.ErrExist, left: files{"a": "old", "b": "odd"}},
		"the race is lost":                {meanwhile: files{"b": "odd"}, answer: errors.New("refused"), want: fs.ErrExist, left: files{"a": "old", "b": "odd"}},
		"the original must stay":          {refuse: "a", want: fs.ErrInvalid, left: files{"a": "old"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := script{files: files{"a": "old"}, refuse: c.refuse}
			s.copied = func() error {
				maps.Copy(s.files, c.meanwhile)
				return c.answer
			}
			assert.ErrorIs(t, s.location().Rename(t.Context(), "a", "b"), c.want)
			assert.Equal(t, c.left, s.files)
		})
	}
}

func TestRanged(t *testing.T) {
	whole := func() io.ReadCloser { return io.NopCloser(strings.NewReader("0123")) }
	_, err := Ranged(whole(), File{Version: "1"}, 0, "2", false)
	assert.ErrorIs(t, err, source.ErrChanged)
	body, err := Ranged(whole(), File{Version: "1"}, 3, "1", false)
	require.NoError(t, err)
	assert.NoError(t, iotest.TestReader(body, []byte("3")))
}

func TestParse(t *testing.T) {
	address, err := Parse("FTP://me%40corp:p%2Fw@d@[::1]:2121/in%20%231/é", "ftp")
	require.NoError(t, err)
	assert.Equal(t, Address{"ftp", "me@corp", "p/w@d", "[::1]:2121", "in #1/é", "ftp://me%40corp@[::1]:2121/in #1/é"}, address)
	assert.Equal(t, "[::1]:2121", address.Server("21"))

	for _, raw := range []string{
		"ftp://me:sec/ret@host", "ftp://me:12/secret@host", "ftp://me:12#secret@host", "ftp://me:12?secret@host", "ftp://me:x@y/secret@host",
		"ftp://me:secret%@host", "ftp://me:secret", "ftp://me:secret@", "ftp://me:secret@host:99999", "ftp://me:secret%0D%0A@host", "me:secret@host", "http://me:secret@host",
	} {
		_, err := Parse(raw, "ftp")
		if assert.Error(t, err, raw) {
			assert.NotContains(t, err.Error(), "sec")
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("p@ss/w#rd")
	f.Fuzz(func(t *testing.T, tail string) {
		if address, err := Parse("ftp://me:1"+tail+"SECRET@host/in", "ftp"); err == nil {
			require.Equal(t, "ftp://me@host/in", address.Label)
		}
	})
}
