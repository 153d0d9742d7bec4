package source_test

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/xlsx"
)

func phase(t testing.TB, err error) etl.Phase {
	t.Helper()
	failed, ok := errors.AsType[*etl.Error](err)
	require.True(t, ok, "no phase in %v", err)
	return failed.Phase
}

const peopleLines = "\n" + `{"id":1,"name":"Zoë"}` + "\n" + `{"id":2,"name":"Ben"}` + "\n"

func TestFormatAndCompression(t *testing.T) {
	book := workbook(t, []string{"id", "name"}, []string{"1", "Zoë"}, []string{"2", "Ben"})
	for _, c := range []struct {
		name, content string
		options       []source.Option
	}{
		{"", people, nil},
		{"t.2024.dat", people, nil},
		{"t.xls", people, nil},
		{"in.json/t", people, nil},
		{"T.CSV.GZ", gzipped(people[:11]) + gzipped("") + gzipped(people[11:]), nil},
		{"t.zst", zstded(people[:11]) + zstded(people[11:]), nil},
		{"t.NDJSON.gz", gzipped(peopleLines), nil},
		{"t.json", peopleLines, nil},
		{"t.json", people, with(source.As("CSV"))},
		{"t.gz", gzipped(peopleLines), with(source.As("jsonl"))},
		{"t.dat", gzipped(people), with(source.As("csv.gz"))},
		{"t.XLSX", book, nil},
		{"t.xlsx.gz", gzipped(book), nil},
		{"t.zip", book, with(source.As("xlsx"))},
		{"t.zip", readtest.Zip("t.xlsx", book), nil},
		{"t.zip", readtest.Zip("x/", "", "x/p.csv", people, "__MACOSX/x/._p.csv", "junk", "x/.DS_Store", "junk"), nil},
		{"t.jsonl.zip", readtest.Zip("data", peopleLines), nil},
		{"t.zip", readtest.Zip("p.jsonl.gz", gzipped(peopleLines)), nil},
		{"t.zip", readtest.Zip("x/b.csv", "x\n", "b.csv", people), with(source.Entry("b.csv"))},
		{"t.zip", readtest.Zip("ab.csv", "x\n", `x\b.csv`, people), with(source.Entry("b.csv"))},
		{"t.zip", readtest.Zip("a", "x\n", "caf\x82.csv", people), with(source.Entry("cafe\u0301.csv"))},
	} {
		for _, columns := range [][]string{nil, {"id", "name"}} {
			got := read(t, named(c.name, c.content, c.options...), columns...)
			require.NoError(t, got.Err, c.name)
			assert.Equal(t, peopleRows, got.Rows, c.name)
			assert.Equal(t, c.name, got.Header.File)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	const ole = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
	book, two := workbook(t, []string{"id"}, []string{"1"}), readtest.Zip("a/p.csv", people, "b/p.csv", people)
	raw := func(header zip.FileHeader) string {
		var b strings.Builder
		w := zip.NewWriter(&b)
		_, err := w.CreateRaw(&header)
		require.NoError(t, errors.Join(err, w.Close()))
		return b.String()
	}
	for _, c := range []struct {
		name, content, want string
		options             []source.Option
	}{
		{"t.csv", "", "empty", nil},
		{"t.jsonl", "", "empty", nil},
		{"t.xlsx", "", "empty", nil},
		{"t.gz", gzipped(""), "empty", nil},
		{"t.zip", readtest.Zip(), "empty", nil},
		{"t.xls", ole + strings.Repeat("\x00", 600), "save it as xlsx", nil},
		{"t.xlsx", ole + strings.Repeat("\x00", 22) + "\x09" + strings.Repeat("\x00", 481) + "E\x00n\x00c\x00r\x00y\x00p\x00t\x00", "encrypted", nil},
		{"t.csv", book, "set format to xlsx", nil},
		{"t.zip", book, "set format to xlsx", nil},
		{"t.csv", two, "end its name in .zip", nil},
		{"t.xlsx", two, "end its name in .zip", nil},
		{"t.csv", gzipped(people), "end its name in .gz", nil},
		{"t.gz", zstded(people), "end its name in .zst", nil},
		{"t.gz", people, "not compressed", nil},
		{"t.zip", people, "not a zip", nil},
		{"t.xlsx", people, "not a workbook", nil},
		{"t.csv", "%PDF-1.7\n1,2\n", "PDF", nil},
		{"t.xls", "<html><table>", "HTML", nil},
		{"t.txt", peopleLines, "the file is JSON", nil},
		{"t.zip", two, `entry must name one: "a/p.csv", "b/p.csv"`, nil},
		{"t.zip", two, `no entry "c.csv"`, with(source.Entry("c.csv"))},
		{"t.zip", two, "fits both", with(source.Entry("p.csv"))},
		{"t.zip", raw(zip.FileHeader{Name: "p.csv", Flags: 1}), "encrypted", nil},
		{"t.zip", raw(zip.FileHeader{Name: "p.csv", Method: 9}), "Deflate", nil},
		{"t.jsonl", peopleLines, "trailer", with(source.Trailer("END"))},
		{"t.xlsx", book, "trailer", with(source.Trailer("END"))},
		{"t.gz", gzipped("id\n1\nEND 2\n"), "the trailer counts 2", with(source.Trailer(`END (?P<count>\d+)`))},
	} {
		err := read(t, named(c.name, c.content, c.options...)).Err
		require.ErrorContains(t, err, c.want, c.name)
		assert.True(t, strings.HasPrefix(err.Error(), c.name+": "), err)
		assert.Equal(t, 1, strings.Count(err.Error(), c.name+": "), err)
		assert.Equal(t, etl.Validation, phase(t, err), err)
	}

	assert.ErrorContains(t, readtest.Read(source.Reader("t.xlsx", strings.NewReader(book))).Err, "xlsx.Format")
	_, err := named("t.zip", two, source.Entry("c.csv")).Open(t.Context())
	assert.ErrorIs(t, err, source.ErrNoEntry)
}

func samples(t testing.TB) map[string]string {
	text, lines, array := "id,name\n", "", "[{}"
	for i := range 300 {
		object := fmt.Sprintf(`{"id":%d,"name":"n%d"}`, i, i*i)
		text, lines, array = text+fmt.Sprintf("%d,n%d\n", i, i*i), lines+object+"\n", array+","+object
	}
	return map[string]string{
		"t.csv": text, "t.jsonl": lines, "t.json": array + "]\n", "t.gz": gzipped(text), "t.zst": zstded(text), "t.zip": readtest.Zip("t.jsonl", lines),
		"t.xlsx": workbook(t, []string{"id", "name"}, []string{"1", "Zoë"}),
	}
}

func TestDamagedArchivesLoadNothing(t *testing.T) {
	for name, content := range samples(t) {
		if strings.Contains(".csv .json .jsonl", filepath.Ext(name)) {
			continue
		}
		whole := readtest.Read(named(name, content))
		require.NoError(t, whole.Err)
		for n := len(content) - 1; n >= 4; n -= 1 + (len(content)-n)/10 {
			err := readtest.Read(named(name, content[:n])).Err
			require.ErrorContains(t, err, "cut short", "%s cut to %d", name, n)
			assert.Equal(t, etl.Validation, phase(t, err))

			flipped := []byte(content)
			flipped[n] ^= 0x10
			if got := readtest.Read(named(name, string(flipped))); got.Err == nil { // some bytes, such as a time, do not matter
				require.Equal(t, whole.Rows, got.Rows, "%s changed at %d", name, n)
			}
		}
	}
}

type failingAt struct {
	*strings.Reader
	err error
}

func (f failingAt) ReadAt([]byte, int64) (int, error) { return 0, f.err }

func TestErrorsOfTheContentAreOfRetrieval(t *testing.T) {
	own := &etl.Error{Phase: etl.Write, Err: errors.New("has a phase")}
	for name, content := range samples(t) {
		for cause, want := range map[error]etl.Phase{io.ErrUnexpectedEOF: etl.Retrieve, fmt.Errorf("reset: %w", io.EOF): etl.Retrieve, own: etl.Write} {
			// At the full length, this holds that the content is read to its end.
			for _, n := range []int{0, 3, len(content) / 2, len(content)} {
				for _, columns := range [][]string{nil, {"id"}} {
					input := io.MultiReader(strings.NewReader(content[:n]), iotest.ErrReader(cause))
					err := readtest.Read(source.Reader(name, input, source.Formats(xlsx.Format)), columns...).Err
					require.ErrorIs(t, err, cause, "%s after %d", name, n)
					assert.Equal(t, want, phase(t, err), "%s after %d", name, n)
				}
			}
		}
	}
	for _, name := range []string{"t.zip", "t.xlsx", "t.json"} {
		content := failingAt{strings.NewReader(samples(t)[name]), io.ErrClosedPipe}
		assert.Equal(t, etl.Retrieve, phase(t, readtest.Read(source.Reader(name, content, source.Formats(xlsx.Format))).Err), name)
	}
}

func TestFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.zip")
	err := readtest.Read(source.File(path)).Err
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, etl.Retrieve, phase(t, err))

	require.NoError(t, os.WriteFile(path, []byte(readtest.Zip("p.csv", people)), 0o600))
	got := read(t, source.File(path))
	assert.Equal(t, peopleRows, got.Rows)
	assert.Equal(t, "t.zip", got.Header.File)
	assert.False(t, got.Header.ModTime.IsZero())
}

func TestReaderStartsWhereTheStreamStands(t *testing.T) {
	content := strings.NewReader("junk" + peopleLines)
	_, _ = content.Seek(4, io.SeekStart)
	assert.Equal(t, peopleRows, readtest.Read(source.Reader("t.jsonl", content)).Rows)
}

func TestOnlyAStreamNeedsATemporaryFile(t *testing.T) {
	big := strings.Repeat(" ", 1<<20) + peopleLines
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	assert.Equal(t, peopleRows, readtest.Read(source.Reader("t.jsonl", strings.NewReader(big))).Rows)
	assert.Equal(t, peopleRows, readtest.Read(source.Reader("t.jsonl", streamOnly{strings.NewReader(big)}), "id", "name").Rows)
	err := readtest.Read(source.Reader("t.jsonl", streamOnly{strings.NewReader(big)})).Err
	assert.ErrorContains(t, err, "temporary file")
	assert.Equal(t, etl.Retrieve, phase(t, err), "it is no fault of the file")
}

func TestProgressIsInBytesOfTheFile(t *testing.T) {
	for name, content := range samples(t) {
		var last etl.Progress
		got := readtest.Run(t.Context(), etl.Pipeline{Source: named(name, content), ChunkSize: 500, Progress: func(p etl.Progress) {
			assert.GreaterOrEqual(t, p.Bytes, last.Bytes, name)
			last = p
		}})
		require.NoError(t, got.Err)
		assert.EqualValues(t, len(content), last.TotalBytes, name)
		assert.InEpsilon(t, len(content), last.Bytes, 0.2, name)
	}
}

func TestCancellingUnblocksARead(t *testing.T) {
	for name, pipe := range map[string]func() (io.Reader, io.WriteCloser){
		"pipe":       func() (io.Reader, io.WriteCloser) { return io.Pipe() },
		"connection": func() (io.Reader, io.WriteCloser) { return net.Pipe() },
	} {
		for _, sent := range []int{0, 50_000} {
			synctest.Test(t, func(t *testing.T) {
				r, w := pipe()
				defer w.Close()
				ctx, cancel := context.WithCancel(t.Context())
				go func() {
					_, _ = io.WriteString(w, strings.Repeat("a,b\n", sent))
					synctest.Wait()
					cancel()
				}()
				assert.ErrorIs(t, readtest.Run(ctx, etl.Pipeline{Source: source.Reader("", r)}).Err, context.Canceled, name)
			})
		}
	}
}

func TestLimits(t *testing.T) {
	wide := make([]string, 6)
	for i := range wide {
		wide[i] = fmt.Sprint("c", i)
	}
	many := make([]string, 0, 2*30_000)
	for i := range 30_000 {
		many = append(many, fmt.Sprint(i), "")
	}
	text, long := people+strings.Repeat("3,Cy\n", 1000), strings.Repeat("x", 2000)
	bomb := "id\n" + strings.Repeat(strings.Repeat(" ", 1<<20)+"1\n", 48)
	for _, c := range []struct {
		name, content, want string
		limits              source.Limits
	}{
		{"t.csv", text, "1000 bytes (max_size)", source.Limits{Size: 1000}},
		{"t.gz", gzipped(text), "1 KiB (max_size)", source.Limits{Size: 1024}},
		{"t.zst", zstded(text), "max_size", source.Limits{Size: 1024}},
		{"t.zip", readtest.Zip("t", text), "max_size", source.Limits{Size: 1024}},
		{"t.xlsx", workbook(t, wide), "max_size", source.Limits{Size: 1024}},
		{"t.gz", gzipped(bomb), "500-fold", source.Limits{}},
		{"t.zst", zstded(bomb), "500-fold", source.Limits{}},
		{"t.zip", readtest.Zip("t", bomb), "500-fold", source.Limits{}},
		{"t.zst", "\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x", "window", source.Limits{}},
		{"t.zip", readtest.Zip("a", "", "b", "", "c", ""), "2 entries", source.Limits{Entries: 2}},
		{"t.zip", readtest.Zip(many...), "2 entries", source.Limits{Entries: 2}},
		{"t.gz.gz.gz.gz", gzipped(gzipped(gzipped(gzipped(people)))), "inside each other", source.Limits{}},
		{"t.jsonl", "{}\n\n" + `{"id":"` + long + `"}` + "\n", "line 3 is past the limit of 1 KiB", source.Limits{Line: 1024}},
		{"t.json", "[{},\n" + `{"id":"` + long + `"}]`, "line 2 is past the limit of 1 KiB", source.Limits{Line: 1024}},
		{"t.xlsx", workbook(t, []string{"id"}, []string{long}), "line 2 is past the limit of 1 KiB", source.Limits{Line: 1024}},
		{"t.xlsx", workbook(t, wide), "5 columns", source.Limits{Columns: 5}},
		{"t.jsonl", `{"id":1,"b":2,"c":3}`, "2 columns", source.Limits{Columns: 2}},
		{"t.jsonl", `{"id":1}` + strings.Repeat("\n{}", 200) + "\n{\"b\":1}\n{\"c\":1}\n{\"d\":1}", "2 columns", source.Limits{Columns: 2}},
		{"t.jsonl", `{"id":[[[1]]]}`, "3 levels", source.Limits{Depth: 3}},
		{"t.json", `[{"id":1,"a":{"b":{"c":{}}}}]`, "3 levels", source.Limits{Depth: 3}},
	} {
		s := named(c.name, c.content, source.Limit(c.limits))
		for _, columns := range [][]string{{"id"}, nil} {
			err := readtest.Read(s, columns...).Err
			require.ErrorIs(t, err, source.ErrLimit, "%s: %s", c.name, c.want)
			assert.ErrorContains(t, err, c.want)
		}
	}
	exact := source.Limit(source.Limits{Size: int64(len(people))})
	for name, content := range map[string]string{"t.csv": people, "t.gz": gzipped(people), "t.zip": readtest.Zip("t", people)} {
		assert.Equal(t, peopleRows, read(t, named(name, content, exact)).Rows, name)
	}
}

func TestCheck(t *testing.T) {
	require.NoError(t, source.Check(source.As("xlsx.gz"), source.Formats(xlsx.Format), source.Encoding("Latin-1")))
	for want, option := range map[string]source.Option{
		`format "parquet"`: source.As("parquet"), `format "xml.gz"`: source.As("xml.gz"), "xlsx.Format": source.As("xlsx"),
		`encoding "ansi"`: source.Encoding("ansi"), `encoding "iso-2022-kr"`: source.Encoding("iso-2022-kr"), "needs a Name": source.Formats(source.Format{}),
		"negative": source.SkipRows(-1), "trailer": source.Trailer("("), "quote": source.CSV(source.Dialect{Quote: ','}),
	} {
		assert.ErrorContains(t, source.Check(option), want)
		assert.ErrorIs(t, readtest.Read(source.Text(people, option)).Err, etl.ErrInvalid)
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("in the content") }

// A large archive is inflated on a goroutine of its own, which must hand on everything and outlive nothing.
func TestLargeArchives(t *testing.T) {
	const rows = 30_000
	text := asText(benchRows(rows))
	packed := gzipped(text)
	start := func() io.Reader { return strings.NewReader(packed[:len(packed)*3/4]) }
	synctest.Test(t, func(t *testing.T) {
		want := readtest.Read(source.Text(text)).Rows
		require.Len(t, want, rows)
		for name, content := range map[string]string{"t.gz": packed, "t.zip": readtest.Zip("t.csv.gz", packed)} {
			assert.True(t, slices.Equal(want, readtest.Read(named(name, content)).Rows), name)
		}
		assert.ErrorContains(t, readtest.Read(source.Reader("t.gz", start())).Err, "cut short")
		assert.ErrorContains(t, readtest.Read(source.Reader("t.gz", io.MultiReader(start(), panicking{}))).Err, "panic: in the content")

		stalled, w := io.Pipe()
		go func() { _, _ = io.Copy(w, start()) }()
		full := errors.New("the disk is full")
		_, err := etl.Pipeline{Source: source.Reader("t.gz", stalled), Mode: etl.Append, Sink: sink.Func(func(_ context.Context, b *etl.Batch) error {
			if synctest.Wait(); b.Line(0) > rows/3 {
				return full
			}
			return nil
		})}.Run(t.Context())
		assert.ErrorIs(t, err, full)
		assert.NoError(t, stalled.Close())
	})
}
