package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Sweep removes from a folder the unfinished files that killed processes left
// there: those that nothing has written to for a day. It does what it can.
func Sweep(folder string) {
	names, _ := fs.Glob(os.DirFS(folder), ".flatfeed-*.tmp")
	for _, name := range names {
		path := filepath.Join(folder, name)
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(path)
		}
	}
}
