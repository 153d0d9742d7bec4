package remote

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/internal/lockout"
	"github.com/flatfeed/flatfeed/source"
)

type location struct {
	driver *Driver // behind a pointer, so that no verb of fmt prints its secrets
	life   context.Context
	end    context.CancelCauseFunc

	logins lockout.Guard

	mu   sync.Mutex
	idle []*Line
}

// New makes a location of a driver. It connects to nothing.
func New(driver Driver) source.Remote {
	driver.Retry = Settled(driver.Retry)
	l := &location{driver: &driver}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// Settled fills in the defaults.
func Settled(retry source.Retry) source.Retry {
	return source.Retry{
		Timeout:  cmp.Or(max(retry.Timeout, 0), 30*time.Second),
		Attempts: cmp.Or(max(retry.Attempts, 0), 4),
		Backoff:  cmp.Or(max(retry.Backoff, 0), 500*time.Millisecond),
	}
}

func (l *location) String() string { return l.driver.Label }

func (l *location) Close() error {
	l.end(errClosed)
	return nil
}

func (l *location) path(name string) string { return path.Join(l.driver.Root, name) }

// ReadOnly is for [source.IsReadOnly].
func (l *location) ReadOnly() bool { return l.driver.ReadOnly }

// checkWrite refuses a change to a location that is only read, and names that lead out of any.
func (l *location) checkWrite(ctx context.Context, op string, names ...string) error {
	if l.driver.ReadOnly {
		return l.report(ctx, op, ".", As(errors.ErrUnsupported, errors.New("the location is only read")))
	}
	return fsutil.CheckNames(names...)
}

// info drops fractions of a second, which some servers give in a listing and nowhere else.
func (l *location) info(name string, file File) source.FileInfo {
	info := source.FileInfo{Name: name, Size: file.Size, ModTime: file.ModTime.Truncate(time.Second).UTC()}
	if l.driver.ShowsVersions {
		info.Version = file.Version
	}
	return info
}

// isNamed reports whether a listed entry can be asked for. An object store also lists markers of folders, and keys that no path can name.
func isNamed(entry File) bool {
	return entry.Name != "." && fsutil.CheckNames(entry.Name) == nil && !strings.Contains(entry.Name, "/")
}

func (l *location) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	if err := fsutil.CheckFolder(folder); err != nil {
		return nil, err
	}
	var entries []File
	err := l.do(ctx, func(ctx context.Context, conn Conn, _ *Line) (err error) {
		entries, err = conn.List(ctx, l.path(folder))
		return err
	})
	if err != nil {
		return nil, l.report(ctx, "list", folder, err)
	}
	files := make([]source.FileInfo, 0, len(entries))
	for _, entry := range entries {
		if !entry.IsFolder && isNamed(entry) {
			files = append(files, l.info(path.Join(folder, entry.Name), entry))
		}
	}
	return files, nil
}

// Folders implements [source.FolderLister].
func (l *location) Folders(ctx context.Context, folder string) ([]string, error) {
	if err := fsutil.CheckFolder(folder); err != nil {
		return nil, err
	}
	var folders []string
	err := l.do(ctx, func(ctx context.Context, conn Conn, _ *Line) (err error) {
		folders, err = l.folders(ctx, conn, folder)
		return err
	})
	return folders, l.report(ctx, "list", folder, err)
}

func (l *location) folders(ctx context.Context, conn Conn, folder string) ([]string, error) {
	entries, err := conn.List(ctx, l.path(folder))
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, entry := range entries {
		name := path.Join(folder, entry.Name)
		isFolder := entry.IsFolder && isNamed(entry)
		if checker, ok := conn.(FolderChecker); ok && isFolder {
			isFolder, err = checker.IsFolder(ctx, l.path(name))
			if err != nil {
				return nil, err
			}
		}
		if isFolder {
			folders = append(folders, name)
		}
	}
	return folders, nil
}

func (l *location) Stat(ctx context.Context, name string) (source.FileInfo, error) {
	if err := fsutil.CheckNames(name); err != nil {
		return source.FileInfo{}, err
	}
	file, err := l.stat(ctx, l.path(name))
	if err != nil {
		return source.FileInfo{}, l.report(ctx, "stat", name, err)
	}
	return l.info(name, file), nil
}

func (l *location) stat(ctx context.Context, path string) (file File, err error) {
	err = l.do(ctx, func(ctx context.Context, conn Conn, _ *Line) (err error) {
		file, err = conn.Stat(ctx, path)
		return err
	})
	return file, err
}

// find is Stat for a file that may well not be there.
func (l *location) find(ctx context.Context, conn Conn, path string) (file File, there bool, err error) {
	file, err = conn.Stat(ctx, path)
	err = l.explain(err)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, false, nil
	}
	return file, err == nil, err
}

func (l *location) Remove(ctx context.Context, name string) error {
	if err := l.checkWrite(ctx, "remove", name); err != nil {
		return err
	}
	file, err := l.stat(ctx, l.path(name))
	if err == nil {
		err = l.remove(ctx, l.path(name), file)
	}
	return l.report(ctx, "remove", name, err)
}

// remove deletes one version of a file. It looks before each attempt, since the one before
// may have worked and lost its answer, and a new file may have come under the name since.
func (l *location) remove(ctx context.Context, path string, file File) error {
	err := l.do(ctx, func(ctx context.Context, conn Conn, _ *Line) error {
		now, there, err := l.find(ctx, conn, path)
		if !there || !now.same(file) {
			return err
		}
		if bucket, ok := conn.(Bucket); ok {
			return bucket.RemoveVersion(ctx, path, file)
		}
		return conn.Remove(ctx, path)
	})
	if errors.Is(err, source.ErrChanged) {
		return nil
	}
	return err
}
