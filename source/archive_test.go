package source_test

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

// tarred returns an archive of names, each followed by its content.
func tarred(t testing.TB, entries ...string) string {
	var b strings.Builder
	w := tar.NewWriter(&b)
	for entry := range slices.Chunk(entries, 2) {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: entry[0], Size: int64(len(entry[1]))}))
		_, err := io.WriteString(w, entry[1])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return b.String()
}

// peopleBzip2 is people as bzip2 writes it, which Go cannot.
const peopleBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x75\x54\xee\xff\x00\x00\x07\x5f\x14\x00\x10\x00\x04\x30\x00\x10\x00\x00\x10\x26\x23\x80\x08\x08\x00\x20\x00\x31\x4c\x00\x01\x10\x36\x81\xa2\x3d\x90\x24\x23\x22\xd1\x95\x34\xc7\x33\xe2\xee\x48\xa7\x0a\x12\x0e\xaa\x9d\xdf\xe0"

func TestTarBzip2AndPadding(t *testing.T) {
	two := tarred(t, "a.csv", "x\n1\n", "./in/b.jsonl.gz", gzipped(peopleLines))
	for name, s := range map[string]etl.Source{
		"tar":      named("t.tar", tarred(t, "x/", "", "x/._p.csv", "junk", "x/p.csv", people)),
		"tgz":      named("t.TGZ", gzipped(two), source.Entry("b.jsonl.gz")),
		"tar.gz":   named("t.tar.gz", gzipped(two)+strings.Repeat("\x00", 700), source.Entry("in/b.jsonl.gz")),
		"declared": named("t.dat", gzipped(tarred(t, "p", people)), source.As("tar.gz")),
		"bz2":      named("t.csv.bz2", peopleBzip2),
		"padded":   named("t.csv.gz", gzipped(people[:9])+gzipped(people[9:])+"\x00"),
	} {
		got := read(t, s)
		require.NoError(t, got.Err, name)
		assert.Equal(t, peopleRows, got.Rows, name)
	}
	for _, c := range []struct{ name, content, want string }{
		{"t.tar", two, "entry must name one"},
		{"t.tar", two[:1024], "cut short"},
		{"t.tar", two[:1100], "cut short"},
		{"t.tar", two[:515], "cut short"},
		{"t.tar", people, "tar data is cut short"},
		{"t.tgz", gzipped(two)[:60], "gzip data is cut short"},
		{"t.csv", two, "end its name in .tar"},
		{"t.csv", peopleBzip2, "end its name in .bz2"},
		{"t.bz2", peopleBzip2[:len(peopleBzip2)-3], "bzip2 data is cut short"},
		{"t.gz", gzipped(people) + "\x00\x00" + gzipped(people), "corrupt"},
		{"t.gz", gzipped(people) + "and some more text", "corrupt"},
	} {
		assert.ErrorContains(t, read(t, named(c.name, c.content)).Err, c.want, c.name)
	}
	assert.ErrorIs(t, read(t, named("t.tar", two, source.Limit(source.Limits{Entries: 1}))).Err, source.ErrLimit)
	assert.ErrorIs(t, read(t, named("t.tar", two, source.Entry("c.csv"))).Err, source.ErrNoEntry)
}

func TestEntries(t *testing.T) {
	entries := func(name, content string) []string {
		names, err := source.Entries(t.Context(), source.FileInfo{Name: name}, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
		require.NoError(t, err)
		return names
	}
	assert.Equal(t, []string{"a", "x/b"}, entries("t.tgz", gzipped(tarred(t, "a", "1", "x/b", "2"))))
	assert.Equal(t, []string{"a", "b"}, entries("t.zip", readtest.Zip("a", "1", "b", "2")))
	assert.Empty(t, entries("t.csv.gz", gzipped(people)))
}

// firstLine is a format that streams, and stops before the end of its file.
var firstLine = source.Format{Name: "first", Stream: func(ctx context.Context, content io.Reader, _ source.Settings) (etl.Reader, error) {
	start := make([]byte, 2)
	if _, err := io.ReadFull(content, start); err != nil {
		return nil, err
	}
	return source.Rows([]string{"start"}, []string{string(start)}).Open(ctx)
}}

var upperCase = source.Wrapper{Name: "low", Open: func(_ context.Context, content io.Reader) (io.Reader, error) {
	text, err := io.ReadAll(content)
	return bytes.NewReader(bytes.ToUpper(text)), err
}}

func TestHandedInFormatsAndWrappers(t *testing.T) {
	own := with(source.Formats(firstLine), source.Wrappers(upperCase))
	long := gzipped(people + strings.Repeat("x", 3<<20))
	assert.Equal(t, []string{"2:ID"}, read(t, named("t.first.low.gz", gzipped(people), own...)).Rows)
	assert.ErrorContains(t, readtest.Read(named("t.first.gz", long[:len(long)-2], own...)).Err, "cut short", "the checksum is verified though the format stops early")

	book := workbook(t, []string{"id", "reject_column", "reject_reason", "reject_line", "reject_detail"}, []string{"1", "", "", "2"})
	for _, name := range []string{"t.first", "t.csv.low"} {
		assert.Equal(t, []string{"2:1"}, read(t, named(name, book, own...)).Rows, "a workbook of rejects loads under any name")
	}
	assert.Equal(t, []string{"2:PK"}, read(t, named("t.first", workbook(t, []string{"id"}), own...)).Rows)

	required := upperCase
	required.Required = true
	rejects := "id,reject_column,reject_reason,reject_line,reject_detail\n1,,,2,\n"
	for _, name := range []string{"t.csv", "t.csv.low"} {
		assert.ErrorContains(t, read(t, named(name, rejects, source.Wrappers(required))).Err, "not signed")
		assert.NoError(t, read(t, named(name, rejects, source.Wrappers(required), source.TrustRejects())).Err)
	}
	assert.ErrorContains(t, read(t, named("t.csv", people, source.Wrappers(required), source.TrustRejects())).Err, "not signed")
}
