// Package rejects names, stores and removes the reject files of a job.
package rejects

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// A Folder is where one execution keeps its job's reject files.
type Folder struct {
	Location source.Location
	Job      string
	Layout   reject.Layout
	Format   reject.Format
	// Keep is how long the files stay. Zero is for ever.
	Keep time.Duration
	// DryRun stores nothing.
	DryRun bool

	written map[string]bool
}

// ID returns the digest that tells a load's reject files from others.
func ID(parts ...string) string {
	digest := sha256.Sum256([]byte(ledger.Key("", parts...)))
	return hex.EncodeToString(digest[:])
}

// Output returns the output for the rejects of one file and one table. Its ID is asked for once the file has been read.
func (f *Folder) Output(file, table string, id func() string) *Output {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	return &Output{folder: f, Files: reject.Files{
		Store:  store{f.Location},
		Layout: f.Layout,
		Format: f.Format,
		ID:     id,
		Name:   fsutil.DistinctName(f.Job) + "/" + fsutil.SafeName(stem) + "." + fsutil.SafeName(table),
	}}
}

// An Output takes the rejects of one load.
type Output struct {
	Files reject.Files
	// Verify, if set, is called before anything is stored, and fails the load if its input cannot be trusted.
	Verify func(context.Context) error
	// Sum tells which rows were rejected, and at which stages.
	Sum uint64

	folder *Folder
	// writer is nil in a dry run.
	writer reject.Writer
}

// Begin implements [reject.Output].
func (o *Output) Begin(ctx context.Context, feed reject.Feed) (_ reject.Writer, err error) {
	if !o.folder.DryRun {
		o.writer, err = o.Files.Begin(ctx, feed)
	}
	return o, err
}

// Write implements [reject.Writer].
func (o *Output) Write(r *reject.Reject) error {
	const fnvPrime = 1099511628211
	o.Sum = (o.Sum ^ uint64(r.Line<<3) ^ uint64(r.Stage)) * fnvPrime
	if o.writer == nil {
		return nil
	}
	return o.writer.Write(r)
}

// Commit implements [reject.Writer].
func (o *Output) Commit(ctx context.Context) (names []string, err error) {
	if o.Verify != nil {
		err = o.Verify(ctx)
	}
	if err != nil || o.writer == nil {
		o.Abort()
		return nil, err
	}
	names, err = o.writer.Commit(ctx)
	if o.folder.written == nil {
		o.folder.written = make(map[string]bool)
	}
	for _, name := range names {
		o.folder.written[name] = true
	}
	return names, err
}

// Abort implements [reject.Writer].
func (o *Output) Abort() {
	if o.writer != nil {
		o.writer.Abort()
	}
}

// A store lets a load with no rejects commit whatever the state of the
// location, unless an earlier attempt's file is seen there and cannot be removed.
type store struct{ source.Location }

func (s store) Remove(ctx context.Context, name string) error {
	err := s.Location.Remove(ctx, name)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, source.ErrUnreachable) {
		return nil
	}
	if _, unseen := s.Stat(ctx, name); unseen != nil {
		return nil //nolint:nilerr // no file is known to be there
	}
	return err
}

// Wrote reports whether the execution has stored any reject file.
func (f *Folder) Wrote() bool { return len(f.written) > 0 }

// Remove removes files, but none that this execution wrote.
func (f *Folder) Remove(ctx context.Context, names []string) (failed error) {
	for _, name := range names {
		if f.DryRun || f.written[name] {
			continue
		}
		if err := f.Location.Remove(ctx, name); !errors.Is(err, fs.ErrNotExist) {
			failed = errors.Join(failed, err)
		}
	}
	return failed
}

// Prune removes the job's files that are past their time, and those that a killed process left unfinished.
func (f *Folder) Prune(ctx context.Context) error {
	// A job that has no rejects is spared a listing, and maybe a connection.
	if (f.Keep == 0 && !f.Wrote()) || f.DryRun || ctx.Err() != nil {
		return nil
	}
	files, err := f.Location.List(ctx, fsutil.DistinctName(f.Job))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var old []string
	for _, file := range files {
		expired := f.Keep > 0 && !file.ModTime.IsZero() && time.Since(file.ModTime) > f.Keep && reject.IsFileName(file.Name)
		if expired || fsutil.Abandoned(file.Name, file.ModTime) {
			old = append(old, file.Name)
		}
	}
	return f.Remove(ctx, old)
}
