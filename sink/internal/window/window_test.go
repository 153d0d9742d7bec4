package window_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/internal/window"
	"github.com/flatfeed/flatfeed/source"
)

// A batchSink hands the test its one batch, and never commits.
type batchSink struct{ write func(b *etl.Batch) }

func (s batchSink) Begin(context.Context, etl.Load) (etl.Tx, error) { return s, nil }
func (batchSink) Capabilities() etl.Capabilities                    { return etl.Capabilities{Resolve: true} }
func (batchSink) Commit(context.Context) error                      { return nil }
func (batchSink) Rollback(context.Context) error                    { return nil }

func (s batchSink) Write(_ context.Context, b *etl.Batch) error {
	s.write(b)
	return assert.AnError
}

func withBatch(t *testing.T, p etl.Pipeline, write func(b *etl.Batch)) {
	p.Sink = batchSink{write}
	_, err := p.Run(t.Context())
	require.ErrorIs(t, err, assert.AnError)
}

// pipeline loads rows of an operation, a key and a value, which is kept if it is empty.
func pipeline(rows ...string) etl.Pipeline {
	var cells [][]string
	for _, row := range rows {
		cells = append(cells, strings.Split(row, ","))
	}
	modes := map[string]etl.Mode{"I": etl.CreateOnly, "U": etl.UpdateOnly, "M": etl.CreateOrUpdate, "D": etl.Delete}
	return etl.Pipeline{
		Source:    source.Rows([]string{"op", "key", "value"}, cells...),
		Columns:   []etl.Column{{Name: "key", Key: true}, {Name: "value", KeepIfEmpty: true}},
		Mode:      etl.ByRow,
		Operation: etl.Operations{From: "op", Values: modes},
	}
}

func describe(step window.Step) string {
	text := fmt.Sprintf("%d %s %v>%v", step.Row, step.Outcome, step.Old, step.New)
	if step.Previous >= 0 {
		text += fmt.Sprint(" after ", step.Previous)
	}
	if step.Trial {
		text += " trial"
	}
	return strings.ReplaceAll(text, string(etl.Keep), "?")
}

func TestSteps(t *testing.T) {
	type result struct {
		Steps    []string
		Outcomes string // of the rows that are done
		Count    int64
	}
	for name, test := range map[string]struct {
		rows    []string
		maxRows int64
		// window gets its Batch and Stored from the test. The table has the row a=1, under any letter case.
		window window.Window
		want   result
	}{
		"a repeated key meets its earlier rows": {
			rows: []string{"M,b,1", "M,b,1", "M,b,2", "I,b,3", "D,b,", "U,b,4", "I,b,5"},
			want: result{
				[]string{"0 created []>[b 1]", "2 updated [b 1]>[b 2] after 0", "4 deleted [b 2]>[] after 2", "6 created []>[b 5] after 4"},
				"created unchanged updated rejected deleted rejected created", 1,
			},
		},
		"a stored row is gone once it is deleted": {
			rows: []string{"D,a,", "D,a,", "M,a,"},
			want: result{[]string{"0 deleted [a 1]>[]", "2 created []>[a ] after 0"}, "deleted rejected created", 0},
		},
		"a kept value is the stored one, or else the default": {
			rows:   []string{"M,a,", "M,b,", "M,b,7"},
			window: window.Window{Defaults: []etl.Value{etl.Null, "7"}},
			want:   result{[]string{"1 created []>[b 7]"}, "unchanged created unchanged", 1},
		},
		"it stops where an unknown default matters": {
			rows:   []string{"M,b,", "M,c,", "M,b,7", "M,d,1"},
			window: window.Window{Defaults: []etl.Value{etl.Null, etl.Keep}},
			want:   result{[]string{"0 created []>[b ?]", "1 created []>[c ?]"}, "created created", 2},
		},
		"a refused step is as if never sent": {
			rows: []string{"M,b,bad", "M,b,1", "M,b,bad", "M,b,1"},
			want: result{
				[]string{"0 created []>[b bad]", "1 created []>[b 1]", "2 updated [b 1]>[b bad] after 1"},
				"rejected created rejected unchanged", 1,
			},
		},
		"a break leaves its row undone": {
			rows: []string{"M,b,1", "M,c,stop", "M,d,1"},
			want: result{[]string{"0 created []>[b 1]", "1 created []>[c stop]"}, "created", 1},
		},
		"deleting makes room under the limit": {
			rows:    []string{"I,b,1", "I,c,1", "M,a,2", "U,c,2", "D,a,", "I,c,3"},
			maxRows: 2,
			window:  window.Window{Count: 1},
			want: result{
				[]string{"0 created []>[b 1]", "1 created []>[c 1] trial", "2 updated [a 1]>[a 2]", "4 deleted [a 2]>[] after 2", "5 created []>[c 3]"},
				"created rejected updated rejected deleted created", 2,
			},
		},
		"a table that is past its limit stays full": {
			rows:    []string{"D,a,", "I,b,1"},
			maxRows: 2,
			window:  window.Window{Count: 3},
			want:    result{[]string{"0 deleted [a 1]>[]", "1 created []>[b 1] trial"}, "deleted rejected", 2},
		},
		"spellings of a stored key are one key": {
			rows: []string{"D,A,", "D,a,"},
			want: result{[]string{"0 deleted [a 1]>[]"}, "deleted rejected", -1},
		},
		"the sink may say which new keys are one": {
			rows:   []string{"I,b,1", "I,B,1"},
			window: window.Window{Key: func(int) string { return "b" }},
			want:   result{[]string{"0 created []>[b 1]"}, "created rejected", 1},
		},
		"only the window's rows count": {
			rows:   []string{"I,b,1", "I,b,2", "I,c,1", "M,b,3"},
			window: window.Window{Rows: []int{1, 3}},
			want:   result{[]string{"1 created []>[b 2]", "3 updated [b 2]>[b 3] after 0"}, "created updated", 1},
		},
		"all rows are steps if asked for": {
			rows:   []string{"M,a,1", "I,a,2", "M,a,1"},
			window: window.Window{All: true},
			want:   result{[]string{"0 unchanged [a 1]>[]", "1 rejected [a 1]>[]", "2 unchanged [a 1]>[]"}, "unchanged rejected unchanged", 0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := pipeline(test.rows...)
			p.MaxRows = test.maxRows
			withBatch(t, p, func(b *etl.Batch) {
				w := test.window
				w.Batch = b
				rowOf := func(n int) int {
					if w.Rows == nil {
						return n
					}
					return w.Rows[n]
				}
				w.Stored = make([][]etl.Value, w.Len())
				for n := range w.Stored {
					if strings.EqualFold(string(b.Row(rowOf(n))[0]), "a") {
						w.Stored[n] = []etl.Value{"a", "1"}
					}
				}
				var planner window.Planner
				var got result
				for step := range planner.Steps(w) {
					got.Steps = append(got.Steps, describe(step))
					value := b.Row(step.Row)[1]
					if value == "stop" {
						break
					}
					if value == "bad" {
						b.Reject(step.Row, reject.ConstraintViolation, "value", "bad")
					}
				}
				var outcomes []string
				for n := range planner.Done {
					outcomes = append(outcomes, b.Outcome(rowOf(n)).String())
				}
				got.Outcomes = strings.Join(outcomes, " ")
				got.Count = planner.Count
				assert.Empty(t, cmp.Diff(test.want, got))
			})
		})
	}
}

func TestStepsAllocateNothingForARow(t *testing.T) {
	var rows []string
	for i := range 1000 {
		rows = append(rows, fmt.Sprintf("M,%d,%d", i%500, i))
	}
	withBatch(t, pipeline(rows...), func(b *etl.Batch) {
		var planner window.Planner
		allocations := testing.AllocsPerRun(3, func() {
			for range planner.Steps(window.Window{Batch: b}) {
				continue
			}
		})
		assert.Equal(t, 1000, planner.Done)
		assert.Less(t, allocations, 10.0)
	})
}
