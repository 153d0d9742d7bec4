package sink

import (
	"bytes"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/encode"
)

// A textFormat writes every column of a table, those that the input lacks too.
type textFormat interface {
	etl.Encoder
	// header is what the file starts with.
	header() []byte
	// quote is the character between two of which a line break ends no row, or 0.
	quote() byte
	// finish completes, in place, any number of rows that AppendRow has made.
	finish(rows []byte)
}

type csvFormat struct {
	names []string
	style encode.CSVStyle
	// runs cover the table's columns. There is one, unless the input lacks some.
	runs []csvRun
}

// A csvRun is so many of a row's values, and then so many columns that it lacks.
type csvRun struct{ values, lacking int }

func newCSV(load *etl.Load) textFormat {
	f := &csvFormat{style: encode.CSVStyle{Separator: ",", Blank: string(etl.Keep)}, runs: []csvRun{{}}}
	for i, place := range places(load) {
		f.names = append(f.names, load.Table.Columns[i].Name)
		run := &f.runs[len(f.runs)-1]
		switch {
		case place < 0:
			run.lacking++
		case run.lacking == 0:
			run.values++
		default:
			f.runs = append(f.runs, csvRun{values: 1})
		}
	}
	return f
}

func (f *csvFormat) quote() byte { return '"' }

// finish turns each [etl.EmptyText], which is two NULs, into two quotes. No text has a NUL,
// and one search through a batch is far cheaper than a look at each cell.
func (f *csvFormat) finish(rows []byte) {
	for i := bytes.IndexByte(rows, 0); i >= 0; i = bytes.IndexByte(rows, 0) {
		rows[i] = '"'
		rows = rows[i+1:]
	}
}

func (f *csvFormat) header() []byte { return []byte(encode.JoinCSV(f.names) + "\n") }

func (f *csvFormat) AppendRow(b []byte, row []etl.Value) []byte {
	start := len(b)
	for _, run := range f.runs {
		b = encode.AppendCSV(b, &f.style, row[:run.values])
		row = row[run.values:]
		for range run.lacking {
			b = append(b, ',')
		}
	}
	if len(b) == start+1 { // readers would skip an empty line
		return append(b[:start], "\"\"\n"...)
	}
	b[len(b)-1] = '\n'
	return b
}

type jsonFormat []jsonMember

type jsonMember struct {
	key   []byte // with what stands before and after it
	place int
	bare  bool // the plain form is JSON as it is
}

func newJSONL(load *etl.Load) textFormat {
	var f jsonFormat
	before := byte('{')
	for i, place := range places(load) {
		column := &load.Table.Columns[i]
		bare := column.Type == etl.Integer || column.Type == etl.Decimal || column.Type == etl.Float || column.Type == etl.Boolean
		key := encode.AppendJSONString([]byte{before}, column.Name)
		f = append(f, jsonMember{append(key, ':'), place, bare})
		before = ','
	}
	return f
}

func (jsonFormat) quote() byte    { return 0 }
func (jsonFormat) header() []byte { return nil }
func (jsonFormat) finish([]byte)  {}

func (f jsonFormat) AppendRow(b []byte, row []etl.Value) []byte {
	for i := range f {
		member := &f[i]
		b = append(b, member.key...)
		switch {
		case member.place >= 0 && row[member.place] == etl.EmptyText:
			b = append(b, `""`...)
		case member.place < 0 || !row[member.place].IsSet():
			b = append(b, "null"...)
		case member.bare:
			b = append(b, row[member.place]...)
		default:
			b = encode.AppendJSONString(b, string(row[member.place]))
		}
	}
	return append(b, "}\n"...)
}
