package etl_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/sampledata"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

type rows = [][]etl.Value

var (
	id     = etl.Column{Name: "id", Type: etl.Integer, Key: true}
	name   = etl.Column{Name: "name"}
	age    = etl.Column{Name: "age", Type: etl.Integer}
	people = []etl.Column{id, name, age}

	errPlanned = errors.New("planned")
)

// A stage is both a Transformer and a Validator.
type stage func(*etl.Cell) error

func (s stage) Transform(c *etl.Cell) error { return s(c) }
func (s stage) Validate(c *etl.Cell) error  { return s(c) }

// run loads text, by default into a new table of people.
func run(t *testing.T, text string, p etl.Pipeline) (etl.Result, error) {
	t.Helper()
	p.Source = source.Reader("in.csv", strings.NewReader(text))
	if p.Mode == "" {
		p.Mode = etl.CreateOrUpdate
	}
	if p.Sink == nil {
		if p.Sink = new(sink.Memory); p.Columns == nil {
			p.Columns = people
		}
	}
	return p.Run(t.Context())
}

func mustRun(t *testing.T, text string, p etl.Pipeline) etl.Result {
	t.Helper()
	result, err := run(t, text, p)
	require.NoError(t, err)
	return result
}

func reasons(result etl.Result) (all []string) {
	for _, r := range result.Samples {
		all = append(all, fmt.Sprint(r.Line, " ", r.Stage, " ", r.Code, " ", r.Column))
	}
	return all
}

func phase(t *testing.T, err error) etl.Phase {
	t.Helper()
	var failure *etl.Error
	require.ErrorAs(t, err, &failure)
	return failure.Phase
}

func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestSameResultForEveryChunkSizeAndWorkerCount(t *testing.T) {
	var text strings.Builder
	require.NoError(t, sampledata.Export{Rows: 1500}.WriteCSV(&text))
	messy := strings.NewReplacer(",Dr,0", `,"Dr,0`, "Lane,$1", "Lane\n,$1", "Road, flat 1", "Road\r\nflat \xff").Replace(text.String())
	columns := []etl.Column{
		{Name: "postcode", Key: true, Transform: stage(func(c *etl.Cell) error { c.SetBytes(append(c.Buffer(), c.Text()[:3]...)); return nil })},
		{Name: "email", Required: true, Unique: true}, {Name: "last_name", MaxLength: 9}, {Name: "address"}, {Name: "last_seen", Type: etl.DateTime},
		{Name: "title", Transform: stage(func(c *etl.Cell) error { return map[string]error{"Mr": errPlanned}[c.Text()] })},
	}
	type outcome struct {
		etl.Result
		rows    rows
		rejects []reject.Reject
	}
	var want outcome
	for i, size := range []int{1 << 20, 1, 100, 777, 4096, 50_000} {
		table, rejects := new(sink.Memory), new(reject.Collector)
		result := mustRun(t, messy, etl.Pipeline{
			Columns: columns, Sink: table, Rejects: rejects, MaxRows: 600, Provenance: []etl.Provenance{etl.RowIndex}, ChunkSize: size, Workers: 1 + i,
		})
		result.Duration = 0
		got := outcome{result, table.Rows(), rejects.Rejects()}
		if i == 0 {
			want = got
			require.Equal(t, got.Read, got.Created+got.Updated+got.Unchanged+got.Rejected)
			require.GreaterOrEqual(t, len(got.RejectCounts), 5)
			require.Len(t, got.rejects, int(got.Rejected))
		}
		require.Equal(t, want, got, "chunks of %d", size)
	}
}

func TestFirstFaultCountsAndAllAreDescribed(t *testing.T) {
	never := stage(func(c *etl.Cell) error { return map[bool]error{true: errPlanned}[c.Text() == "no"] })
	result := mustRun(t, "Rule,Age,Code,ID\nno,1,a,1\nno,x,a,2\nno,x,abc,3\nno,x,abc,\nno,x,\xff,5\nok,1,a\x00,6\nok,1,éé,7\n", etl.Pipeline{
		Columns: []etl.Column{id, {Name: "rule", Validate: never}, age, {Name: "code", MaxLength: 2}},
	})
	assert.Equal(t, []string{
		"2 filterrow INVALID_FIELD_VALUE Rule", "3 convert INVALID_FIELD_VALUE Age", "4 checkschema INVALID_FIELD_VALUE Code",
		"5 checkschema MISSING_FIELD_VALUE ID", "6 loading INVALID_FIELD_VALUE Code", "7 loading INVALID_FIELD_VALUE Code",
	}, reasons(result))
	assert.Regexp(t, `^ID: .*\. Code: .*\. Age: .*\. Rule: planned$`, result.Samples[3].Detail)
	assert.Contains(t, result.Samples[4].Detail, "encoding")
	assert.Equal(t, "abc", result.Samples[2].Value)
	assert.Equal(t, reject.Count{Column: "Code", Code: reject.InvalidFieldValue, Rows: 3}, result.RejectCounts[0])
}

func TestEmptyCells(t *testing.T) {
	table := new(sink.Memory)
	columns := []etl.Column{id, {Name: "name", Required: true, KeepIfEmpty: true}, age}
	result := mustRun(t, "id,name,age\n1,Ada,36\n1,,\\N\n2,,5\n1,\\N,\n", etl.Pipeline{Columns: columns, Sink: table, NullValues: []string{`\N`}})
	assert.Equal(t, etl.Counters{Read: 4, Created: 1, Updated: 1, Unchanged: 1, Rejected: 1}, result.Counters)
	assert.Equal(t, []string{"4 checkschema MISSING_FIELD_VALUE name"}, reasons(result))
	assert.Equal(t, rows{{"1", "Ada", etl.Null}}, table.Rows())
}

func TestStagesSeeTheirRow(t *testing.T) {
	var seen []etl.Value
	look := stage(func(c *etl.Cell) error {
		_, has := c.Row().Lookup("nothing")
		assert.False(t, has)
		seen = append(seen, c.Row().Get("age"), c.Row().Get("other note"), c.Row().Get("fixed"))
		return nil
	})
	mustRun(t, "id,Years,Other_Note\n1,007,x\n", etl.Pipeline{Columns: []etl.Column{
		{Name: "id", Key: true, Transform: look, Validate: look}, {Name: "age", From: "years", Type: etl.Integer}, {Name: "fixed", Value: "Y", Type: etl.Boolean},
	}})
	assert.Equal(t, []etl.Value{"007", "x", "Y", "7", "x", "true"}, seen)
}

func TestFailedStepLeavesTheCell(t *testing.T) {
	table := new(sink.Memory)
	result := mustRun(t, "id,name\n1,a\n", etl.Pipeline{Sink: table, Columns: []etl.Column{id, {Name: "name", Transform: stage(func(c *etl.Cell) error {
		c.SetText("changed")
		return errPlanned
	})}}})
	assert.Equal(t, map[string]int64{"name": 1}, result.TransformFailures)
	assert.Equal(t, rows{{"1", "a"}}, table.Rows())
}

func TestFatalStageFailsTheLoadAtItsFirstLine(t *testing.T) {
	for _, fail := range []func() error{func() error { return fmt.Errorf("wrapped: %w", etl.Fatal(errPlanned)) }, func() error { panic(errPlanned) }} {
		s := stage(func(c *etl.Cell) error {
			if c.Line() >= 500 {
				return fail()
			}
			return nil
		})
		for _, column := range []etl.Column{{Name: "name", Transform: s}, {Name: "name", Validate: s}} {
			table := new(sink.Memory)
			result, err := run(t, "id,name\n"+numbered(2000, "%d,x\n"), etl.Pipeline{Sink: table, Columns: []etl.Column{id, column}, ChunkSize: 100, Workers: 4})
			require.ErrorIs(t, err, errPlanned)
			require.ErrorContains(t, err, `in.csv: line 500, column "name"`)
			assert.Zero(t, int64(table.Len())+result.Written())
		}
	}
}

type counting struct{ prepared *atomic.Int32 }

func (counting) Transform(*etl.Cell) error { panic("not prepared") }

func (c counting) Prepare(env etl.Env) (etl.Transformer, error) {
	c.prepared.Add(1)
	calls := 0 // the race detector would see two workers share it
	return stage(func(c *etl.Cell) error {
		calls++
		c.SetText(env.RunDate.Format(time.DateOnly))
		return nil
	}), nil
}

func TestPrepareIsCalledOnceAWorker(t *testing.T) {
	table, prepared := new(sink.Memory), new(atomic.Int32)
	mustRun(t, "id,name\n"+numbered(500, "%d,x\n"), etl.Pipeline{
		Sink: table, Columns: []etl.Column{id, {Name: "name", Transform: counting{prepared}}}, ChunkSize: 50, Workers: 3, RunDate: time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC),
	})
	assert.EqualValues(t, 3, prepared.Load())
	assert.Equal(t, []etl.Value{"499", "2024-06-01"}, table.Rows()[499])
}

func TestTooManyRejects(t *testing.T) {
	file := func(good, bad int) string {
		return "id,age\n" + numbered(good, "%d,1\n") + numbered(bad, "%d,x\n")
	}
	for _, c := range []struct {
		good, bad int
		p         etl.Pipeline
		want      error
	}{
		{1, 50, etl.Pipeline{}, nil},
		{0, 9, etl.Pipeline{}, nil},
		{0, 10, etl.Pipeline{MaxRejects: etl.Percent(100)}, etl.ErrTooManyRejects},
		{0, 10, etl.Pipeline{CatchUp: true, MaxRejects: etl.AtMost(0)}, nil},
		{5, 1, etl.Pipeline{MaxRejects: etl.AtMost(0)}, etl.ErrTooManyRejects},
		{5, 2, etl.Pipeline{MaxRejects: etl.AtMost(2)}, nil},
		{993, 7, etl.Pipeline{MaxRejects: etl.Percent(0.7)}, nil},
		{992, 7, etl.Pipeline{MaxRejects: etl.Percent(0.7)}, etl.ErrTooManyRejects},
		{2, 2, etl.Pipeline{Mode: etl.Replace}, nil},
		{2, 3, etl.Pipeline{Mode: etl.Replace}, etl.ErrTooManyRejects},
		{2, 3, etl.Pipeline{Mode: etl.Replace, MaxRejects: etl.AtMost(3)}, nil},
		{0, 0, etl.Pipeline{Mode: etl.ReplaceFile}, etl.ErrEmpty},
		{0, 0, etl.Pipeline{Mode: etl.Replace, AllowEmpty: true}, nil},
		{0, 0, etl.Pipeline{}, nil},
	} {
		table, rejects := new(sink.Memory), new(reject.Collector)
		c.p.Sink, c.p.Rejects, c.p.Columns = table, rejects, people
		result, err := run(t, file(c.good, c.bad), c.p)
		require.ErrorIs(t, err, c.want, "%+v", c)
		assert.Len(t, rejects.Rejects(), c.bad, "the rejects are kept either way")
		if err != nil {
			c.good = 0
			assert.Equal(t, etl.Validation, phase(t, err))
		}
		assert.Equal(t, []int{c.good, c.good}, []int{table.Len(), int(result.Created)})
	}
}

type failingStore struct{}

func (failingStore) Put(context.Context, string, *io.SectionReader) error { return errPlanned }

func TestFailuresCommitNothing(t *testing.T) {
	for what, p := range map[string]etl.Pipeline{
		"rejects":       {Rejects: reject.Files{Store: failingStore{}}},
		"before commit": {BeforeCommit: func(context.Context, etl.Tx, etl.Result) error { return errPlanned }},
	} {
		table := new(sink.Memory)
		p.Sink, p.Columns = table, people
		_, err := run(t, "id,age\n1,1\n2,x\n", p)
		require.ErrorIs(t, err, errPlanned, what)
		assert.Equal(t, etl.Write, phase(t, err), what)
		assert.Zero(t, table.Len(), what)
	}
}

func TestSinkCannotDropARowUnnoticed(t *testing.T) {
	forgetful := sink.Func(func(_ context.Context, b *etl.Batch) error { b.Decide(0, etl.Absent); return nil })
	_, err := run(t, "id\n1\n2\n", etl.Pipeline{Sink: forgetful, Columns: people})
	require.ErrorContains(t, err, "line 3 no outcome")
	_, err = run(t, "id\n1\n2\n", etl.Pipeline{Sink: forgetful, Columns: people, Mode: etl.Replace})
	require.ErrorIs(t, err, etl.ErrInvalid)
}

// The bubble fails the test if any goroutine outlives Run.
func TestCancellingStopsAnEndlessSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		endless := func(yield func([]string, error) bool) {
			for yield([]string{"x"}, nil) {
			}
		}
		table, batches := new(sink.Memory), 0
		_, err := etl.Pipeline{Source: source.Seq([]string{"a"}, endless), Mode: etl.Append, Sink: table, ChunkSize: 1000, Progress: func(p etl.Progress) {
			if batches++; p.Read > 2000 {
				cancel()
			}
		}}.Run(ctx)
		require.ErrorIs(t, err, context.Canceled)
		assert.Greater(t, batches, 2)
		assert.Zero(t, table.Len())
	})
}

// sizing asks for larger batches once it has had a few, and notes how far the reader is ahead.
type sizing struct {
	read                  *atomic.Int64
	batches, written      int64
	largest, largestAhead int64
}

func (s *sizing) Begin(context.Context, etl.Load) (etl.Tx, error) { return s, nil }
func (s *sizing) BatchSize() int                                  { return 1000 + 3_000_000*int(min(s.batches/20, 1)) }
func (*sizing) Commit(context.Context) error                      { return nil }
func (*sizing) Rollback(context.Context) error                    { return nil }

func (s *sizing) Write(_ context.Context, b *etl.Batch) error {
	synctest.Wait() // until the reader has all that it may
	s.largest, s.largestAhead = max(s.largest, int64(b.Len())), max(s.largestAhead, s.read.Load()-s.written)
	s.batches, s.written = s.batches+1, s.written+int64(b.Len())
	return nil
}

func TestLargeBatchesAreFewInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		to, row := &sizing{read: new(atomic.Int64)}, []string{strings.Repeat("x", 998)}
		thousands := func(yield func([]string, error) bool) {
			for to.read.Add(1) <= 30_000 && yield(row, nil) {
			}
		}
		result, err := etl.Pipeline{Source: source.Seq([]string{"a"}, thousands), Mode: etl.Append, Sink: to, Workers: 8}.Run(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, []int64{30_000, 3001, 2 * 3001}, []int64{result.Created, to.largest, to.largestAhead})
	})
}

func TestBadSettingsAreRefusedBeforeAnythingIsRead(t *testing.T) {
	for want, p := range map[string]etl.Pipeline{
		"CREATE_OR_UPDATE": {Mode: "UPSERT"},
		"listed twice":     {Columns: []etl.Column{name, name}},
		`"integer"`:        {Columns: []etl.Column{{Name: "a", Type: "int"}}},
		"scale":            {Columns: []etl.Column{{Name: "a", Type: etl.Decimal, Precision: 2, Scale: 3}}},
		"max_length":       {Columns: []etl.Column{{Name: "a", Type: etl.Date, MaxLength: 2}}},
		"table.column":     {Columns: []etl.Column{{Name: "a", References: "parents"}}},
		"from and value":   {Columns: []etl.Column{{Name: "a", From: "b", Value: "c"}}},
		"max_rejects":      {MaxRejects: etl.Percent(101)},
		"__source__":       {Provenance: []etl.Provenance{"__file__"}},
		"with a key":       {Mode: etl.Delete, Columns: []etl.Column{name}},
		"not among":        {Key: []string{"nr"}, Columns: []etl.Column{name}},
	} {
		if p.Mode == "" {
			p.Mode = etl.Append
		}
		p.Source, p.Sink = source.File("never opened"), new(sink.Memory)
		_, err := p.Run(t.Context())
		require.ErrorIs(t, err, etl.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestRowsCostNoAllocations(t *testing.T) {
	const count = 40_000
	text := "id,name,age\n" + numbered(count, "0%d,\"a \"\"b\"\"\",+5\n")
	p := etl.Pipeline{Source: source.Text(text), Columns: people, Mode: etl.Append, Workers: 2, Sink: sink.Func(func(context.Context, *etl.Batch) error { return nil })}
	allocations := testing.AllocsPerRun(2, func() {
		result, err := p.Run(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, count, result.Created)
	})
	assert.Less(t, allocations, count/40.0)
}
