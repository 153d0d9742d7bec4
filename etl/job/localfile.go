package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/source"
)

// A localFile is a destination that is one file of this machine, as a SQLite database is.
type localFile interface{ LocalFile() string }

// isUnmade reports whether the destination is a file that opening it would make.
func (j *Job) isUnmade() bool {
	file, ok := etl.As[localFile](j.Destination)
	if !ok {
		return false
	}
	_, err := os.Stat(file.LocalFile())
	_, folderErr := os.Stat(filepath.Dir(file.LocalFile()))
	return errors.Is(err, fs.ErrNotExist) && folderErr == nil
}

// isDestination reports whether a file of the location is the destination's own, or its journal or lock.
func (j *Job) isDestination(name string) bool {
	file, ok := etl.As[localFile](j.Destination)
	if !ok {
		return false
	}
	suffix, ok := strings.CutPrefix(path.Base(name), filepath.Base(file.LocalFile()))
	location, named := nameOf(j.Location)
	if !ok || !named || (suffix != "" && suffix != "-wal" && suffix != "-shm" && suffix != "-journal" && !strings.HasSuffix(suffix, ".lock")) {
		return false
	}
	ours, err := os.Stat(filepath.Dir(file.LocalFile()))
	theirs, theirErr := os.Stat(filepath.Join(location, path.Dir(name)))
	return err == nil && theirErr == nil && os.SameFile(ours, theirs)
}

// rejectFolders returns the folder of the reject files, as a name in the job's location, if it lies in there.
func (j *Job) rejectFolders() []string {
	location, named := nameOf(j.Location)
	store, alsoNamed := nameOf(j.Rejects.location())
	if !named || !alsoNamed {
		return nil
	}
	// A URL is made absolute in the same way as the other, which leaves their relation as it was.
	outer, _ := filepath.Abs(location)
	inner, _ := filepath.Abs(store)
	folder, err := filepath.Rel(outer, inner)
	switch {
	case err != nil || !filepath.IsLocal(folder):
		return nil
	case folder == ".":
		return []string{fsutil.DistinctName(j.Name)}
	}
	return []string{filepath.ToSlash(folder)}
}

// nameOf returns the path or the URL of a location, or of the one that it wraps.
func nameOf(location source.Location) (name string, ok bool) {
	switch l := location.(type) {
	case fmt.Stringer:
		return l.String(), true
	case interface{ Unwrap() source.Location }:
		return nameOf(l.Unwrap())
	}
	return "", false
}
