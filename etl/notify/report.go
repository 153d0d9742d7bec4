package notify

import (
	"cmp"
	"fmt"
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
)

// A report is a record put into words. Each of its strings is one line. It is
// made of names and counts alone: samples, which can hold cells, are never read.
type report struct {
	Job    string
	Status job.Status
	// Headline says what happened, Facts adds to it, and Steps say what to do.
	Headline string
	Facts    []string
	Steps    []string
	// Aside follows the headline in the subject, which has no room for facts.
	Aside    string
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
	Notes       []string
	RejectFiles []string
}

type pair struct{ Name, Value string }

type counter struct {
	Name, Value string
	Alarm       bool
}

func newReport(record job.Record) report {
	r := report{Job: line(record.Job, maxName), Status: record.Status}
	r.summarise(record)

	files := slices.Clone(record.Files)
	slices.SortStableFunc(files, func(a, b job.FileRecord) int { return urgency(b) - urgency(a) })
	for _, file := range files[:min(len(files), maxFiles)] {
		f := newFileReport(file)
		if file.Status == job.Skipped && record.Status != job.Failed {
			f.Label = "Skipped: nothing new"
		}
		r.Files = append(r.Files, f)
	}
	if more := len(files) - len(r.Files) + record.UnlistedSkipped; more > 0 {
		r.Unlisted = "Not shown: " + count(more, "more file") + "."
	}

	r.Details = []pair{
		{"Run date", record.Date},
		{"Started", record.StartedAt.Format("2006-01-02 15:04:05 MST")},
		{"Took", took(record.FinishedAt.Sub(record.StartedAt))},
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

func newFileReport(file job.FileRecord) fileReport {
	f := fileReport{Name: fileName(file), Status: file.Status, Note: line(file.Error, maxError)}
	switch {
	case file.Status == job.Missing && file.Optional:
		f.Label = "Missing (optional)"
		f.Quiet = true
		f.Note = ""
	case file.Status == job.Missing:
		f.Label = "Missing (required)"
		f.Note = ""
	case file.Status == job.Skipped:
		f.Label = "Not loaded in this run"
		f.Quiet = true
	case file.Status == job.Failed:
		f.Label = "Failed" + map[etl.Phase]string{
			etl.Retrieve: " while it was fetched", etl.Validation: " while it was checked", etl.Write: " while it was written",
		}[file.Stage]
	case file.Status == job.Success:
		f.Label = "Loaded"
	case !slices.ContainsFunc(file.Loads, committed):
		f.Label = "Needs attention"
	case file.Error == "":
		f.Label = "Loaded, with rejected rows"
	default:
		f.Label = "Loaded, and needs attention"
	}
	for _, load := range file.Loads {
		if load.Status == job.Failed && load.Error == file.Error {
			f.Note = ""
		}
		if load.Status == job.Failed || committed(load) {
			f.Loads = append(f.Loads, newLoadReport(load))
		}
	}
	return f
}

func committed(load job.LoadRecord) bool {
	return load.Status == job.Success || load.Status == job.Warning
}

func newLoadReport(load job.LoadRecord) loadReport {
	l := loadReport{Table: line(load.Table, maxName), Mode: string(load.Mode), Error: line(load.Error, maxError)}
	for _, c := range []struct {
		name string
		rows int64
	}{
		{"read", load.Read}, {"created", load.Created}, {"updated", load.Updated}, {"deleted", load.Deleted},
		{"unchanged", load.Unchanged}, {"rejected", load.Rejected}, {"cleared first", load.Cleared},
	} {
		if c.rows > 0 || (c.name == "read" && committed(load)) {
			l.Counters = append(l.Counters, counter{c.name, humanize.Comma(c.rows), c.name == "rejected"})
		}
	}
	var others int64
	for i, c := range load.RejectCounts {
		if i >= maxReasons {
			others += c.Count
			continue
		}
		reason := fmt.Sprintf("%s (%s)", meaning(c.Reason), c.Reason)
		if c.Column != "" {
			reason = line(c.Column, maxName) + ": " + reason
		}
		l.Reasons = append(l.Reasons, pair{reason, count(c.Count, "row")})
	}
	if others > 0 {
		l.Reasons = append(l.Reasons, pair{"other reasons", count(others, "row")})
	}
	if len(load.MissingColumns) > 0 {
		l.Notes = append(l.Notes, "Columns that the file lacks: "+list(load.MissingColumns))
	}
	if len(load.IgnoredColumns) > 0 {
		l.Notes = append(l.Notes, "Headers that were ignored: "+list(load.IgnoredColumns))
	}
	if load.Rejected > 0 {
		for _, name := range load.RejectFiles {
			l.RejectFiles = append(l.RejectFiles, line(name, maxError))
		}
	}
	return l
}

func meaning(code reject.Code) string {
	return cmp.Or(map[reject.Code]string{
		reject.MalformedRow:        "the row is broken",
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
