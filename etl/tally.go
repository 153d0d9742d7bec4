package etl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/reject"
)

const (
	maxSamples  = 20
	maxExamples = 100
)

// A tally accounts for every row of the batches that the sink has written, and passes the rejects on in file order.
type tally struct {
	result  *Result
	plan    *plan
	rejects reject.Writer // may be nil
	// counted maps a reason, with Rows 0, to its place in the result's RejectCounts.
	counted map[reject.Count]int
	passed  int64
	current reject.Reject
	// details spares joining a label to the same detail again for each row.
	details map[[2]string]string
	parts   []string // of the current reject's detail
}

func (t *tally) add(b *Batch) error {
	t.passed += b.passed
	t.result.Read += int64(len(b.sent.lines) + len(b.sent.malformed))
	for column, n := range b.failures {
		if n > 0 {
			if t.result.TransformFailures == nil {
				t.result.TransformFailures = make(map[string]int64)
			}
			t.result.TransformFailures[t.plan.load.Columns[column].Name] += n
		}
	}
	var outcomes [Rejected + 1]int64
	faults := b.faults
	malformed := b.sent.malformed
	valid := 0
	for row := 0; ; row++ {
		for ; len(malformed) > 0 && malformed[0].before == row; malformed = malformed[1:] {
			if err := t.malformed(&malformed[0]); err != nil {
				return err
			}
		}
		if row == len(b.sent.lines) {
			break
		}
		var err error
		if len(faults) > 0 && faults[0].row == row {
			n := faultsOfFirstRow(faults)
			err = t.invalid(b, faults[:n])
			faults = faults[n:]
		} else {
			outcome := b.outcomes[valid]
			outcomes[outcome]++
			if outcome == Rejected {
				err = t.refused(b, valid)
			}
			valid++
		}
		if err != nil {
			return err
		}
	}
	if mode := t.plan.load.Mode; outcomes[0] > 0 && mode.Keyed() {
		return fmt.Errorf("the sink gave the row of line %d no outcome, which %s needs: see Batch.Decide", b.Line(slices.Index(b.outcomes, 0)), mode)
	}
	t.result.Created += outcomes[0] + outcomes[Created]
	t.result.Updated += outcomes[Updated]
	t.result.Deleted += outcomes[Deleted]
	t.result.Unchanged += outcomes[Unchanged]
	return nil
}

func (t *tally) malformed(m *malformedRow) error {
	t.result.Invalid++
	t.current = reject.Reject{Line: m.line, Code: reject.MalformedRow, Stage: reject.Loading, Detail: m.detail, Value: m.text, Cells: []string{m.text}}
	return t.emit()
}

// invalid rejects a row for the first of its faults, and describes them all.
func (t *tally) invalid(b *Batch, faults []fault) error {
	t.result.Invalid++
	first := &faults[0]
	t.start(b, first.row, first.column, first.stage, first.code, first.detail)
	if len(faults) > 1 {
		t.parts = append(t.parts[:0], t.current.Detail)
		for _, f := range faults[1:] {
			t.parts = append(t.parts, t.detail(t.plan.label(f.column), f.detail))
		}
		t.current.Detail = strings.Join(t.parts, ". ")
	}
	return t.emit()
}

func (t *tally) refused(b *Batch, i int) error {
	load := &t.plan.load
	r, bySink := b.refusals[i]
	column := wholeRow
	stage := reject.Write
	if bySink {
		column = indexOf(load.Columns, r.column)
	} else if r.code, r.detail = load.Mode.refusal(); len(load.Key) > 0 {
		column = load.Key[0]
	}
	switch r.code {
	case reject.UnknownReference:
		stage = reject.Lookup
	case reject.MissingFieldValue:
		stage = reject.CheckSchema
	case reject.InvalidFieldValue:
		stage = reject.Convert
	default:
	}
	t.start(b, int(b.valid[i]), column, stage, r.code, r.detail)
	if column == wholeRow && r.column != "" { // a column that the file does not have
		t.current.Detail = t.detail(r.column, r.detail)
		t.current.Column = r.column
	}
	return t.emit()
}

func (t *tally) start(b *Batch, row, column int, stage reject.Stage, code reject.Code, detail string) {
	r := &t.current
	*r = reject.Reject{Line: b.sent.lines[row], Code: code, Stage: stage, Detail: detail, Cells: b.sent.row(row), Object: b.sent.object(row)}
	if column != wholeRow {
		r.Column = t.plan.label(column)
		r.Value = t.plan.load.Columns[column].Value
		r.Detail = t.detail(r.Column, detail)
		if field := t.plan.fields[column]; field != noField {
			r.Value = r.Cells[field]
		}
	}
}

func (t *tally) detail(label, detail string) string {
	const most = 1000 // a custom validator may say something new each time
	joined, known := t.details[[2]string{label, detail}]
	if !known {
		joined = label + ": " + detail
		if t.details == nil {
			t.details = make(map[[2]string]string)
		}
		if len(t.details) < most {
			t.details[[2]string{label, joined[len(label)+2:]}] = joined
		}
	}
	return joined
}

func (t *tally) emit() error {
	r := &t.current
	result := t.result
	result.Rejected++
	reason := reject.Count{Column: r.Column, Code: r.Code}
	i, known := t.counted[reason]
	if !known {
		i = len(result.RejectCounts)
		if t.counted == nil {
			t.counted = make(map[reject.Count]int)
		}
		t.counted[reason] = i
		result.RejectCounts = append(result.RejectCounts, reason)
		if i < maxExamples {
			example := reject.Reject{Line: r.Line, Column: r.Column, Code: r.Code, Stage: r.Stage, Detail: r.Detail, Value: r.Value}
			if r.Code == reject.MalformedRow {
				example.Cells = r.Cells
			}
			result.Examples = append(result.Examples, detached(example))
		}
	}
	result.RejectCounts[i].Rows++
	if len(result.Samples) < maxSamples {
		result.Samples = append(result.Samples, detached(*r))
	}
	if t.rejects == nil {
		return nil
	}
	if err := t.rejects.Write(r); err != nil {
		return fmt.Errorf("storing rejects: %w", err)
	}
	return nil
}

// detached returns a copy that holds on to no chunk of the file.
func detached(r reject.Reject) reject.Reject {
	r.Value = strings.Clone(r.Value)
	r.Object = strings.Clone(r.Object)
	r.Cells = slices.Clone(r.Cells)
	for i, cell := range r.Cells {
		r.Cells[i] = strings.Clone(cell)
	}
	return r
}

func (t *tally) sortCounts() {
	slices.SortStableFunc(t.result.RejectCounts, func(a, b reject.Count) int { return cmp.Compare(b.Rows, a.Rows) })
}
