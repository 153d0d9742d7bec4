package etl

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/flatfeed/flatfeed/reject"
)

const (
	maxSamples  = 20
	maxExamples = 100
	// maxSampleText is the most bytes that a sample keeps of a cell, or of a JSON object.
	maxSampleText = 64 << 10
)

// A tally accounts for every row of the batches that the sink has written, and passes the rejects on in file order.
type tally struct {
	result   *Result
	plan     *plan
	describe rejectDescriber
	rejects  reject.Writer // may be nil
	// rejectCounts and warningCounts map a reason, with Rows 0, to its place in the result's list.
	rejectCounts, warningCounts map[reject.Count]int
	// passed counts the rows of a reject file that are for another table, and dropped those that Skip dropped.
	passed, dropped int64
	// lastLine is that of the last row that has been counted.
	lastLine int64
}

func newTally(result *Result, pl *plan) *tally {
	return &tally{
		result:        result,
		plan:          pl,
		describe:      rejectDescriber{plan: pl, copy: copier{needed: pl.recycles}},
		rejectCounts:  make(map[reject.Count]int),
		warningCounts: make(map[reject.Count]int),
	}
}

// add counts a batch that has been written.
func (t *tally) add(b *Batch) error {
	if row := slices.Index(b.outcomes, 0); row >= 0 && t.plan.load.Mode.Keyed() {
		return fmt.Errorf("the sink gave the row of line %d no outcome, which %s needs: see Batch.Decide", b.sent.lines[row], t.plan.load.Mode)
	}
	t.passed += b.passed
	t.result.SkippedLines += b.sent.skippedLines
	t.result.Unterminated = t.result.Unterminated || b.sent.unterminated
	for column, n := range b.failures {
		if n > 0 && !t.plan.columns[column].headerless {
			if t.result.TransformFailures == nil {
				t.result.TransformFailures = make(map[string]int64)
			}
			t.result.TransformFailures[t.plan.columns[column].Name] += n
		}
	}
	if t.plan.corrections != nil {
		t.plan.corrections.add(b)
	}
	return t.addRows(b, len(b.outcomes))
}

// addDelivered counts what a sink that cannot undo did of a batch before it failed.
func (t *tally) addDelivered(b *Batch) error {
	end := slices.Index(b.outcomes, 0)
	if end < 0 {
		end = len(b.outcomes)
	}
	return t.addRows(b, end)
}

// addRows counts the rows before end, and the malformed ones among them.
func (t *tally) addRows(b *Batch, end int) error {
	var counts [dropped + 1]int64
	faults := b.faults
	malformed := b.sent.malformed
	for row := 0; ; row++ {
		for ; len(malformed) > 0 && malformed[0].before == row; malformed = malformed[1:] {
			t.result.Read++
			t.result.Invalid++
			t.lastLine = malformed[0].line
			if err := t.reject(t.describe.malformed(&malformed[0])); err != nil {
				return err
			}
		}
		if row == end {
			break
		}
		outcome := b.outcomes[row]
		counts[outcome]++
		var err error
		switch outcome {
		case invalid:
			var own []fault
			own, faults = cutRow(faults, row)
			err = t.reject(t.describe.invalid(b, own))
		case Rejected:
			err = t.reject(t.describe.refused(b, row))
		default:
		}
		if err != nil {
			return err
		}
	}
	if end > 0 {
		t.lastLine = max(t.lastLine, b.sent.lines[end-1])
	}
	t.dropped += counts[dropped]
	t.result.Read += int64(end)
	t.result.Created += counts[0] + counts[Created]
	t.result.Updated += counts[Updated]
	t.result.Deleted += counts[Deleted]
	t.result.Unchanged += counts[Unchanged]
	t.result.Skipped += counts[Skipped] + counts[dropped]
	t.result.Invalid += counts[invalid]
	t.addWarnings(b, end)
	return nil
}

// addWarnings counts those of the rows before end that were loaded.
func (t *tally) addWarnings(b *Batch, end int) {
	for warnings := b.warnings; len(warnings) > 0 && warnings[0].row < end; {
		row := warnings[0].row
		var own []fault
		own, warnings = cutRow(warnings, row)
		if outcome := b.outcomes[row]; outcome != 0 && !outcome.applied() {
			continue
		}
		t.result.Warned++
		for i, warning := range own {
			if i == 0 || warning.column != own[i-1].column {
				count(&t.result.WarningCounts, t.warningCounts, reject.Count{Column: t.plan.label(warning.column), Code: warning.code})
			}
		}
		if len(t.result.WarningSamples) < maxSamples {
			t.result.WarningSamples = append(t.result.WarningSamples, sampleOf(*t.describe.invalid(b, own)))
		}
	}
}

// count adds one row to a reason, and reports whether it is the first.
func count(counts *[]reject.Count, places map[reject.Count]int, reason reject.Count) (first bool) {
	i, known := places[reason]
	if !known {
		i = len(*counts)
		places[reason] = i
		*counts = append(*counts, reason)
	}
	(*counts)[i].Rows++
	return !known
}

func (t *tally) reject(r *reject.Reject) error {
	result := t.result
	result.Rejected++
	first := count(&result.RejectCounts, t.rejectCounts, reject.Count{Column: r.Column, Code: r.Code})
	if first && len(result.Examples) < maxExamples {
		example := *r
		example.Object = ""
		example.Numbers = nil
		if r.Code != reject.MalformedRow {
			example.Cells = nil
		}
		result.Examples = append(result.Examples, sampleOf(example))
	}
	if len(result.Samples) < maxSamples {
		result.Samples = append(result.Samples, sampleOf(*r))
	}
	if t.rejects == nil {
		return nil
	}
	if err := t.rejects.Write(r); err != nil {
		return fmt.Errorf("storing rejects: %w", err)
	}
	return nil
}

// sampleOf returns a copy of a reject that is small enough to keep.
func sampleOf(r reject.Reject) reject.Reject {
	r.Value = cutShort(r.Value)
	r.Object = cutShort(r.Object)
	r.Cells = slices.Clone(r.Cells)
	for i, cell := range r.Cells {
		r.Cells[i] = cutShort(cell)
	}
	return r.Clone()
}

func cutShort(text string) string {
	if len(text) <= maxSampleText {
		return text
	}
	return strings.ToValidUTF8(text[:maxSampleText], "") + "…"
}

// sortCounts puts the most frequent reasons first. No row may be added afterwards.
func (t *tally) sortCounts() {
	for _, counts := range [][]reject.Count{t.result.RejectCounts, t.result.WarningCounts} {
		sort.SliceStable(counts, func(i, j int) bool { return counts[i].Rows > counts[j].Rows })
	}
}
