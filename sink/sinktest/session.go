package sinktest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

const fileTime etl.Value = "2024-03-15 14:30:00"

// A load is one file, with every value in plain form.
type load struct {
	mode        etl.Mode
	header      []string
	rows        [][]string
	keepIfEmpty []string
	maxRows     int64
	// file, if set, is the name that provenance columns are loaded with.
	file string
}

// A session gives the same loads to a sink and to the model, until they differ.
type session struct {
	ctx    context.Context
	table  Table
	model  model
	random *rand.Rand
	loads  int
	err    error
}

func newSession(ctx context.Context, table Table, columns []etl.Column) *session {
	columns = slices.Clone(columns)
	for i := range columns {
		if c := &columns[i]; c.References != "" {
			_, parent := c.Parent()
			c.References = table.Name + "." + parent
		}
	}
	return &session{ctx: ctx, table: table, model: model{columns: columns}, random: rand.New(rand.NewPCG(1, 2))}
}

func (s *session) pipeline(l *load) etl.Pipeline {
	s.loads++
	p := etl.Pipeline{
		Source: named{source.Rows(l.header, l.rows...), l.file}, Columns: slices.Clone(s.model.columns), Mode: l.mode, Sink: s.table.Sink,
		MaxRows: l.maxRows, MaxRejects: etl.Percent(100), AllowEmpty: true,
		// What one row does to a later one must hold within a batch and across batches.
		ChunkSize: []int{200, 1 << 20, 1000}[s.loads%3],
	}
	for i := range p.Columns {
		p.Columns[i].KeepIfEmpty = slices.Contains(l.keepIfEmpty, p.Columns[i].Name)
	}
	if l.file != "" {
		p.Provenance = etl.Provenances()
	}
	return p
}

func (s *session) failf(l *load, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("load %d (%s, %d rows): %w", s.loads, l.mode, len(l.rows), fmt.Errorf(format, args...))
	}
}

// commit runs a load that should succeed.
func (s *session) commit(l load) {
	if s.err != nil {
		return
	}
	p := s.pipeline(&l)
	rejects := new(reject.Collector)
	p.Rejects = rejects
	result, err := p.Run(s.ctx)
	if err != nil {
		s.failf(&l, "%w", err)
		return
	}
	want := s.model.load(&l)
	var got []string
	for _, r := range rejects.Rejects() {
		if r.Code == reject.ConstraintViolation {
			r.Column = anyColumn
		}
		got = append(got, describe(r.Line, r.Code, r.Column))
	}
	if problem := difference(got, want.rejects); problem != "" {
		s.failf(&l, "among the rejects, %s", problem)
	}
	if result.Counters != want.Counters {
		s.failf(&l, "the counters are %q, and should be %q", result.Counters, want.Counters)
	}
	s.compareRows(&l)
}

var errPlanned = errors.New("a planned failure")

// abort runs a load that fails after rows were written: at the last moment, or by being cancelled.
func (s *session) abort(l load, cancelled bool) {
	if s.err != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	p := s.pipeline(&l)
	want := errPlanned
	p.BeforeCommit = func(context.Context, etl.Tx, etl.Result) error { return errPlanned }
	if cancelled {
		p.Progress = func(etl.Progress) { cancel() }
		want = context.Canceled
	}
	if _, err := p.Run(ctx); !errors.Is(err, want) {
		s.failf(&l, "it should fail with %q, and gave: %v", want, err)
	}
	s.compareRows(&l)
}

func (s *session) compareRows(l *load) {
	stored, err := s.table.Rows()
	if err != nil {
		s.failf(l, "reading the rows: %w", err)
	}
	if problem := difference(s.spell(stored), s.spell(s.model.rows)); problem != "" {
		s.failf(l, "in the table afterwards, %s", problem)
	}
}

// spell writes each row out in plain form, in sorted order.
func (s *session) spell(rows []row) []string {
	types := map[string]etl.Type{string(etl.RowIndex): etl.Integer, string(etl.SourceTime): etl.DateTime}
	for _, column := range s.model.columns {
		types[column.Name] = column.Type
	}
	spelled := make([]string, len(rows))
	for i, r := range rows {
		var b strings.Builder
		for _, name := range slices.Sorted(maps.Keys(r)) {
			v, err := types[name].Parse(string(r[name]), nil)
			if err != nil {
				v = r[name]
			}
			if v != etl.Null {
				fmt.Fprintf(&b, " %s=%q", name, v)
			}
		}
		spelled[i] = "{" + b.String() + " }"
	}
	slices.Sort(spelled)
	return spelled
}

// difference describes the first place at which two lists differ, or is "".
func difference(got, want []string) string {
	i := 0
	for i < len(got) && i < len(want) && got[i] == want[i] {
		i++
	}
	switch {
	case i < len(got) && i < len(want):
		return fmt.Sprintf("%.300s stands where %.300s should (there are %d, and should be %d)", got[i], want[i], len(got), len(want))
	case i < len(got):
		return fmt.Sprintf("%.300s should not be there", got[i])
	case i < len(want):
		return fmt.Sprintf("%.300s is missing", want[i])
	}
	return ""
}

// named gives a source a file's name and time.
type named struct {
	etl.Source
	file string
}

func (n named) Open(ctx context.Context) (etl.Reader, error) {
	reader, err := n.Source.Open(ctx)
	return namedReader{reader, n.file}, err
}

type namedReader struct {
	etl.Reader
	file string
}

func (n namedReader) Header(want etl.Want) (etl.Header, error) {
	header, err := n.Reader.Header(want)
	header.File = n.file
	header.ModTime = fileTime.Time()
	return header, err
}
