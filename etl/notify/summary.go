package notify

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/flatfeed/flatfeed/etl/job"
)

// The totals sort a record's files by what a reader has to do about them.
type totals struct {
	missing, absent, failed, warned []string
	// read and rejected count the rows of the loads that committed.
	loads, read, rejected int64
	transient, faulty     bool
}

func newTotals(record job.Record) (t totals) {
	for _, file := range record.Files {
		name := fileName(file)
		switch {
		case file.Status == job.Missing && file.Optional:
			t.absent = append(t.absent, name)
		case file.Status == job.Missing:
			t.missing = append(t.missing, name)
		case file.Status == job.Failed:
			t.failed = append(t.failed, name)
			t.transient = t.transient || file.Transient
			t.faulty = t.faulty || !file.Transient
		case file.Status == job.Warning && file.Error != "":
			t.warned = append(t.warned, name)
		}
		for _, load := range file.Loads {
			if committed(load) {
				t.loads++
				t.read += load.Read
				t.rejected += load.Rejected
			}
		}
	}
	return t
}

// summarise says what happened, the worst first, and what to do about it.
func (r *report) summarise(record job.Record) {
	t := newTotals(record)
	say := func(headline, fact string) {
		if r.Headline == "" {
			r.Headline = headline
		} else {
			r.Facts = append(r.Facts, fact)
		}
	}
	do := func(step string) { r.Steps = append(r.Steps, step) }

	if len(t.missing) > 0 {
		say(some(t.missing, "Required file %s is missing", "%s required files are missing"), "")
		do("Ask the sender for what is missing. If it was sent, check its name and its folder.")
		do("Once all required files are there, run the job again or wait for its next run.")
	}
	if len(t.failed) > 0 {
		failed := some(t.failed, "Could not load %s", "Could not load %s files")
		say(failed, failed+".")
	}
	if t.faulty {
		do("Read the error below, correct the file or the job, and deliver the file again.")
	}
	if record.Status == job.Failed && r.Headline == "" {
		say("The run could not be completed", "")
		r.Facts = append(r.Facts, line(record.Error, maxError))
		t.transient = true
	}
	if t.transient {
		do("Check that the server or database in the error can be reached and used. The next run takes up what was not loaded.")
	}
	if t.rejected > 0 {
		rejected := fmt.Sprintf("%s of %s rejected", humanize.Comma(t.rejected), count(t.read, "row"))
		say(rejected, rejected+".")
		do("Open the reject file named below, in the job's reject location. It has each rejected row, with the reason.")
		do("Correct the cells and load that file alone: flatfeed run JOB --file FILE")
	}
	if len(t.warned) > 0 {
		warned := some(t.warned, "File %s needs attention", "%s files need attention")
		say(warned, warned+".")
		do("Read the note under each file that needs attention.")
	}
	switch loaded := count(t.read-t.rejected, "row") + " loaded"; {
	case t.loads > 0:
		say(loaded, count(t.read-t.rejected, "other row")+" loaded.")
	case record.Status == job.Failed:
		say("", "Nothing was loaded.")
	default:
		say("Nothing new to load", "Nothing was loaded.")
	}
	if len(t.absent) > 0 {
		r.Facts = append(r.Facts, some(t.absent, "Optional file %s is missing.", "%s optional files are missing."))
		if len(r.Steps) == 0 {
			r.Aside = ", " + count(len(t.absent), "optional file") + " missing"
			do("Nothing: the job does not need an optional file. If you expected one, ask its sender.")
		}
	}
	if len(r.Steps) == 0 {
		do("Nothing: all is well.")
	}
}

// some speaks of one file by its name, and of several by their number.
func some(names []string, one, many string) string {
	if len(names) == 1 {
		return fmt.Sprintf(one, names[0])
	}
	return fmt.Sprintf(many, humanize.Comma(int64(len(names))))
}
