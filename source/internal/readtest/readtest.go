// Package readtest loads a source for a test, and returns all that came of it in a form that is easy to compare.
package readtest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
)

// A Reading is what a load gave.
type Reading struct {
	etl.Result
	Err     error
	Header  etl.Header
	Columns []string
	// Rows has "line:cell|cell" for a row, with ~ for an absent cell, and "line!CODE column" for a reject.
	Rows    []string
	Rejects []reject.Reject
}

// Read loads a source into text columns, or with none into a table made from its header.
func Read(source etl.Source, columns ...string) Reading {
	return Run(context.Background(), etl.Pipeline{Source: source, Columns: Columns(columns...)})
}

// Columns declares text columns. A name that ends in * is the key.
func Columns(names ...string) (columns []etl.Column) {
	for _, name := range names {
		name, key := strings.CutSuffix(name, "*")
		columns = append(columns, etl.Column{Name: name, Key: key})
	}
	return columns
}

// Run appends to a sink of its own, and never fails for the number of rejects.
func Run(ctx context.Context, p etl.Pipeline) (r Reading) {
	type numbered struct {
		line int64
		text string
	}
	var rows []numbered
	var rejects reject.Collector
	p.Mode = etl.Append
	p.Rejects = &rejects
	p.CatchUp = true
	p.BeforeBegin = func(_ context.Context, load etl.Load) error {
		r.Header = load.Header
		for _, column := range load.Columns {
			r.Columns = append(r.Columns, column.Name)
		}
		return nil
	}
	p.Sink = sink.Func(func(_ context.Context, b *etl.Batch) error {
		for i := range b.Len() {
			cells := make([]string, len(b.Row(i)))
			for n, v := range b.Row(i) {
				cells[n] = string(v)
				if v == etl.Keep {
					cells[n] = "~"
				}
			}
			b.Decide(i, etl.Absent)
			rows = append(rows, numbered{b.Line(i), ":" + strings.Join(cells, "|")})
		}
		return nil
	})
	r.Result, r.Err = p.Run(ctx)
	if r.Err != nil {
		return r
	}
	r.Rejects = rejects.Rejects()
	for _, rejected := range r.Rejects {
		rows = append(rows, numbered{rejected.Line, strings.TrimSpace(fmt.Sprintf("!%s %s", rejected.Code, rejected.Column))})
	}
	slices.SortStableFunc(rows, func(a, b numbered) int { return cmp.Compare(a.line, b.line) })
	for _, row := range rows {
		r.Rows = append(r.Rows, fmt.Sprint(row.line, row.text))
	}
	return r
}

// AnyHow is [Read] with chunks of many sizes and several numbers of workers.
// If they do not all give the same, Err says how they differ, and same is false.
func AnyHow(source etl.Source, columns ...string) (first Reading, same bool) {
	first = Read(source, columns...)
	for i, size := range [...]int{1, 7, 60, 300, 5000} {
		other := Run(context.Background(), etl.Pipeline{Source: source, Columns: Columns(columns...), ChunkSize: size, Workers: 1 + i%3})
		if first.summary() != other.summary() {
			return Reading{Err: fmt.Errorf("in one chunk: %s\nin chunks of %d: %s", first.summary(), size, other.summary())}, false
		}
	}
	return first, true
}

func (r Reading) summary() string {
	if r.Err != nil {
		return r.Err.Error()
	}
	return fmt.Sprintf("%q %q, missing %q, ignored %q, rejects %#v", r.Columns, r.Rows, r.MissingColumns, r.IgnoredColumns, r.Rejects)
}

// Zip returns an archive of names, each followed by its content.
func Zip(entries ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for entry := range slices.Chunk(entries, 2) {
		header := &zip.FileHeader{Name: entry[0]}
		if len(entry[1]) > 4<<10 { // a compressor takes longer to set up than most tests do to run
			header.Method = zip.Deflate
		}
		file, err := w.CreateHeader(header)
		if err == nil {
			_, err = file.Write([]byte(entry[1]))
		}
		if err != nil {
			panic(err)
		}
	}
	if err := w.Close(); err != nil {
		panic(err)
	}
	return b.String()
}
