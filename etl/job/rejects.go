package job

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

func (r Rejects) location() source.Location {
	if r.Location == nil {
		return source.Dir("rejects")
	}
	return r.Location
}

// A rejectOutput is the reject files of one load.
type rejectOutput struct {
	// files has no Store in a dry run.
	files  reject.Files
	writer reject.Writer
	// vouch, if set, is called before anything is stored, and fails the load if its input cannot be trusted.
	vouch func(context.Context) error
	// sum tells which rows were rejected, and at which stages.
	sum uint64
}

func (x *execution) newRejects(file, table string, id func() string) *rejectOutput {
	if x.DryRun {
		return &rejectOutput{}
	}
	stem, _, _ := strings.Cut(path.Base(file), ".")
	return &rejectOutput{files: reject.Files{
		Store: rejectStore{x.job.Rejects.location()}, Layout: x.job.Rejects.Layout, ID: id,
		Name: fsutil.DistinctName(x.job.Name) + "/" + fsutil.SafeName(stem) + "." + fsutil.SafeName(table),
	}}
}

func (o *rejectOutput) Begin(ctx context.Context, feed reject.Feed) (_ reject.Writer, err error) {
	if o.files.Store != nil {
		o.writer, err = o.files.Begin(ctx, feed)
	}
	return o, err
}

func (o *rejectOutput) Write(r *reject.Reject) error {
	const fnvPrime = 1099511628211
	o.sum = (o.sum ^ uint64(r.Line<<3) ^ uint64(r.Stage)) * fnvPrime
	if o.writer == nil {
		return nil
	}
	return o.writer.Write(r)
}

func (o *rejectOutput) Commit(ctx context.Context) ([]string, error) {
	if o.vouch != nil {
		if err := o.vouch(ctx); err != nil {
			o.Abort()
			return nil, err
		}
	}
	if o.writer == nil {
		return nil, nil
	}
	return o.writer.Commit(ctx)
}

func (o *rejectOutput) Abort() {
	if o.writer != nil {
		o.writer.Abort()
	}
}

// A rejectStore lets a load with no rejects commit whatever the state of the
// location, unless an earlier attempt's file is seen there and cannot be removed.
type rejectStore struct{ source.Location }

func (s rejectStore) Remove(ctx context.Context, name string) error {
	err := s.Location.Remove(ctx, name)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, source.ErrUnreachable) {
		return nil
	}
	if _, unseen := s.Stat(ctx, name); unseen != nil {
		return nil //nolint:nilerr // no file is known to be there
	}
	return err
}

func digestOf(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key("", parts...))))
}

// generation is the same for every attempt until one commits. It stays that of
// the committed load only where the reject files would have the very same rows.
func (l *loading) generation() int {
	switch {
	case l.previous == nil:
		return 1
	case l.previous.Digest == l.content.digest && l.previous.RejectsSum == l.rejects.sum:
		return l.previous.Generation
	}
	return l.previous.Generation + 1
}

func (l *loading) rejectID() string {
	return digestOf(l.table, l.key, l.content.digest, strconv.FormatInt(l.task.Size, 10), strconv.Itoa(l.generation()))
}

// supersede removes the reject files of an earlier load of the same content, once
// each of their rows has been committed or is in the new files.
func (l *loading) supersede(ctx context.Context, current []string) {
	if l.DryRun || l.previous == nil || l.previous.Digest != l.content.digest {
		return
	}
	for _, name := range l.previous.RejectFiles {
		if !slices.Contains(current, name) {
			l.removeRejects(ctx, name)
		}
	}
}

func (x *execution) removeRejects(ctx context.Context, name string) {
	if err := x.job.Rejects.location().Remove(ctx, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		x.warn(ctx, "removing an old reject file failed", err)
	}
}

// prune removes the job's reject files that are past their time, and those that a killed
// process left unfinished. What it cannot, a later execution will.
func (x *execution) prune(ctx context.Context) {
	// A job that has no rejects is spared a listing, and maybe a connection.
	keep := x.job.Rejects.Keep
	if (keep == 0 && len(x.rejectFiles) == 0) || ctx.Err() != nil {
		return
	}
	files, err := x.job.Rejects.location().List(ctx, fsutil.DistinctName(x.job.Name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		x.warn(ctx, "listing the reject files failed", err)
	}
	for _, file := range files {
		expired := keep > 0 && !file.ModTime.IsZero() && time.Since(file.ModTime) > keep && reject.IsFileName(file.Name)
		if (expired && !x.rejectFiles[file.Name]) || fsutil.Abandoned(file.Name, file.ModTime) {
			x.removeRejects(ctx, file.Name)
		}
	}
}
