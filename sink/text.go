package sink

import (
	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/csvout"
	"github.com/flatfeed/flatfeed/internal/jsonout"
)

// A textFormat writes every column of a table, those that the input lacks too.
type textFormat interface {
	etl.Encoder
	// header is what the file starts with.
	header() []byte
	// quote is the character between two of which a line break ends no row, or 0.
	quote() byte
}

type csvFormat struct {
	names  []string
	places []int
	quoter csvout.Quoter
}

func newCSV(load *etl.Load) textFormat {
	f := &csvFormat{places: places(load), quoter: csvout.New(",")}
	for _, column := range load.Table.Columns {
		f.names = append(f.names, column.Name)
	}
	return f
}

func (f *csvFormat) quote() byte { return '"' }

func (f *csvFormat) header() (b []byte) {
	for _, name := range f.names {
		b = append(f.quoter.Append(b, name), ',')
	}
	b[len(b)-1] = '\n'
	return b
}

func (f *csvFormat) AppendRow(b []byte, row []etl.Value) []byte {
	start := len(b)
	for _, place := range f.places {
		if place >= 0 && row[place].IsSet() {
			b = f.quoter.Append(b, string(row[place]))
		}
		b = append(b, ',')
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
		f, before = append(f, jsonMember{append(jsonout.AppendString([]byte{before}, column.Name), ':'), place, bare}), ','
	}
	return f
}

func (jsonFormat) quote() byte    { return 0 }
func (jsonFormat) header() []byte { return nil }

func (f jsonFormat) AppendRow(b []byte, row []etl.Value) []byte {
	for i := range f {
		member := &f[i]
		switch b = append(b, member.key...); {
		case member.place < 0 || !row[member.place].IsSet():
			b = append(b, "null"...)
		case member.bare:
			b = append(b, row[member.place]...)
		default:
			b = jsonout.AppendString(b, string(row[member.place]))
		}
	}
	return append(b, "}\n"...)
}
