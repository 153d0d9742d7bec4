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
)

// A session gives the same loads to a sink and to the model, until they differ.
type session struct {
	ctx    context.Context
	table  Table
	model  model
	random *rand.Rand
	// mayRefuse says that the loads need an optional feature.
	mayRefuse bool
	loads     int
	err       error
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
	p := l.pipeline(s.table, s.model.columns)
	// What one row does to a later one must hold within a batch and across batches.
	p.ChunkSize = []int{200, 1 << 20, 1000}[s.loads%3]
	return p
}

func (s *session) failf(l *load, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("load %d (%s, %d rows): %w", s.loads, l.mode, len(l.rows), fmt.Errorf(format, args...))
	}
}

// isRefusal reports whether a load failed for an optional feature that the sink is without, and if so ends the session.
func (s *session) isRefusal(l *load, result *etl.Result, err error) bool {
	// A sink that claims nothing may turn down a mode that it does not know in its own words.
	_, claims := etl.As[etl.Capable](s.table.Sink)
	turnedDown := !claims && err != nil && result.Read == 0
	if !s.mayRefuse || (!turnedDown && !errors.Is(err, etl.ErrInvalid)) {
		return false
	}
	s.compareRows(l)
	s.failf(l, "%w: %w", errWithout, err)
	return true
}

// commit runs a load to its end, and compares all that comes of it with the model.
func (s *session) commit(l load) {
	if s.err != nil {
		return
	}
	p := s.pipeline(&l)
	rejects := new(reject.Collector)
	p.Rejects = rejects
	var removal etl.Removal
	var removalErr error
	if l.mode == etl.Sync {
		// Applying the removal is the only way to see its count of the rows in scope.
		p.DeferRemoval = func(r etl.Removal) {
			removal = r
			removalErr = r.Apply(s.ctx)
		}
		p.BeforeCommit = func(context.Context, etl.Tx, etl.Result) error { return removalErr }
	}
	result, err := p.Run(s.ctx)
	if s.isRefusal(&l, &result, err) {
		return
	}
	want := s.model.load(&l)
	switch {
	case want.orphans && err == nil:
		s.failf(&l, "it should fail, since it removes rows that others refer to")
	case want.orphans:
	case err != nil:
		s.failf(&l, "%w", err)
	default:
		s.compareAccounts(&l, result.Counters, rejects.Rejects(), want)
	}
	if removal.Apply != nil && removal.InScope != want.removable {
		s.failf(&l, "the removal counts %d rows in scope before the load, and there were %d", removal.InScope, want.removable)
	}
	s.compareRows(&l)
}

func (s *session) compareAccounts(l *load, counters etl.Counters, rejects []reject.Reject, want account) {
	var got []string
	for _, r := range rejects {
		if r.Code == reject.ConstraintViolation {
			r.Column = anyColumn
		}
		got = append(got, describe(r.Line, fault{r.Code, r.Column}))
	}
	// A dry run need not hand its rejects to an output.
	if problem := difference(got, want.rejects); problem != "" && !l.dryRun {
		s.failf(l, "among the rejects, %s", problem)
	}
	if counters != want.Counters {
		s.failf(l, "the counters are %q, and should be %q", counters, want.Counters)
	}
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
	result, err := p.Run(ctx)
	if !s.isRefusal(&l, &result, err) && !errors.Is(err, want) {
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
