package job

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl/job/internal/redact"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/source"
)

// copies keeps each file that its server has removed once it was read, as a mailbox does, until all its loads have committed.
// A copy has the bytes as they were fetched, so an encrypted file stays encrypted.
type copies struct {
	job      *Job
	recorder *recorder
	dryRun   bool
	// kept goes by the file's name in the job's location.
	kept map[string]keptCopy
}

// A keptCopy is where a file's copy is, or why there is none.
type keptCopy struct {
	location source.Location
	name     string
	err      error
}

// copiesFolder is in the reject location. It is below that of the job's reject files, so that their time limit does not reach it.
func (j *Job) copiesFolder() string { return fsutil.DistinctName(j.Name) + "/fetched" }

// keep stores a copy in the reject location, or else in the temporary folder. It overwrites none.
func (c *copies) keep(ctx context.Context, name string, fetched *io.SectionReader) {
	kept := keptCopy{location: c.job.Rejects.location(), name: path.Join(c.job.copiesFolder(), path.Base(name))}
	if _, err := kept.location.Stat(ctx, kept.name); err == nil {
		kept.name = path.Join(c.job.copiesFolder(), c.recorder.id(), name)
	}
	if err := kept.location.Put(ctx, kept.name, fetched); err != nil {
		kept = keepInTemp(ctx, name, fetched)
		if kept.err != nil {
			kept.err = errors.Join(err, kept.err)
		}
	}
	c.kept[name] = kept
}

func keepInTemp(ctx context.Context, name string, fetched *io.SectionReader) keptCopy {
	folder, err := os.MkdirTemp("", "flatfeed-fetched-")
	if err != nil {
		return keptCopy{err: err}
	}
	kept := keptCopy{location: source.Dir(folder), name: path.Base(name)}
	kept.err = kept.location.Put(ctx, kept.name, io.NewSectionReader(fetched, 0, fetched.Size()))
	return kept
}

// settle removes the copies of the files that are done with, and names each of the others in its file's record.
func (c *copies) settle(ctx context.Context, outcomes []*outcome) {
	needed := make(map[string]bool)
	for _, o := range outcomes {
		name := o.task.Info.Name
		if kept, has := c.kept[name]; has && (!o.done || c.dryRun) {
			needed[name] = true
			if o.file == nil {
				o.file = newFileRecord(o.task)
			}
			o.file.addNote(kept.note())
			c.recorder.announce(ctx)
		}
	}
	for name, kept := range c.kept {
		if !needed[name] && kept.err == nil {
			c.recorder.warn(ctx, "removing the copy of a loaded file failed", kept.location.Remove(context.WithoutCancel(ctx), kept.name))
		}
	}
}

func (k keptCopy) note() string {
	if k.err != nil {
		return "its server removed the file once it had been read, and it must be sent again, since no copy could be kept: " + redact.Secrets(k.err.Error())
	}
	return "its server removed the file once it had been read, and a copy is kept as " + addressOf(k.location, k.name) + ": deliver that again, or give it to a run as its input"
}

// addressOf says for a person where a file of a location is.
func addressOf(location source.Location, name string) string {
	root, ok := nameOf(location)
	if !ok {
		return name + " in the reject location"
	}
	return redact.Secrets(strings.TrimSuffix(filepath.ToSlash(root), "/") + "/" + name)
}

// addNote tells of a file that is no longer in the location, so that trying again cannot load it.
func (f *FileRecord) addNote(note string) {
	if f.Err == nil {
		f.Status = worse(f.Status, Warning)
		f.Failure = Failure{Error: note, Err: errors.New(note)}
		return
	}
	for i := range f.Loads {
		if load := &f.Loads[i]; load.Error == f.Error {
			load.Error += "; " + note
			load.Transient = false
		}
	}
	f.Error += "; " + note
	f.Transient = false
}
