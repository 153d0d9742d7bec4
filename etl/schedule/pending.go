package schedule

import (
	"maps"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

// A version is a file as a listing shows it. Time is in nanoseconds since 1970.
type version struct {
	Size int64 `json:"size"`
	Time int64 `json:"time"`
}

func versionOf(file source.FileInfo) version { return version{file.Size, file.ModTime.UnixNano()} }

// An attempt is a version of a file that has had its run, and so is no reason for another.
type attempt struct {
	version
	// Failed keeps the file out of later runs too.
	Failed bool `json:"failed,omitempty"`
	// NotLoaded says that the run did not load the file, so that the ledger knows nothing of it.
	NotLoaded bool `json:"lasting,omitempty"`
}

// A listedFile says since when this process has seen a file unchanged. The file's own
// time is no guide: it comes from another clock, and an upload may set it to anything.
type listedFile struct {
	version
	since time.Time
}

// pendingFiles are the files that wait in a job's location. Both maps go by the file's name.
type pendingFiles struct {
	listedAt time.Time
	listed   map[string]listedFile
	attempts map[string]attempt
}

// update takes a new listing, and forgets the files that are gone or have changed.
func (p *pendingFiles) update(deliveries []job.Delivery, now time.Time) {
	listed := map[string]listedFile{}
	for _, d := range deliveries {
		for _, file := range d.Files {
			known, ok := p.listed[file.Name]
			if !ok || known.version != versionOf(file) {
				known = listedFile{versionOf(file), now}
			}
			listed[file.Name] = known
		}
	}
	p.listed = listed
	p.listedAt = now
	maps.DeleteFunc(p.attempts, func(name string, a attempt) bool { return listed[name].version != a.version })
}

// merge adds the stored attempts of the files that still wait.
func (p *pendingFiles) merge(stored map[string]attempt) {
	for name, a := range stored {
		if p.listed[name].version == a.version {
			p.attempts[name] = a
		}
	}
}

func (p *pendingFiles) attemptOf(file source.FileInfo) (attempt, bool) {
	a, ok := p.attempts[file.Name]
	return a, ok && a.version == versionOf(file)
}

// anyNew reports whether any of the files has not had its run.
func (p *pendingFiles) anyNew(files []source.FileInfo) bool {
	return slices.ContainsFunc(files, func(file source.FileInfo) bool {
		_, tried := p.attemptOf(file)
		return !tried
	})
}

// withoutFailed leaves out the files that have failed on their content.
func (p *pendingFiles) withoutFailed(files []source.FileInfo) []source.FileInfo {
	return slices.DeleteFunc(slices.Clone(files), func(file source.FileInfo) bool {
		a, tried := p.attemptOf(file)
		return tried && a.Failed
	})
}

// settled returns the leading files that have not changed for long enough, and
// when the next one will have: the zero time if there is none.
func (p *pendingFiles) settled(files []source.FileInfo, settle time.Duration) ([]source.FileInfo, time.Time) {
	for i, file := range files {
		if at := p.listed[file.Name].since.Add(settle); at.After(p.listedAt) {
			return files[:i], at
		}
	}
	return files, time.Time{}
}

// A fileOutcome is what a run did with a file, over all the entries of the job that take it.
type fileOutcome struct {
	failed, transient, loaded, heldBack bool
}

func outcomes(record job.Record) map[string]fileOutcome {
	all := map[string]fileOutcome{}
	for _, file := range record.Files {
		before := all[file.Name]
		all[file.Name] = fileOutcome{
			failed:    before.failed || file.Status == job.Failed,
			transient: before.transient || file.Transient,
			loaded:    file.Status == job.Success || (file.Status == job.Warning && file.Error == ""),
			heldBack:  file.Status == job.Warning && len(file.Loads) == 0,
		}
	}
	return all
}

// addAttempts notes which files have had their run, and reports whether any of them did not
// load. Moves says that the job takes loaded files away.
func (p *pendingFiles) addAttempts(files []source.FileInfo, record job.Record, moves bool) (anyNotLoaded bool) {
	all := outcomes(record)
	retry := worthRetrying(record)
	clean := record.Error == "" && record.Status != job.Warning
	for _, file := range files {
		outcome := all[file.Name]
		failed := outcome.failed && !outcome.transient
		switch {
		case moves && !failed && (outcome.loaded || clean):
			// It has been taken away, so a file of that name is a new one, even with the same size and time.
			delete(p.listed, file.Name)
		case failed || !retry:
			notLoaded := failed || outcome.heldBack || (record.Status == job.Failed && !outcome.loaded)
			p.attempts[file.Name] = attempt{version: versionOf(file), Failed: failed, NotLoaded: notLoaded}
			anyNotLoaded = anyNotLoaded || notLoaded
		}
	}
	return anyNotLoaded
}

// notLoaded returns the attempts that other processes need, and this one after a restart. The ledger has the rest.
func (p *pendingFiles) notLoaded() map[string]attempt {
	attempts := maps.Clone(p.attempts)
	maps.DeleteFunc(attempts, func(_ string, a attempt) bool { return !a.NotLoaded })
	return attempts
}

// worthRetrying reports whether a run failed for a passing cause. A file that loaded and could not be moved does
// not count: to back off for that would hold up the later ones, for ever where the location is read-only.
func worthRetrying(record job.Record) bool {
	return (record.Status == job.Failed && record.Transient) ||
		slices.ContainsFunc(record.Files, func(f job.FileRecord) bool { return f.Status == job.Failed && f.Transient })
}
