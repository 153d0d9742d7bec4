package fsutil

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// An AtomicFile is written under a hidden name until it is committed.
type AtomicFile struct {
	*os.File
	path string
}

// CreateAtomic starts a file that will replace path, and makes its folder if need be.
// The new file has the permissions of the one that it replaces.
func CreateAtomic(path string) (*AtomicFile, error) {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	mode := os.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(filepath.Join(folder, HiddenName()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	return &AtomicFile{file, path}, nil
}

// Commit makes the content durable and then gives it its name.
func (f *AtomicFile) Commit() error {
	err := errors.Join(f.Sync(), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), f.path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	syncFolder(filepath.Dir(f.path))
	return nil
}

// Abort discards the file.
func (f *AtomicFile) Abort() error { return errors.Join(f.Close(), os.Remove(f.Name())) }

// syncFolder makes a rename durable where the file system can. The file already
// has its name, so a failure here must not be reported as a failed write.
func syncFolder(path string) {
	if runtime.GOOS == "windows" {
		return
	}
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// Put writes a whole file.
func Put(path string, content io.Reader) error {
	file, err := CreateAtomic(path)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file.File, content); err != nil {
		return errors.Join(err, file.Abort())
	}
	return file.Commit()
}
