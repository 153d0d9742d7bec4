package sourcetest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
)

func TestDir(t *testing.T) {
	RunLocation(t, func(t *testing.T) source.Location { return source.Dir(t.TempDir()) })
}

func TestMemoryDir(t *testing.T) {
	RunLocation(t, func(*testing.T) source.Location { return new(source.MemoryDir) })
}

// A flawedLocation has the one flaw that it is named for.
type flawedLocation struct {
	source.MemoryDir
	flaw string
}

func (f *flawedLocation) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	files, err := f.MemoryDir.List(ctx, folder)
	switch f.flaw {
	case "one page":
		files = files[:min(len(files), 1000)]
	case "lists subfolders":
		more, _ := f.MemoryDir.List(ctx, path.Join(folder, "in"))
		files = append(files, more...)
	case "lists to the minute":
		for i := range files {
			files[i].ModTime = files[i].ModTime.Truncate(time.Minute)
		}
	}
	return files, err
}

func (f *flawedLocation) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if f.flaw == "reads on when cancelled" {
		ctx = context.WithoutCancel(ctx)
	}
	reader, err := f.MemoryDir.Open(ctx, name)
	switch {
	case err != nil:
	case f.flaw == "ends early":
		reader = io.NopCloser(io.LimitReader(reader, 4<<20))
	case f.flaw == "follows the name":
		reader = io.NopCloser(io.NewSectionReader(byName{f, name}, 0, 1<<30))
	case f.flaw == "cannot be left":
		reader = unclosable{reader}
	}
	return reader, err
}

type byName struct {
	in   *flawedLocation
	name string
}

func (b byName) ReadAt(p []byte, offset int64) (int, error) {
	content, _ := b.in.Get(b.name)
	return strings.NewReader(content).ReadAt(p, offset)
}

type unclosable struct{ io.Reader }

func (u unclosable) Close() error {
	if n, _ := u.Read(make([]byte, 1)); n > 0 {
		return errors.New("426 transfer aborted")
	}
	return nil
}

func (f *flawedLocation) Put(ctx context.Context, name string, content *io.SectionReader) error {
	switch f.flaw {
	case "writes in place":
		f.Set(name, "", time.Now())
	case "keeps what it got":
		got, _ := io.ReadAll(content)
		content = section(string(got))
	case "decodes names":
		name, _ = url.QueryUnescape(name)
	case "cleans names":
		name = path.Clean("/" + name)[1:]
	}
	return f.MemoryDir.Put(ctx, name, content)
}

func (f *flawedLocation) Rename(ctx context.Context, from, to string) error {
	switch content, _ := f.Get(from); f.flaw {
	case "overwrites":
		_ = f.Remove(ctx, to)
	case "copies":
		defer f.Set(from, content, time.Now())
	}
	return f.MemoryDir.Rename(ctx, from, to)
}

func (f *flawedLocation) Remove(ctx context.Context, name string) error {
	err := f.MemoryDir.Remove(ctx, name)
	if f.flaw == "removes nothing gladly" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func TestRunLocationFindsFlaws(t *testing.T) {
	flaws := map[string]string{
		"content stays exact":           "ends early",
		"List gives one folder's files": "lists subfolders",
		"List and Stat agree":           "lists to the minute",
		"List goes past 1000":           "one page",
		"awkward names":                 "decodes names",
		"what is not there":             "removes nothing gladly",
		"names stay inside":             "cleans names",
		"no half file is seen":          "writes in place",
		"a failed Put changes nothing":  "keeps what it got",
		"Rename moves":                  "copies",
		"Rename never overwrites":       "overwrites",
		"a reader never mixes versions": "follows the name",
		"a reader may be left":          "cannot be left",
		"a context ends every call":     "reads on when cancelled",
	}
	for _, c := range locationChecks() {
		require.Contains(t, flaws, c.name)
		assert.Error(t, c.run(t.Context(), &flawedLocation{flaw: flaws[c.name]}), c.name)
	}
}
