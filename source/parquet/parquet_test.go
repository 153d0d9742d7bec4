package parquet_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/parquet"
	"github.com/flatfeed/flatfeed/source/sourcetest"
	"github.com/flatfeed/flatfeed/transform"
)

func stored(t testing.TB, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", name+".parquet"))
	require.NoError(t, err)
	return content
}

func from(content []byte, options ...source.Option) etl.Source {
	return source.Text(string(content), append(options, source.As("parquet"), source.Formats(parquet.Format))...)
}

// byColumn returns each column's cells, with | between them.
func byColumn(t *testing.T, content []byte) map[string]string {
	var table sink.Memory
	result, err := etl.Pipeline{Source: from(content), Mode: etl.Append, Sink: &table}.Run(t.Context())
	require.NoError(t, err)
	require.Zero(t, result.Rejected)
	columns := make(map[string]string)
	for i, name := range table.Columns() {
		var cells []string
		for _, row := range table.Rows() {
			cells = append(cells, fmt.Sprint(row[i]))
		}
		columns[name] = strings.Join(cells, "|")
	}
	return columns
}

func TestTypesOfPolars(t *testing.T) {
	assert.Equal(t, map[string]string{
		"flag":           "true||false",
		"i8":             "-128||127",
		"u32":            "4294967295||0",
		"u64":            "18446744073709551615||0",
		"f32":            "1.1||NaN",
		"f64":            "0.30000000000000004||-Infinity",
		"money":          "-0.05||123456789012345678901234567890.12",
		"day":            "2024-02-29||0001-01-01",
		"clock":          "14:30:00.000250||00:00:00",
		"local":          "2024-03-15 14:30:00.250000||1969-12-31 23:59:59.999000",
		"instant":        "2024-03-15 13:30:00.250000Z||2024-03-15 13:30:00.250000Z",
		"nanos":          "1970-01-01 00:00:00.000000001||1970-01-01 00:00:01",
		"kind":           "a||a",
		"nothing":        "||",
		"pet__type":      "cat||",
		"pet__home__zip": "01||",
		"tags":           `["a",null,"q\""]||[]`,
		"grid":           "[[1,2],[],null]|[null]|[[3]]",
		"lines":          `[{"n":1,"xs":[1.5]},null]|[]|[{"n":null,"xs":[]}]`,
	}, byColumn(t, stored(t, "polars-types")))

	whole := readtest.Read(from(stored(t, "polars-types")), "Pet")
	assert.Equal(t, []string{`1:{"type":"cat","home":{"zip":"01"}}`, "2:", `3:{"type":null,"home":null}`}, whole.Rows)
}

func TestTypesOfDuckDB(t *testing.T) {
	assert.Equal(t, map[string]string{
		"u16":     "65535",
		"u64":     "18446744073709551615",
		"d32":     "-1.500",
		"d64":     "12345678901.50",
		"d128":    "-12345678901234567890.5000",
		"whole":   "7",
		"id":      "123e4567-e89b-12d3-a456-426614174000",
		"span":    "P14M3DT4.500000S",
		"doc":     `{"a": [1]}`,
		"mood":    "sad",
		"bytes":   "abc",
		"clock":   "24:00:00",
		"seconds": "2024-03-15 14:30:00",
		"instant": "2024-03-15 13:30:00Z",
		"counts":  `{"a":1,"b":null}`,
		"days":    `{"1":["2024-01-01"]}`,
		"docs":    `[{"a":1}]`,
	}, byColumn(t, stored(t, "duckdb-types")))

	assert.Equal(t, []string{"1:1|abc", "2!INVALID_FIELD_VALUE bytes"}, readtest.Read(from(stored(t, "duckdb-binary"))).Rows)
	assert.Equal(t, []string{"1:1", "2:2"}, readtest.Read(from(stored(t, "duckdb-binary")), "id").Rows)
	empty := readtest.Read(from(stored(t, "duckdb-empty")))
	require.NoError(t, empty.Err)
	assert.Equal(t, []string{"id"}, empty.Columns)
}

func TestEveryCodec(t *testing.T) {
	var want []string
	for n := range 600 {
		var name, kind string
		if n%7 > 0 {
			name = fmt.Sprint("name ", n*n)
		}
		if n%5 > 0 {
			kind = fmt.Sprint("k", n%3)
		}
		upto := []string{"[]", "[0]", "[0,1]", "[0,1,2]"}[n%4]
		want = append(want, fmt.Sprintf("%d:%d|%s|%s|%v|%v|%s", n+1, n, name, kind, float64(n)/2, n%2 == 0, upto))
	}
	files, err := filepath.Glob("testdata/*-many-*")
	require.NoError(t, err)
	require.Len(t, files, 11)
	for _, file := range files {
		got, same := readtest.AnyHow(source.File(file, source.Formats(parquet.Format)))
		require.True(t, same, got.Err)
		require.NoError(t, got.Err, file)
		assert.Equal(t, want, got.Rows, file)
	}
}

func written[T any](t testing.TB, rows []T, options ...library.WriterOption) []byte {
	var b bytes.Buffer
	require.NoError(t, library.Write(&b, rows, options...))
	return b.Bytes()
}

// These are what Spark and Arrow write, and Polars and DuckDB do not.
func TestOtherWritersHabits(t *testing.T) {
	type row struct {
		At     deprecated.Int96 `parquet:"at"`
		Prefix string           `parquet:"prefix,delta"`
		Step   int32            `parquet:"step,delta"`
		Split  float32          `parquet:"split,split"`
		Bare   []int64          `parquet:"bare"`
	}
	rows := []row{
		{deprecated.Int96{1000, 0, 2440589}, "flat", math.MaxInt32, 0.5, []int64{1, 2}},
		{deprecated.Int96{0, 0, 2440587}, "flatfeed", math.MinInt32, 1e-10, nil},
	}
	for _, version := range []int{1, 2} {
		assert.Equal(t, map[string]string{
			"at":     "1970-01-02 00:00:00.000001Z|1969-12-31 00:00:00Z",
			"prefix": "flat|flatfeed",
			"step":   "2147483647|-2147483648",
			"split":  "0.5|1e-10",
			"bare":   "[1,2]|[]",
		}, byColumn(t, written(t, rows, library.DataPageVersion(version))))
	}
}

func TestKeepsTheContract(t *testing.T) {
	type row struct {
		ID   string `parquet:"id"`
		Name string `parquet:"name,plain"`
		Note string `parquet:"note,dict,optional"`
	}
	sourcetest.Run(t, func(t *testing.T, _ []string, cells [][]string) etl.Source {
		var rows []row
		for _, c := range cells {
			rows = append(rows, row{c[0], c[1], c[2]})
		}
		return from(written(t, rows, library.PageBufferSize(4<<10), library.MaxRowsPerRowGroup(3000)))
	})
}

func TestRejectsAreJSONLinesAndKeepTheirNumbers(t *testing.T) {
	type row struct {
		ID    string  `parquet:"id"`
		Price float64 `parquet:"price"`
	}
	folder := t.TempDir()
	var table sink.Memory
	p := etl.Pipeline{
		Source:  from(written(t, []row{{"1", 1.234}, {"BAD", 5.678}})),
		Columns: []etl.Column{{Name: "id", Type: etl.Integer}, {Name: "price", Type: etl.Decimal, Transform: transform.Number(",", ".")}},
		Mode:    etl.Append,
		Sink:    &table,
		Rejects: reject.Dir(folder),
	}
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, result.RejectFiles, 1)
	rejects, err := os.ReadFile(filepath.Join(folder, result.RejectFiles[0]))
	require.NoError(t, err)
	assert.Contains(t, string(rejects), `"reject_line":2`)

	p.Source = from(bytes.Replace(rejects, []byte("BAD"), []byte("2"), 1))
	_, err = p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "[[1 1.234] [2 5.678]]", fmt.Sprint(table.Rows()))
}

// claiming returns a file of one column whose only page has a header, and no body to match it.
func claiming(t testing.TB, header format.PageHeader) []byte {
	marshal := func(structure any) []byte {
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
		require.NoError(t, err)
		return encoded
	}
	rows := int64(header.DataPageHeader.V.NumValues)
	column := format.ColumnMetaData{Type: format.Int32, Codec: format.Zstd, NumValues: rows, DataPageOffset: 4}
	footer := marshal(&format.FileMetaData{
		Schema:    []format.SchemaElement{{Name: "root", NumChildren: thrift.New[int32](1)}, {Name: "id", Type: thrift.New(format.Int32)}},
		NumRows:   rows,
		RowGroups: []format.RowGroup{{NumRows: rows, Columns: []format.ColumnChunk{{MetaData: column}}}},
	})
	return withFooter(marshal(&header), footer)
}

func withFooter(pages, footer []byte) []byte {
	content := fmt.Appendf(nil, "PAR1%s%s", pages, footer)
	return append(binary.LittleEndian.AppendUint32(content, uint32(len(footer))), "PAR1"...)
}

func TestHugeClaimsAreRefused(t *testing.T) {
	page := func(size, values int32) []byte {
		return claiming(t, format.PageHeader{UncompressedPageSize: size, CompressedPageSize: 1, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: values})})
	}
	many := stored(t, "polars-many-zstd")
	for _, c := range []struct {
		content []byte
		limits  source.Limits
		want    string
	}{
		{page(math.MaxInt32, 1), source.Limits{}, "max_line"},
		{page(4, math.MaxInt32), source.Limits{}, "max_line"},
		{page(100<<20, 1), source.Limits{}, "max_expansion"},
		{many, source.Limits{Size: int64(len(many)) + 1}, "max_size"},
		{many, source.Limits{Columns: 5}, "max_columns"},
		{many, source.Limits{Depth: 2}, "max_depth"},
		{written(t, []struct{ V string }{{strings.Repeat("x", 2000)}}), source.Limits{Line: 1024}, "line 1 is past"},
	} {
		err := readtest.Read(from(c.content, source.Limit(c.limits))).Err
		require.ErrorIs(t, err, source.ErrLimit, c.want)
		assert.ErrorContains(t, err, c.want)
	}
	const schemaOfBillions, nestedForEver = "\x29\xfc\xff\xff\xff\xff\x07", "\xfc"
	for _, footer := range []string{schemaOfBillions, strings.Repeat(nestedForEver, 1<<20)} {
		assert.ErrorContains(t, readtest.Read(from(withFooter(nil, []byte(footer)))).Err, "its footer cannot be read")
	}
}

func TestDamagedFilesLoadNothing(t *testing.T) {
	content := written(t, []struct{ Name string }{{"Ada"}, {"Ben"}})
	for want, damaged := range map[string][]byte{
		"cut short":          content[:len(content)-1],
		"lacks its footer":   content[:5],
		"not Parquet at all": []byte("id\n1\n"),
		"encrypted":          []byte("PARE...."),
		"checksum":           bytes.Replace(content, []byte("AdaBen"), []byte("AdaBea"), 1),
	} {
		assert.ErrorContains(t, readtest.Read(from(damaged)).Err, want)
	}
	assert.ErrorContains(t, readtest.Read(from(content, source.StopAt("x"))).Err, "stop_at does not apply")
	assert.ErrorContains(t, readtest.Read(source.Reader("t.parquet", bytes.NewReader(content))).Err, "parquet.Format")
}

func FuzzFile(f *testing.F) {
	for _, name := range []string{"polars-types", "duckdb-types", "staff"} {
		f.Add(stored(f, name))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		err := readtest.Read(from(content, source.Limit(source.Limits{Size: 1 << 20, Line: 64 << 10}))).Err
		require.NotContains(t, fmt.Sprint(err), "panic")
	})
}

// Pages that have no checksum may give other values when a byte is changed, but never a crash.
func TestChangedBytesNeverCrash(t *testing.T) {
	type row struct {
		Text  string           `parquet:"text,delta"`
		Kind  string           `parquet:"kind,dict"`
		Lists [][]int32        `parquet:"lists,list"`
		Pairs map[string]int64 `parquet:"pairs"`
	}
	own := written(t, []row{{"flat", "a", [][]int32{{1, 2}, {}}, map[string]int64{"k": 1}}, {}})
	for _, content := range [][]byte{own, stored(t, "duckdb-types")} {
		for i := 0; i < len(content); i += 3 {
			changed := bytes.Clone(content)
			changed[i] ^= 1 << (i % 8)
			err := readtest.Read(from(changed, source.Limit(source.Limits{Size: 1 << 20}))).Err
			require.NotContains(t, fmt.Sprint(err), "panic", "byte %d", i)
		}
	}
}
