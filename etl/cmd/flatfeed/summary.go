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
)

// A summary prints an execution for a person: what happened, and what to do next.
type summary struct {
	*printer
	// rejectFolder is empty if the reject files are not on this machine.
	rejectFolder string
	// whole leaves out no file and no reason.
	whole       bool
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
	mostCommands   = 5
)

func (s *summary) print(record job.Record) {
	listed := 0
	unlisted := map[job.Status]int{job.Skipped: record.UnlistedSkipped, job.Success: record.UnlistedLoaded, job.Failed: record.UnlistedFailed}
	for _, file := range record.Files {
		quiet := file.Status == job.Success || file.Status == job.Skipped
		tooMany := (listed >= mostFiles && file.Status != job.Failed) || (quiet && len(record.Files) > mostQuietFiles)
		if tooMany && !s.whole && !shrinks(file) {
			unlisted[file.Status]++
			continue
		}
		listed++
		s.file(file, record.DryRun)
	}
	for _, status := range slices.Sorted(maps.Keys(unlisted)) {
		if files := unlisted[status]; files > 0 {
			s.line("%s  %s", s.status(status, 7), count(int64(files), "file"))
		}
	}
	s.failure("", record.Failure)
	for _, waiting := range record.Waiting {
		s.prose("", "Not loaded yet: "+waiting)
	}
	if record.Interrupted != "" {
		s.line("An earlier execution was interrupted, and may have loaded files. Its id, for flatfeed history, is %s.", record.Interrupted)
	}
	if len(record.Files) > 0 || record.Error != "" {
		s.line("")
	}
	took := max(record.Duration(), time.Millisecond).Round(time.Millisecond)
	s.line("%s: %s in %s, %s", record.Job, s.status(record.Status, 0), took, inWords(record.Total(), record.DryRun))
}

func shrinks(file job.FileRecord) bool {
	return slices.ContainsFunc(file.Loads, func(load job.LoadRecord) bool { return load.Shrank() > 0 })
}

func inWords(total etl.Counters, dryRun bool) string {
	written := "written"
	if dryRun {
		written = "would be written"
	}
	text := fmt.Sprintf("%s %s, %d rejected", count(total.Written(), "row"), written, total.Rejected)
	if total.Warned > 0 {
		text += fmt.Sprintf(", %d with a warning", total.Warned)
	}
	return text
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
	if failure.Error != "" && !slices.Contains(s.said, failure.Error) {
		s.said = append(s.said, failure.Error)
		s.prose(indent, failure.Error)
	}
}

func (s *summary) load(load job.LoadRecord, dryRun bool) {
	// What a load had counted when something else stopped it says nothing of the file.
	stopped := load.Status == job.Failed && !errors.Is(load.Err, etl.ErrTooManyRejects) && len(load.RejectFiles) == 0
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
	s.tableChanges(load, dryRun)
	s.list("sheets with data that were not read", load.IgnoredSheets)
	s.list("not in the file, so left alone", load.MissingColumns)
	s.list("not loaded, since no column takes them", load.IgnoredColumns)
	var failures []string
	for _, column := range slices.Sorted(maps.Keys(load.TransformFailures)) {
		failures = append(failures, fmt.Sprintf("%s (%d)", column, load.TransformFailures[column]))
	}
	s.list("values that a step could not change", failures)
	s.reasons(load.RejectCounts, examplesOf(load), "")
	s.reasons(load.WarningCounts, load.WarningSamples, "with a warning")
	s.rejectFiles(load)
}

// rejectFiles lists a load's reject files, unless it has no rejects: per_stage writes its files even then.
func (s *summary) rejectFiles(load job.LoadRecord) {
	if load.Rejected == 0 {
		return
	}
	label := "reject file:"
	if len(load.RejectFiles) > 1 {
		s.line("%sa reject file for each stage, with or without rows:", indent)
		label = " "
	}
	for _, name := range load.RejectFiles {
		if s.rejectFolder != "" {
			name = filepath.Join(s.rejectFolder, filepath.FromSlash(name))
		}
		s.line("%s%s %s", indent, label, name)
		if load.Status != job.Warning {
			continue
		}
		if s.rejectFolder == "" || len(load.RejectFiles) > 1 {
			name = anyFile
		}
		s.correctable = append(s.correctable, name)
	}
}

// anyFile stands in a command for a reject file that the reader must name.
const anyFile = "CORRECTED_FILE"

// tableChanges says what the counters do not make plain.
func (s *summary) tableChanges(load job.LoadRecord, dryRun bool) {
	created := "was created"
	shrank := "shrank"
	if dryRun {
		created = "would be created"
		shrank = "would shrink"
	}
	if load.TableCreated {
		s.line("%sthe table %s", indent, created)
	}
	if rows := load.Shrank(); rows > 0 {
		s.line("%s%s", indent, s.paint(yellow, fmt.Sprintf("the table %s by %s", shrank, count(rows, "row"))))
	}
	if load.SkippedLines > 0 {
		s.line("%s%s passed over, as no part of the table", indent, count(load.SkippedLines, "line"))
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

// examplesOf returns a load's samples, and an example of each reason that comes further down. A stored record has only the first.
func examplesOf(load job.LoadRecord) []job.RejectSample {
	var examples []job.RejectSample
	for _, r := range load.RejectExamples {
		examples = append(examples, job.RejectSample{Line: r.Line, Column: r.Column, Reason: r.Code, Detail: r.Detail, Value: r.Value, Cells: r.Cells})
	}
	return append(examples, load.RejectSamples...)
}

// reasons prints the most frequent reasons, each with an example. A label takes the place of their codes.
func (s *summary) reasons(counts []job.RejectCount, examples []job.RejectSample, label string) {
	shown := counts
	if !s.whole {
		shown = counts[:min(len(counts), mostReasons)]
	}
	for _, reason := range shown {
		column := ""
		if reason.Column != "" {
			column = " in " + cut(reason.Column, 40)
		}
		s.line("%s%s%s", indent, s.paint(yellow, fmt.Sprintf("%d %s", reason.Count, cmp.Or(label, string(reason.Reason)))), column)
		same := func(r job.RejectSample) bool { return r.Column == reason.Column && r.Reason == reason.Reason }
		if i := slices.IndexFunc(examples, same); i >= 0 {
			s.example(examples[i])
		}
	}
	if more := len(counts) - len(shown); more > 0 {
		s.line("%sand %s", indent, count(int64(more), "more reason"))
	}
}

func (s *summary) example(sample job.RejectSample) {
	value := sample.Value
	if value == "" && len(sample.Cells) == 1 {
		value = sample.Cells[0]
	}
	if value != "" {
		value = ` has "` + cut(value, 50) + `"`
	}
	detail := strings.TrimPrefix(sample.Detail, sample.Column+": ")
	s.prose(indent+"  ", fmt.Sprintf("line %d%s: %s", sample.Line, value, cut(detail, 240)))
}

// advise says what to do next, once the record has been printed.
func (s *summary) advise(r request, record job.Record) {
	if r.definition.Job.AdHoc && record.Setting == "" && !record.Retryable() && (record.Status == job.Failed || record.Status == job.Warning) {
		s.line("Settings are flags here, as skip_footer is --skip-footer; any other goes after --set.")
	}
	switch {
	case record.Status == job.Failed:
		s.next("%s", s.afterFailure(r, record))
	case record.DryRun && record.Status == job.Warning:
		s.next("this dry run kept nothing; change the settings if those rows are sound, or run without --dry-run to load the others")
	case record.DryRun && record.Status == job.Success:
		s.next("this dry run kept nothing; run without --dry-run to load")
	case record.Status == job.Skipped:
		s.line("%s", whySkipped(r, record))
	}
	if len(s.correctable) == 0 || record.DryRun {
		return
	}
	s.next("correct the cells in the reject file, or the settings, and load it:")
	if len(s.correctable) > mostCommands || slices.Contains(s.correctable, anyFile) {
		s.correctable = []string{anyFile}
	}
	for _, path := range s.correctable {
		s.line("      %s", r.reload(path))
	}
}

func (s *summary) afterFailure(r request, record job.Record) string {
	isMissing := func(file job.FileRecord) bool { return file.Status == job.Missing && !file.Optional }
	switch flag := r.flagFor.flag(record.Failure, ""); {
	case s.interrupted:
		return "the load under way was rolled back; run the same command to do it again"
	case slices.ContainsFunc(record.Files, isMissing):
		return "deliver the missing file and run again, or mark it optional: true; the run date was " + record.Date + ", and --date sets another"
	case errors.Is(record.Err, etl.ErrCommitUnknown):
		return "run the same command, which loads the file only if it did not commit"
	case record.Retryable():
		return "a failed load changes nothing; run the same command once the cause is gone"
	case errors.Is(record.Err, etl.ErrTooManyRemoved):
		return "a failed load changes nothing; if the file is whole and those rows should go, run again with --force"
	case flag != "":
		return "a failed load changes nothing; correct the file or, if it is right as it is, run again with " + flag
	}
	return "a failed load changes nothing; correct the file or its settings, and run the same command"
}

func whySkipped(r request, record job.Record) string {
	switch {
	case len(record.Waiting) > 0:
		return "Nothing is ready to load."
	case !slices.ContainsFunc(record.Files, func(file job.FileRecord) bool { return file.Status == job.Skipped }):
		return "There was no file to load."
	case r.options.Force:
		return "Nothing was loaded. A file that has been renamed, moved or deleted after its load must be put back, or given with --file."
	}
	return "Nothing is new. --force loads a file again, if it is still there."
}
