package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/reject"
)

// A mail is for reading on a phone, so it shows the worst of a long record.
const (
	maxFiles   = 20
	maxReasons = 5
	maxNames   = 10
	maxName    = 200
	maxError   = 1000
	maxSteps   = 8
	maxCommand = 4000
)

// A report is a record put into words. Each of its strings is one line. It is
// made only of what the stored record has, so it holds no cell's value.
type report struct {
	Job    string
	Status job.Status
	summary
	Files    []fileReport
	Unlisted string
	Details  []pair
}

type fileReport struct {
	Name   string
	Status job.Status
	Label  string
	// Quiet marks what is normal, and so should not catch the eye.
	Quiet bool
	Note  string
	Loads []loadReport
}

type loadReport struct {
	Table, Mode string
	Error       string
	Counters    []counter
	Reasons     []pair
	Warnings    []pair
	Notes       []string
	RejectFiles []rejectFile
}

// A rejectFile has a Command, which loads it, where the summary does not give it.
type rejectFile struct{ Name, Command string }

type pair struct{ Name, Value string }

type counter struct {
	Name, Value string
	Alarm       bool
}

func newReport(record job.Record, settings Settings) report {
	r := report{Job: line(record.Job, maxName), Status: record.Status, summary: newSummary(record, settings)}
	reload := settings.Reload
	if t := newTotals(record); t.pushed || len(t.rejectFiles) == 1 {
		reload = nil
	}

	files := slices.Clone(record.Files)
	slices.SortStableFunc(files, func(a, b job.FileRecord) int { return urgency(b) - urgency(a) })
	for _, file := range files[:min(len(files), maxFiles)] {
		f := newFileReport(file, reload)
		if file.Status == job.Skipped && record.Status != job.Failed {
			f.Label = "Skipped: nothing new"
		}
		r.Files = append(r.Files, f)
	}
	if more := len(files) - len(r.Files) + record.UnlistedSkipped + record.UnlistedLoaded + record.UnlistedFailed; more > 0 {
		r.Unlisted = "Not shown: " + count(more, "more file") + "."
	}

	r.Details = []pair{
		{"Run date", record.Date},
		{"Started", record.StartedAt.Format("2006-01-02 15:04:05 MST")},
		{"Took", took(record.Duration())},
		{"Execution", record.ID},
	}
	return r
}

func urgency(file job.FileRecord) int {
	switch {
	case file.Status == job.Failed, file.Status == job.Missing && !file.Optional:
		return 4
	case file.Status == job.Warning:
		return 3
	case file.Status == job.Missing:
		return 2
	case file.Status == job.Success:
		return 1
	}
	return 0
}

func newFileReport(file job.FileRecord, reload func(string) string) fileReport {
	f := fileReport{Name: fileName(file), Status: file.Status, Note: line(file.Error, maxError)}
	switch {
	case file.Status == job.Missing && file.Optional:
		f.Label = "Missing (optional)"
		f.Quiet = true
		f.Note = ""
	case file.Status == job.Missing:
		f.Label = "Missing (required)"
	case file.Status == job.Skipped:
		f.Label = "Not loaded in this run"
		f.Quiet = true
	case file.Status == job.Failed:
		f.Label = "Failed" + map[etl.Phase]string{
			etl.Retrieve: " while it was fetched", etl.Validation: " while it was checked", etl.Write: " while it was written",
		}[file.Stage]
	case file.Status == job.Success:
		f.Label = "Loaded"
	case !slices.ContainsFunc(file.Loads, job.LoadRecord.Committed):
		f.Label = "Needs attention"
	case needsAttention(file):
		f.Label = "Loaded, and needs attention"
	case slices.ContainsFunc(file.Loads, func(load job.LoadRecord) bool { return load.Rejected > 0 }):
		f.Label = "Loaded, with rejected rows"
	default:
		f.Label = "Loaded, with warnings"
	}
	for _, load := range file.Loads {
		if load.Error == file.Error {
			f.Note = ""
		}
		if load.Status == job.Failed || load.Committed() {
			f.Loads = append(f.Loads, newLoadReport(load, reload))
		}
	}
	return f
}

func newLoadReport(load job.LoadRecord, reload func(string) string) loadReport {
	l := loadReport{
		Table:    line(load.Table, maxName),
		Mode:     string(load.Mode),
		Error:    line(load.Error, maxError),
		Counters: counters(load),
		Reasons:  reasons(load.RejectCounts),
		Warnings: warnings(load),
		Notes:    notes(load),
	}
	if load.Status == job.Failed {
		l.Error = "The load failed: " + l.Error
	}
	if load.Rejected == 0 {
		return l
	}
	for _, name := range load.RejectFiles {
		file := rejectFile{Name: line(name, maxError)}
		if reload != nil && load.Committed() {
			file.Command = line(reload(name), maxCommand)
		}
		l.RejectFiles = append(l.RejectFiles, file)
	}
	return l
}

func counters(load job.LoadRecord) (shown []counter) {
	for _, c := range []struct {
		name  string
		rows  int64
		alarm bool
	}{
		{"read", load.Read, false},
		{"created", load.Created, false},
		{"updated", load.Updated, false},
		{"deleted", load.Deleted, false},
		{"unchanged", load.Unchanged, false},
		{"skipped", load.Skipped, false},
		{"rejected", load.Rejected, true},
		{"with a warning", load.Warned, true},
		{"removed", load.Removed, load.Removed > load.Created},
		{"cleared first", load.Cleared, load.Cleared > load.Created},
	} {
		if c.rows > 0 || (c.name == "read" && load.Committed()) {
			shown = append(shown, counter{c.name, humanize.Comma(c.rows), c.alarm})
		}
	}
	return shown
}

func reasons(counts []job.RejectCount) (shown []pair) {
	var others int64
	for i, c := range counts {
		if i >= maxReasons {
			others += c.Count
			continue
		}
		reason := fmt.Sprintf("%s (%s)", meaning(c.Reason), c.Reason)
		if c.Column != "" {
			reason = line(c.Column, maxName) + ": " + reason
		}
		shown = append(shown, pair{reason, count(c.Count, "row")})
	}
	if others > 0 {
		shown = append(shown, pair{"other reasons", count(others, "row")})
	}
	return shown
}

func warnings(load job.LoadRecord) (shown []pair) {
	for _, sample := range load.WarningSamples[:min(len(load.WarningSamples), maxReasons)] {
		shown = append(shown, pair{line(sample.Detail, maxName), fmt.Sprint("line ", sample.Line)})
	}
	if more := load.Warned - int64(len(shown)); more > 0 {
		shown = append(shown, pair{count(more, "more row"), "and"})
	}
	return shown
}

func notes(load job.LoadRecord) (shown []string) {
	if load.TableCreated && load.Committed() {
		shown = append(shown, "The table was not there, and has been created.")
	}
	for _, note := range []struct {
		label string
		names []string
	}{
		{"Columns that the file lacks: ", load.MissingColumns},
		{"Headers that were ignored: ", load.IgnoredColumns},
		{"Sheets that were ignored: ", load.IgnoredSheets},
		{"Columns in which a step could not be applied: ", slices.Sorted(maps.Keys(load.TransformFailures))},
	} {
		if len(note.names) > 0 {
			shown = append(shown, note.label+list(note.names))
		}
	}
	return shown
}

func meaning(code reject.Code) string {
	return cmp.Or(map[reject.Code]string{
		reject.MalformedRow:        "the row is broken",
		reject.NotData:             "the row looks like a total, a note or a header",
		reject.MissingFieldValue:   "a required value is empty",
		reject.InvalidFieldValue:   "the value is not valid",
		reject.UnknownReference:    "it refers to a row that does not exist",
		reject.DataAlreadyExists:   "the row is already there",
		reject.UnknownData:         "there is no such row to update",
		reject.NotFound:            "there is no such row to delete",
		reject.DuplicateObject:     "another row has the same value",
		reject.HardLimitExceeded:   "the table is full",
		reject.ConstraintViolation: "the database refused the row",
	}[code], "refused")
}

func fileName(file job.FileRecord) string {
	if file.Name == pushedName {
		return "pushed rows"
	}
	if file.Entry != "" {
		return line(file.Entry, maxName) + " in " + line(file.Name, maxName)
	}
	return line(file.Name, maxName)
}

// line makes someone else's text safe to show: it cannot start a line or a header
// of its own, nor turn the text around it backwards.
func line(s string, limit int) string {
	runes := []rune(s)
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	for i, r := range runes {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			runes[i] = ' '
		}
	}
	return string(runes)
}

func list(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNames)] {
		shown = append(shown, line(name, maxName))
	}
	s := strings.Join(shown, ", ")
	if more := len(names) - len(shown); more > 0 {
		s += " and " + strconv.Itoa(more) + " more"
	}
	return s
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func took(d time.Duration) string {
	if d < time.Second {
		return "under a second"
	}
	return d.Round(time.Second).String()
}
