package source_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// show loads a source into a new table, and prints that.
func show(from etl.Source) {
	var table sink.Memory
	if _, err := (etl.Pipeline{Source: from, Mode: etl.Append, Sink: &table}).Run(context.Background()); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(table.Columns(), table.Rows())
}

func ExampleText() {
	show(source.Text("Staff in March\n\nID;First name\n1;Ada\n2;Ben\n"))
	// Output: [id first_name] [[1 Ada] [2 Ben]]
}

func ExampleReader() {
	export := strings.NewReader("id~name\n1~'Zo\xeb'\nTOTAL 1\n")
	from := source.Reader("staff.txt", export,
		source.Encoding("windows-1252"),
		source.CSV(source.Dialect{Separator: "~", Quote: '\''}),
		source.Trailer(`TOTAL (?P<count>\d+)`),
	)
	show(from)
	// Output: [id name] [[1 Zoë]]
}

func ExampleFixed() {
	const export = "HEAD 2024-03\n0001Ada       \n0002Ben\n"
	from := source.Text(export, source.OnlyLines(`^\d`), source.Fixed(source.Layout{
		Fields: []source.Field{{Name: "id", From: 1, To: 4}, {Name: "name", From: 5, To: 14}},
	}))
	show(from)
	// Output: [id name] [[0001 Ada] [0002 Ben]]
}

func ExampleJSONPath() {
	const page = `{"data": {"items": [{"id": 9100000000000000003, "pet": {"type": "cat"}, "tags": [1, 2]}]}}`
	from := source.Text(page, source.As("json"), source.JSONPath("data.items"))
	show(from)
	// Output: [id pet__type tags] [[9100000000000000003 cat [1,2]]]
}

func ExampleLimit() {
	show(source.Text(strings.Repeat("a,b\n", 1000), source.Limit(source.Limits{Size: 1 << 10})))
	// Output: the file is past the limit of 1 KiB (max_size)
}

func ExampleSeq() {
	squares := source.Seq([]string{"n", "square"}, func(yield func([]string, error) bool) {
		for n := 1; n <= 3; n++ {
			if !yield([]string{fmt.Sprint(n), fmt.Sprint(n * n)}, nil) {
				return
			}
		}
	})
	show(squares)
	// Output: [n square] [[1 1] [2 4] [3 9]]
}

// fixedWidth is a source of lines with an id in their first four bytes, and a name in the rest.
type fixedWidth string

func (f fixedWidth) Open(context.Context) (etl.Reader, error) { return &lines{string(f), 1}, nil }

// lines are the rest of the input for a reader, and a run of it for a chunk.
type lines struct {
	text  string
	first int64
}

func (l *lines) Header(etl.Want) (etl.Header, error) {
	return etl.Header{Names: []string{"id", "name"}}, nil
}

func (l *lines) Next(size int) (etl.Chunk, error) {
	if l.text == "" {
		return nil, io.EOF
	}
	_, rest, _ := strings.Cut(l.text[min(size, len(l.text)):], "\n")
	chunk := &lines{l.text[:len(l.text)-len(rest)], l.first}
	l.text, l.first = rest, l.first+int64(strings.Count(chunk.text, "\n"))
	return chunk, nil
}

func (l *lines) Split(rows *etl.Rows) error {
	for i, text := range strings.Split(strings.TrimSuffix(l.text, "\n"), "\n") {
		if line := l.first + int64(i); len(text) < 4 {
			rows.Malformed(line, text, "the line is shorter than an id")
		} else {
			copy(rows.Add(line), []string{text[:4], text[4:]})
		}
	}
	return nil
}

func (l *lines) Close() error { return nil }

// A source of one's own cuts its input in Next, and leaves the rest to Split, which runs in parallel.
func Example_fixedWidth() {
	show(fixedWidth("0001Ada\n02\n0003Cy\n"))
	// Output: [id name] [[0001 Ada] [0003 Cy]]
}
