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

func (l *location) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	if err := fsutil.CheckFolder(folder); err != nil {
		return nil, err
	}
	var files []File
	err := l.do(ctx, func(ctx context.Context, conn Conn, _ *Line) (err error) {
		files, err = conn.List(ctx, l.path(folder))
		return err
	})
	if err != nil {
		return nil, l.report(ctx, "list", folder, err)
	}
	infos := make([]source.FileInfo, 0, len(files))
	for _, file := range files {
		// An object store also lists markers of folders, and keys that no path can name.
		if fsutil.CheckNames(file.Name) == nil && !strings.Contains(file.Name, "/") {
			infos = append(infos, file.info(path.Join(folder, file.Name)))
		}
	}
	return infos, nil
}

func (l *location) Stat(ctx context.Context, name string) (source.FileInfo, error) {
	if err := fsutil.CheckNames(name); err != nil {
		return source.FileInfo{}, err
	}
	file, err := l.stat(ctx, l.path(name))
	if err != nil {
		return source.FileInfo{}, l.report(ctx, "stat", name, err)
	}
	return file.info(name), nil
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
	if err = l.explain(err); errors.Is(err, fs.ErrNotExist) {
		return File{}, false, nil
	}
	return file, err == nil, err
}

func (l *location) Remove(ctx context.Context, name string) error {
	if err := fsutil.CheckNames(name); err != nil {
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
