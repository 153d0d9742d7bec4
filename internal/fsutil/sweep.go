package fsutil

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"time"
)

const hiddenNames = ".flatfeed-*.tmp"

// HiddenName returns a new name for an unfinished file.
func HiddenName() string {
	return fmt.Sprintf(".flatfeed-%016x%016x.tmp", rand.Uint64(), rand.Uint64())
}

// Abandoned reports whether a file is an unfinished one that a killed process left:
// nothing has written to it for a day. No lock tells, since not every writer holds one.
func Abandoned(name string, modTime time.Time) bool {
	hidden, _ := path.Match(hiddenNames, path.Base(name))
	return hidden && !modTime.IsZero() && time.Since(modTime) > 24*time.Hour
}

// Sweep removes the abandoned files of a folder. It does what it can.
func Sweep(folder string) {
	names, _ := fs.Glob(os.DirFS(folder), hiddenNames)
	for _, name := range names {
		local := filepath.Join(folder, name)
		if info, err := os.Lstat(local); err == nil && Abandoned(name, info.ModTime()) {
			_ = os.Remove(local)
		}
	}
}
