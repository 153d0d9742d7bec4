package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/reject"
)

// A summary prints an execution for a person: what happened, and what to do next.
type summary struct {
	*printer
	// rejectFolder is empty if the reject files are not on this machine.
	rejectFolder string
	// reload spells the command that loads a reject file.
	reload func(rejects string) string
	// flagsFor, if set, returns the flags that may mend an error.
	flagsFor    func(message string) string
	interrupted bool
	// said has the errors that were printed, since a file and the execution repeat their first.
	said []string
	// correctable are the reject files of loads that committed.
	correctable []string
}

const (
	mostQuietFiles = 10
	mostFiles      = 40
	mostReasons    = 5
)

func (s *summary) print(record job.Record) {
	listed := 0
	unlisted := make(map[job.Status]int)
	for _, file := range record.Files {
		quiet := file.Status == job.Success || file.Status == job.Skipped
		if (listed >= mostFiles && file.Status != job.Failed) || (quiet && len(record.Files) > mostQuietFiles) {
			unlisted[file.Status]++
			continue
		}
		listed++
		s.file(file, record.DryRun)
	}
	for _, status := range slices.Sorted(maps.Keys(unlisted)) {
		s.line("%s  %s", s.status(status, 7), count(int64(unlisted[status]), "file"))
	}
	s.failure("", record.Failure)
	var total job.LoadRecord
	for _, file := range record.Files {
		for _, load := range file.Loads {
			total.Written = total.Written + load.Written
			total.Rejected = total.Rejected + load.Rejected
		}
	}
	written := "written"
	if record.DryRun {
		written = "would be written"
	}
	if len(record.Files) > 0 || record.Error != "" {
		s.line("")
	}
	s.line("%s: %s in %s, %s %s, %d rejected", record.Job, s.status(record.Status, 0),
		max(record.FinishedAt.Sub(record.StartedAt), time.Millisecond).Round(time.Millisecond), count(total.Written, "row"), written, total.Rejected)
	s.advise(record)
}

func count(n int64, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

const indent = "         "

func (s *summary) file(file job.FileRecord, dryRun bool) {
	name := file.Name
	if file.Entry != "" {
		name += " (" + file.Entry + ")"
	}
	switch {
	case file.Status == job.Missing && file.Optional:
		s.line("%s  %s, which is optional", s.status(file.Status, 7), name)
	case file.Status == job.Missing:
		s.line("%s  %s", s.paint(red, string(file.Status)), name)
	case len(file.Loads) == 0:
		s.line("%s  %s", s.status(file.Status, 7), name)
	}
	for _, load := range file.Loads {
		s.line("%s  %s -> %s (%s)", s.status(load.Status, 7), name, load.Table, load.Mode)
		s.load(load, dryRun)
	}
	s.failure(indent, file.Failure)
	if file.MovedTo != "" {
		s.line("%smoved to %s", indent, file.MovedTo)
	}
}

func (s *summary) failure(indent string, failure job.Failure) {
	if failure.Error != "" && !slices.ContainsFunc(s.said, func(said string) bool { return strings.HasSuffix(failure.Error, said) }) {
		s.said = append(s.said, failure.Error)
		s.prose(indent, failure.Error)
	}
}

func (s *summary) load(load job.LoadRecord, dryRun bool) {
	// What a load had counted when something else stopped it says nothing of the file.
	stopped := load.Status == job.Failed && !errors.Is(load.Err, etl.ErrTooManyRejects)
	if load.Status != job.Skipped && !stopped {
		s.line("%s%s", indent, load.Counters())
	}
	if load.Error != "" {
		s.said = append(s.said, load.Error)
		if s.interrupted && errors.Is(load.Err, context.Canceled) {
			load.Error = "interrupted after " + count(load.Read, "row")
		}
		s.prose(indent, load.Error)
	}
	if stopped {
		return
	}
	s.list("not in the file, so left alone", load.MissingColumns)
	s.list("not loaded, since no column takes them", load.IgnoredColumns)
	var failures []string
	for _, column := range slices.Sorted(maps.Keys(load.TransformFailures)) {
		failures = append(failures, fmt.Sprintf("%s (%d)", column, load.TransformFailures[column]))
	}
	s.list("values that a step could not change", failures)
	s.reasons(load)
	for _, name := range load.RejectFiles {
		if s.rejectFolder != "" {
			name = filepath.Join(s.rejectFolder, filepath.FromSlash(name))
		}
		s.line("%sreject file: %s", indent, name)
		if load.Status == job.Warning && load.Rejected > 0 && !dryRun {
			s.correctable = append(s.correctable, name)
		}
	}
}

func (s *summary) list(label string, names []string) {
	const most = 8
	if len(names) == 0 {
		return
	}
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, cmp.Or(cut(name, 40), "(no name)"))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	s.prose(indent, label+": "+strings.Join(shown, ", "))
}

func (s *summary) reasons(load job.LoadRecord) {
	for _, reason := range load.RejectCounts[:min(len(load.RejectCounts), mostReasons)] {
		column := ""
		if reason.Column != "" {
			column = " in " + cut(reason.Column, 40)
		}
		s.line("%s%s%s", indent, s.paint(yellow, fmt.Sprintf("%d %s", reason.Count, reason.Reason)), column)
		same := func(r reject.Reject) bool { return r.Column == reason.Column && r.Code == reason.Reason }
		if i := slices.IndexFunc(load.RejectExamples, same); i >= 0 {
			example := load.RejectExamples[i]
			value := example.Value
			if value == "" && len(example.Cells) == 1 {
				value = example.Cells[0]
			}
			if value != "" {
				value = ` has "` + cut(value, 50) + `"`
			}
			detail := strings.TrimPrefix(example.Detail, reason.Column+": ")
			s.prose(indent+"  ", fmt.Sprintf("line %d%s: %s", example.Line, value, cut(detail, 240)))
		}
	}
	if more := len(load.RejectCounts) - mostReasons; more > 0 {
		s.line("%sand %s", indent, count(int64(more), "more reason"))
	}
}

func (s *summary) advise(record job.Record) {
	missing := slices.ContainsFunc(record.Files, func(file job.FileRecord) bool { return file.Status == job.Missing && !file.Optional })
	switch {
	case record.Status == job.Failed && s.interrupted:
		s.next("the load under way was rolled back; run the same command to do it again")
	case missing:
		s.next("deliver the missing file and run again, or mark it optional: true; the run date was %s, and --date sets another", record.Date)
	case record.Status == job.Failed && record.Retryable():
		s.next("a failed load changes nothing; run the same command once the cause is gone")
	case record.Status == job.Failed && s.flagsFor != nil && s.flagsFor(record.Error) != "":
		s.next("a failed load changes nothing; run it again with %s", s.flagsFor(record.Error))
	case record.Status == job.Failed && strings.Contains(record.Error, " --"):
		s.next("a failed load changes nothing; correct the file, or run again with the flag named above")
	case record.Status == job.Failed:
		s.next("a failed load changes nothing; correct the file or its settings, and run the same command")
	case record.DryRun && record.Status == job.Warning:
		s.next("this dry run kept nothing; change the settings if those rows are sound, or run without --dry-run to load the others")
	case record.DryRun && record.Status == job.Success:
		s.next("this dry run kept nothing; run without --dry-run to load")
	case record.Status == job.Skipped && slices.ContainsFunc(record.Files, func(file job.FileRecord) bool { return file.Status == job.Skipped }):
		s.line("Nothing is new. --force loads a file again.")
	case record.Status == job.Skipped:
		s.line("There was no file to load.")
	}
	if len(s.correctable) == 0 {
		return
	}
	path := "CORRECTED_FILE"
	if len(s.correctable) == 1 && s.rejectFolder != "" {
		path = s.correctable[0]
	}
	s.next("correct the cells in the reject file, or the settings, and load it:")
	s.line("      %s", s.reload(path))
}
