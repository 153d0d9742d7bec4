package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// Dir is a local folder as a [Location]. No name leads out of it, but a symbolic
// link that is in it is followed. Its readers are also [io.ReaderAt].
func Dir(path string) Location { return dir(path) }

type dir string

func (d dir) String() string { return string(d) }

func (d dir) resolve(ctx context.Context, name string, check func(string) error) (string, error) {
	if err := check(name); err != nil {
		return "", err
	}
	if !filepath.IsLocal(name) { // on Windows, a drive or a device
		return "", fmt.Errorf("%w: %q is not a path inside the location", fs.ErrInvalid, name)
	}
	return filepath.Join(string(d), filepath.FromSlash(name)), ctx.Err()
}

func (d dir) local(ctx context.Context, name string) (string, error) {
	return d.resolve(ctx, name, func(name string) error { return fsutil.CheckNames(name) })
}

// regular finds a plain file. Opening anything else, such as a named pipe, could block for ever.
func (d dir) regular(ctx context.Context, op, name string) (string, fs.FileInfo, error) {
	local, err := d.local(ctx, name)
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(local)
	if errors.Is(err, syscall.ENOTDIR) || (err == nil && !info.Mode().IsRegular()) {
		err = &fs.PathError{Op: op, Path: local, Err: fs.ErrNotExist}
	}
	return local, info, err
}

func (d dir) List(ctx context.Context, folder string) ([]FileInfo, error) {
	local, err := d.resolve(ctx, folder, fsutil.CheckFolder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(local)
	if err != nil {
		return nil, err
	}
	files := make([]FileInfo, 0, len(entries))
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		info, err := os.Stat(filepath.Join(local, entry.Name()))
		switch {
		case err == nil && info.Mode().IsRegular():
			files = append(files, FileInfo{Name: path.Join(folder, entry.Name()), Size: info.Size(), ModTime: info.ModTime()})
		case err != nil && entry.Type().IsRegular() && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return files, nil
}

// Folders implements [FolderLister].
func (d dir) Folders(ctx context.Context, folder string) ([]string, error) {
	local, err := d.resolve(ctx, folder, fsutil.CheckFolder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(local)
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, path.Join(folder, entry.Name()))
		}
	}
	return folders, nil
}

func (d dir) Stat(ctx context.Context, name string) (FileInfo, error) {
	_, info, err := d.regular(ctx, "stat", name)
	if err != nil {
		return FileInfo{}, err
	}
	return FileInfo{Name: name, Size: info.Size(), ModTime: info.ModTime()}, nil
}

func (d dir) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	local, _, err := d.regular(ctx, "open", name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(local)
	if err != nil {
		return nil, err
	}
	opened, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &dirFile{ctx, file, opened}, nil
}

type dirFile struct {
	ctx    context.Context
	file   *os.File
	opened fs.FileInfo
}

func (f *dirFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := f.file.Read(p)
	return n, f.unlessChanged(err)
}

func (f *dirFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := f.file.ReadAt(p, offset)
	return n, f.unlessChanged(err)
}

// unlessChanged lets an end of file stand only if it is the end of the file that was opened.
func (f *dirFile) unlessChanged(err error) error {
	if !errors.Is(err, io.EOF) {
		return err
	}
	now, err := f.file.Stat()
	if err != nil {
		return err
	}
	if now.Size() != f.opened.Size() || !now.ModTime().Equal(f.opened.ModTime()) {
		return &fs.PathError{Op: "read", Path: f.file.Name(), Err: ErrChanged}
	}
	return io.EOF
}

func (f *dirFile) Close() error { return f.file.Close() }

func (d dir) Put(ctx context.Context, name string, content *io.SectionReader) error {
	local, err := d.local(ctx, name)
	if err != nil {
		return err
	}
	return fsutil.Put(local, whole(ctx, content))
}

func (d dir) Rename(ctx context.Context, from, to string) error {
	target, err := d.local(ctx, to)
	if err != nil {
		return err
	}
	local, _, err := d.regular(ctx, "rename", from)
	if err != nil {
		return err
	}
	if from == to {
		return &os.LinkError{Op: "rename", Old: local, New: target, Err: fs.ErrExist}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return renameNew(local, target)
}

// claimAndRename renames without overwriting on any file system: only one caller can create the name.
func claimAndRename(from, to string) error {
	claim, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = claim.Close(); err == nil {
		err = os.Rename(from, to)
	}
	if err != nil {
		return errors.Join(err, os.Remove(to))
	}
	return nil
}

func (d dir) Remove(ctx context.Context, name string) error {
	local, _, err := d.regular(ctx, "remove", name)
	if err != nil {
		return err
	}
	return os.Remove(local)
}

// whole reads content from its start, and fails if it is shorter than it says or ctx ends.
func whole(ctx context.Context, content *io.SectionReader) io.Reader {
	return &wholeReader{ctx, io.NewSectionReader(content, 0, content.Size()), content.Size()}
}

type wholeReader struct {
	ctx     context.Context
	content io.Reader
	left    int64
}

func (r *wholeReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.content.Read(p)
	r.left -= int64(n)
	if errors.Is(err, io.EOF) && r.left > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
