package delimited

import (
	"io"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// A Reader reads UTF-8 text that has no byte-order mark. It is an [etl.Reader] but for Close.
type Reader struct {
	Settings
	input  *lines.Reader
	layout *layout
	table  *frame.Table
	// footer is the line from which rows are no data.
	footer int64

	cutter   cutter
	scanners sync.Pool
}

// NewReader reads nothing until the header is asked for.
func NewReader(input io.Reader, settings Settings) *Reader {
	return &Reader{Settings: settings, input: lines.NewReader(input, settings.Frame, settings.MaxLine), footer: frame.NoFooter}
}

// Header implements [etl.Reader].
func (r *Reader) Header(want etl.Want) (etl.Header, error) {
	separator, err := r.start()
	if err != nil {
		return etl.Header{}, err
	}
	if separator != "" {
		r.Settings = r.ofRejects(separator)
		r.input.Frame = r.Frame
		r.input.MaxLine = r.MaxLine
	}
	skipped, err := r.input.SkipRows()
	if err != nil {
		return etl.Header{}, err
	}
	l, err := r.findLayout(want)
	if err != nil {
		return etl.Header{}, err
	}
	r.layout = l
	start := frame.Start{Preamble: l.rows[:l.head.First], Headers: l.headers, Body: l.body, Width: l.width, Stopped: frame.Stopped(l.rows[l.head.Body:])}
	r.table = r.Frame.NewTable(start, want)
	r.cutter.dialect = l.dialect
	r.input.Syntax = &r.cutter
	r.input.Take(l.bodyStart)
	if r.Strict {
		r.table.TakeAllRows()
	} else if !l.complete || !r.table.SampleEndsPlainly() {
		r.input.AtEnd = r.findFooter
	}
	header := etl.Header{Names: l.names, Positional: r.Frame.NoHeader, Separator: l.Separator, SkippedLines: skipped + l.skipped}
	header.PlacedBy = r.Frame.HeaderSetting(header.SkippedLines)
	if len(l.headers) > 0 {
		header.Line = l.headers[0].Line
	}
	return header, nil
}

// Next implements [etl.Reader].
func (r *Reader) Next(size int) (etl.Chunk, error) {
	run, err := r.input.Next(size)
	if err != nil {
		return nil, err
	}
	return &chunk{layout: r.layout, table: r.table, run: run, footer: r.footer, scanners: &r.scanners}, nil
}

// Finish implements [etl.Finisher].
func (r *Reader) Finish(rows int64) error { return r.input.Finish(rows) }

func (r *Reader) findFooter(last []lines.Ending) {
	var rows []frame.Row
	s := sampler{scanner: &r.cutter.scanner, expected: frame.Bottom}
	for _, ending := range last {
		s.start(r.layout.dialect, ending.Text, ending.Line, true)
		s.skipTo(ending.From)
		for row, found := s.next(); found == whole; row, found = s.next() {
			rows = append(rows, row)
		}
	}
	r.footer = r.table.FindFooter(rows)
}
