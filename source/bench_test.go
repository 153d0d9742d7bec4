package source_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/xlsx"
)

var benchHeader = strings.Fields("id email first_name last_name born country address balance")

func benchRows(n int) [][]string {
	r := rand.New(rand.NewPCG(1, 1))
	syllables := strings.Fields("an bel cor da el fin gar han is jo ka lem mar no ol per zé")
	word := func() string {
		return syllables[r.IntN(len(syllables))] + syllables[r.IntN(len(syllables))] + syllables[r.IntN(len(syllables))]
	}
	rows := [][]string{benchHeader}
	for i := range n {
		rows = append(rows, []string{
			fmt.Sprint(1_000_000 + i), word() + "." + word() + "@example.com", word(), word(), fmt.Sprintf("19%02d-01-%02d", r.IntN(100), 1+r.IntN(28)),
			"BE", fmt.Sprint(r.IntN(400), " ", word(), " Street"), fmt.Sprintf("%d.%02d", r.IntN(9999), r.IntN(100)),
		})
	}
	return rows
}

func asText(rows [][]string) string {
	var b strings.Builder
	for _, row := range rows {
		b.WriteString(strings.Join(row, ",") + "\n")
	}
	return b.String()
}

func asObjects(rows [][]string, between string) string {
	objects := make([]string, len(rows)-1)
	for i, row := range rows[1:] {
		object := make(map[string]string)
		for field, name := range rows[0] {
			object[name] = row[field]
		}
		text, _ := json.Marshal(object)
		objects[i] = string(text)
	}
	return strings.Join(objects, between)
}

// BenchmarkFormats reads the same rows in each format. Rates are in bytes of the rows as plain CSV, so that they compare.
func BenchmarkFormats(b *testing.B) {
	for _, n := range []int{10, 100_000} {
		rows := benchRows(n)
		text := asText(rows)
		for _, c := range []struct {
			name, encoding string
			content        func() string
			columns        []string
		}{
			{"plain.csv", "", func() string { return text }, benchHeader},
			{"1252.csv", "windows-1252", func() string { return encoded(b, charmap.Windows1252, text) }, benchHeader},
			{"utf16.csv", "", func() string { return encoded(b, utf16LE, "\ufeff"+text) }, benchHeader},
			{"csv.gz", "", func() string { return gzipped(text) }, benchHeader},
			{"csv.zst", "", func() string { return zstded(text) }, benchHeader},
			{"csv.zip", "", func() string { return readtest.Zip("t.csv", text) }, benchHeader},
			{"known.jsonl", "", func() string { return asObjects(rows, "\n") }, benchHeader},
			{"new.jsonl", "", func() string { return asObjects(rows, "\n") }, nil},
			{"known.json", "", func() string { return "[" + asObjects(rows, ",") + "]" }, benchHeader},
			{"sheet.xlsx", "", func() string { return workbook(b, rows...) }, benchHeader},
		} {
			b.Run(fmt.Sprint(n, "/", c.name), func(b *testing.B) {
				content := c.content()
				p := etl.Pipeline{Columns: readtest.Columns(c.columns...), Mode: etl.Append, Sink: sink.Func(func(context.Context, *etl.Batch) error { return nil })}
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					p.Source = source.Reader(c.name, strings.NewReader(content), source.Encoding(c.encoding), source.Formats(xlsx.Format))
					result, err := p.Run(b.Context())
					require.NoError(b, err)
					require.EqualValues(b, n, result.Created)
				}
			})
		}
	}
}
