package source

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// A MemoryDir is a [Location] in memory, for tests. The zero value is empty and ready to use.
// As in an object store, a folder is only a part of a name.
type MemoryDir struct {
	mu    sync.Mutex
	files map[string]memoryDirFile
}

type memoryDirFile struct {
	content string
	modTime time.Time
}

func (f memoryDirFile) info(name string) FileInfo {
	return FileInfo{Name: name, Size: int64(len(f.content)), ModTime: f.modTime}
}

// Set delivers a file, with the time that it is to have.
func (m *MemoryDir) Set(name, content string, modTime time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files == nil {
		m.files = map[string]memoryDirFile{}
	}
	m.files[name] = memoryDirFile{content, modTime}
}

// Get returns a file's content, and whether there is such a file.
func (m *MemoryDir) Get(name string) (string, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	file, ok := m.files[name]
	return file.content, ok
}

// Names returns the names of the files in every folder, sorted.
func (m *MemoryDir) Names() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.files))
}

// List implements [Location].
func (m *MemoryDir) List(ctx context.Context, folder string) ([]FileInfo, error) {
	if err := fsutil.CheckFolder(folder); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var files []FileInfo
	for name, file := range m.files {
		if path.Dir(name) == folder {
			files = append(files, file.info(name))
		}
	}
	return files, nil
}

// Folders implements [FolderLister].
func (m *MemoryDir) Folders(ctx context.Context, folder string) ([]string, error) {
	if err := fsutil.CheckFolder(folder); err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(folder+"/", "./")
	found := make(map[string]bool)
	for _, name := range m.Names() {
		rest, inside := strings.CutPrefix(name, prefix)
		if first, _, deeper := strings.Cut(rest, "/"); inside && deeper {
			found[prefix+first] = true
		}
	}
	return slices.Collect(maps.Keys(found)), ctx.Err()
}

// with calls use, under the lock, if the file is there.
func (m *MemoryDir) with(ctx context.Context, op, name string, use func(memoryDirFile) error) error {
	if err := fsutil.CheckNames(name); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	file, ok := m.files[name]
	if !ok {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return use(file)
}

// Stat implements [Location].
func (m *MemoryDir) Stat(ctx context.Context, name string) (info FileInfo, err error) {
	err = m.with(ctx, "stat", name, func(file memoryDirFile) error {
		info = file.info(name)
		return nil
	})
	return info, err
}

// Open implements [Location]. The reader gives the file as it was then. Like a server's, it is only a stream.
func (m *MemoryDir) Open(ctx context.Context, name string) (reader io.ReadCloser, err error) {
	err = m.with(ctx, "open", name, func(file memoryDirFile) error {
		reader = io.NopCloser(whole(ctx, io.NewSectionReader(strings.NewReader(file.content), 0, int64(len(file.content)))))
		return nil
	})
	return reader, err
}

// Put implements [Location].
func (m *MemoryDir) Put(ctx context.Context, name string, content *io.SectionReader) error {
	if err := fsutil.CheckNames(name); err != nil {
		return err
	}
	var text strings.Builder
	if _, err := io.Copy(&text, whole(ctx, content)); err != nil {
		return &fs.PathError{Op: "put", Path: name, Err: err}
	}
	m.Set(name, text.String(), time.Now())
	return nil
}

// Rename implements [Location].
func (m *MemoryDir) Rename(ctx context.Context, from, to string) error {
	if err := fsutil.CheckNames(to); err != nil {
		return err
	}
	return m.with(ctx, "rename", from, func(file memoryDirFile) error {
		if _, taken := m.files[to]; taken {
			return &fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}
		}
		m.files[to] = file
		delete(m.files, from)
		return nil
	})
}

// Remove implements [Location].
func (m *MemoryDir) Remove(ctx context.Context, name string) error {
	return m.with(ctx, "remove", name, func(memoryDirFile) error {
		delete(m.files, name)
		return nil
	})
}
