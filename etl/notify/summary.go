package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flatfeed/flatfeed/etl/job"
)

// pushedName is what a record calls pushed rows, in place of a file's name.
const pushedName = "(pushed)"

// A summary is the top of a mail: what happened, the worst first, and what to do about it.
type summary struct {
	Headline string
	Facts    []string
	Steps    []step
	// Aside follows the headline in the subject, which has no room for facts.
	Aside string
	// Alarm says that rows were lost, which a banner must not show in green.
	Alarm bool
}

// A step is something for the reader to do. Command, if there is one, does it.
type step struct{ Text, Command string }

// say adds a sentence, without its full stop. The first is the headline.
func (s *summary) say(sentence string) {
	if s.Headline == "" {
		s.Headline = sentence
		return
	}
	s.Facts = append(s.Facts, strings.TrimSuffix(sentence, ".")+".")
}

func (s *summary) do(text, command string) {
	next := step{text, line(command, maxCommand)}
	if !slices.Contains(s.Steps, next) && len(s.Steps) < maxSteps {
		s.Steps = append(s.Steps, next)
	}
}

func newSummary(record job.Record, settings Settings) summary {
	var s summary
	t := newTotals(record)
	if !record.Deadline.IsZero() && len(t.missing) > 0 {
		s.say(deadlineOf(record) + " was missed")
	}
	s.sayMissing(record, t, settings)
	s.sayFailed(record, t, settings)
	s.sayShrunk(t)
	s.sayRejected(t, settings)
	s.sayWarned(record, t, settings)
	s.sayLoaded(record, t)
	if len(t.missingOptional) > 0 {
		s.say(some(t.missingOptional, "Optional file %s is missing", "%s optional files are missing"))
		if len(s.Steps) == 0 {
			s.Aside = ", " + count(len(t.missingOptional), "optional file") + " missing"
			s.do("Nothing: the job does not need an optional file. If you expected one, ask its sender.", "")
		}
	}
	s.sayWaiting(record)
	if len(s.Steps) == 0 {
		s.do("Nothing.", "")
	}
	return s
}

func deadlineOf(record job.Record) string {
	return "The deadline of " + record.Deadline.Format("2006-01-02 15:04 MST")
}

// sayWaiting tells of the files that wait for a marker.
func (s *summary) sayWaiting(record job.Record) {
	for _, reason := range record.Waiting[:min(len(record.Waiting), maxReasons)] {
		s.say("Not loaded yet: " + line(reason, maxError))
		s.do("A file loads once its marker has come. If that is overdue, ask the sender for it.", "")
	}
}

func (s *summary) sayMissing(record job.Record, t totals, settings Settings) {
	if len(t.missing) == 0 {
		return
	}
	if record.Deadline.IsZero() {
		s.say(some(t.missing, "Required file %s is missing", "%s required files are missing"))
	} else {
		s.say(some(t.missing, "Required file %s has not loaded", "%s required files have not loaded"))
	}
	s.do("Ask the sender for what is missing. If it was sent, the note below says what was looked for, and where.", "")
	s.do("Once all required files are there, wait for the job's next run, or run it now.", rerun(record, t.missing[0], settings))
}

func (s *summary) sayFailed(record job.Record, t totals, settings Settings) {
	if record.UnlistedFailed > 0 {
		s.say("Could not load " + count(len(t.failed)+record.UnlistedFailed, "file"))
	} else if len(t.failed) > 0 {
		s.say(some(t.failed, "Could not load %s", "Could not load %s files"))
	}
	for _, file := range t.failed {
		switch {
		case file.Name == pushedName:
			s.do("Read the error below. The caller was given it too, and has to send the rows again.", "")
		case overrides(file.Setting):
			s.doOverride(record, file, settings)
		case file.Transient:
			s.do(checkServers, "")
		default:
			s.do("Read the error below. Correct the file and deliver it again, or correct the job and run it.", rerun(record, file, settings))
		}
	}
	if !t.cutShort {
		return
	}
	if record.Deadline.IsZero() {
		s.say("The run could not be completed")
	} else {
		s.say(deadlineOf(record) + " could not be checked")
	}
	s.say("The cause: " + line(record.Error, maxError))
	s.do(checkServers, "")
}

const checkServers = "See to the cause, such as a server that cannot be reached or a process that was stopped. The next run takes up what was not loaded."

// overrides reports whether a failure's setting is an option of one run, and not a setting of the job.
func overrides(setting string) bool {
	return setting == "force" || setting == "accept_header" || setting == "date"
}

// doOverride says how to load a file that a guard has held back.
func (s *summary) doOverride(record job.Record, file job.FileRecord, settings Settings) {
	name := fileName(file)
	command := rerun(record, file, settings)
	switch file.Setting {
	case "force":
		s.do("Read the error below, and ask the sender of "+name+" for a correct file. If this one is correct, force it. That loads all files of its date, also those that have loaded before.", command)
	case "accept_header":
		s.do("The header of "+name+" has changed. If that is intended, accept it once.", command)
	default:
		s.do(name+" would put old data over new. Remove it, or load it by running the job for its date.", command)
	}
}

// rerun returns the command that runs the job for a file's date, with the option that the file's failure asks for.
func rerun(record job.Record, file job.FileRecord, settings Settings) string {
	date, err := time.Parse(time.DateOnly, cmp.Or(file.Date, record.Date))
	if settings.Rerun == nil || err != nil {
		return ""
	}
	return settings.Rerun(job.Options{Date: date, Force: file.Setting == "force", AcceptHeader: file.Setting == "accept_header"})
}

func (s *summary) sayShrunk(t totals) {
	var shrunk []tableChange
	for _, table := range t.tables {
		if table.lost > 0 {
			shrunk = append(shrunk, table)
		}
	}
	slices.SortStableFunc(shrunk, func(a, b tableChange) int { return cmp.Compare(b.lost, a.lost) })
	for i, table := range shrunk {
		if i == maxReasons {
			s.say(count(len(shrunk)-i, "more table") + " shrank")
			break
		}
		s.say(fmt.Sprintf("Table %s shrank by %s", line(table.name, maxName), count(table.lost, "row")))
	}
	if slices.ContainsFunc(shrunk, func(table tableChange) bool { return table.byAbsence }) {
		s.Alarm = true
		s.do("Rows that the file lacks were removed. If you did not expect so many, ask the sender for a complete file. The setting max_removed stops a load that would remove more than you allow.", "")
	}
}

func (s *summary) sayRejected(t totals, settings Settings) {
	if t.Rejected == 0 {
		return
	}
	s.say(fmt.Sprintf("%s of %s rejected", humanize.Comma(t.Rejected), count(t.Read, "row")))
	if t.pushed {
		s.do("The reject file named below has each rejected row, with the reason. Correct those rows and push them again.", "")
		return
	}
	s.do("Open the reject file named below. It has each rejected row, with the reason.", "")
	if settings.Reload == nil || len(t.rejectFiles) != 1 {
		s.do("Correct the cells, and give the corrected reject file to the job. The other rows have loaded already.", "")
		return
	}
	s.do("Correct the cells, and load the corrected reject file. The other rows have loaded already.", settings.Reload(t.rejectFiles[0]))
}

func (s *summary) sayWarned(record job.Record, t totals, settings Settings) {
	if len(t.needAttention) > 0 {
		s.say(some(t.needAttention, "File %s needs attention", "%s files need attention"))
	}
	for _, file := range t.needAttention {
		if overrides(file.Setting) {
			s.doOverride(record, file, settings)
		} else {
			s.do("Read the note under each file that needs attention.", "")
		}
	}
	if t.Warned > 0 {
		s.say("Warnings for " + count(t.Warned, "row"))
		s.do("The rows with a warning are in the table. Check the lines listed below, and have the sender correct any that are wrong.", "")
	}
	if record.Status == job.Warning && record.Error != "" {
		s.say("Note: " + line(record.Error, maxError))
		s.do("See to the cause of the note above. There is nothing to load again.", "")
	}
}

func (s *summary) sayLoaded(record job.Record, t totals) {
	loaded := t.Created + t.Updated + t.Unchanged
	switch {
	case t.loads == 0 && s.Headline == "":
		s.say("Nothing new to load")
	case t.loads == 0 && !t.cutShort && record.Deadline.IsZero():
		s.say("Nothing was loaded")
	case t.loads == 0:
		// A run that was cut short may have loaded files that its record does not list.
	case t.cutShort:
		s.say("At least " + count(loaded, "row") + " loaded")
	case loaded > 0 || t.Deleted == 0:
		s.say(count(loaded, "row") + " loaded")
	}
	if t.Deleted > 0 {
		s.say(count(t.Deleted, "row") + " deleted")
	}
	if t.Removed > 0 {
		s.say(count(t.Removed, "stored row") + " removed, as the file lacks them")
	}
	if t.Skipped > 0 {
		s.say(count(t.Skipped, "row") + " skipped")
	}
}

// some speaks of one file by its name, and of several by their number.
func some(files []job.FileRecord, one, many string) string {
	if len(files) == 1 {
		return fmt.Sprintf(one, fileName(files[0]))
	}
	return fmt.Sprintf(many, humanize.Comma(int64(len(files))))
}
