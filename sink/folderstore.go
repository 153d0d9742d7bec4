package sink

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// folderFormat is the version of the .flatfeed folder: see docs/stored-formats.md.
const folderFormat = "1"

// A folderStore is a job's history and state, a file for each record and each key.
type folderStore struct {
	// root is the .flatfeed folder, and job the job's own in it.
	root, job string
}

// ready reports whether the folder has been made. It refuses one of another format.
func (s folderStore) ready() (bool, error) {
	format, err := readIfThere(filepath.Join(s.root, "format"))
	format = strings.TrimSpace(format)
	if format != "" && format != folderFormat {
		return false, fmt.Errorf("%s has format version %.20q, and this release knows only %s: use a newer release", s.root, format, folderFormat)
	}
	return format != "", err
}

func (s folderStore) create() error {
	if there, err := s.ready(); there || err != nil {
		return err
	}
	return putUnsynced(filepath.Join(s.root, "format"), folderFormat+"\n")
}

func readIfThere(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(content), err
}

func listIfThere(folder string) ([]fs.DirEntry, error) {
	files, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// putUnsynced writes a file that no reader sees half of, but that a power cut may
// leave empty. Waiting for the disk would take longer than a small job does.
func putUnsynced(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	hidden := filepath.Join(filepath.Dir(path), "."+rand.Text())
	err := os.WriteFile(hidden, []byte(content), 0o666)
	if err == nil {
		err = os.Rename(hidden, path)
	}
	if err != nil {
		_ = os.Remove(hidden) // the first error says what is wrong
	}
	return err
}

func (s folderStore) AddExecution(_ context.Context, e etl.Execution) error {
	if err := s.create(); err != nil {
		return err
	}
	path := filepath.Join(s.job, "history", fsutil.SafeName(e.ID)+".json")
	if there, err := readIfThere(path); json.Valid([]byte(there)) || err != nil {
		return err
	}
	return putUnsynced(path, e.Record)
}

func (s folderStore) Executions(ctx context.Context, before string, limit int) (page []etl.Execution, err error) {
	files, err := listIfThere(filepath.Join(s.job, "history"))
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Backward(files) {
		if len(page) >= limit || ctx.Err() != nil {
			break
		}
		id, isRecord := strings.CutSuffix(file.Name(), ".json")
		if !isRecord || (before != "" && id >= before) {
			continue
		}
		record, err := readIfThere(filepath.Join(s.job, "history", file.Name()))
		if err != nil {
			return nil, err
		}
		if json.Valid([]byte(record)) {
			page = append(page, etl.Execution{ID: id, Record: record})
		}
	}
	return page, ctx.Err()
}

func (s folderStore) PruneExecutions(_ context.Context, before string) error {
	files, err := listIfThere(filepath.Join(s.job, "history"))
	if err != nil {
		return err
	}
	for _, file := range files {
		id, isRecord := strings.CutSuffix(file.Name(), ".json")
		if !isRecord || id >= before {
			continue
		}
		if err := removeIfThere(filepath.Join(s.job, "history", file.Name())); err != nil {
			return err
		}
	}
	return nil
}

// keySuffix ends the name of a file that has a key of the state, since the name of its value's file may not spell it.
const keySuffix = ".key"

func (s folderStore) statePath(key string) string {
	return filepath.Join(s.job, "state", fsutil.DistinctName(key))
}

func (s folderStore) State(_ context.Context, key string) (string, error) {
	return readIfThere(s.statePath(key))
}

// SetState writes the key before the value and removes it after, so that a crash leaves no value unlisted.
func (s folderStore) SetState(_ context.Context, key, value string) error {
	path := s.statePath(key)
	if value == "" {
		if err := removeIfThere(path); err != nil {
			return err
		}
		return removeIfThere(path + keySuffix)
	}
	if err := s.create(); err != nil {
		return err
	}
	written, err := readIfThere(path + keySuffix)
	if err == nil && written != key {
		err = fsutil.Put(path+keySuffix, strings.NewReader(key))
	}
	if err != nil {
		return err
	}
	return fsutil.Put(path, strings.NewReader(value))
}

func (s folderStore) ListState(ctx context.Context, prefix string) (map[string]string, error) {
	files, err := listIfThere(filepath.Join(s.job, "state"))
	if err != nil {
		return nil, err
	}
	values := make(map[string]string)
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), keySuffix) {
			continue
		}
		key, err := readIfThere(filepath.Join(s.job, "state", file.Name()))
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		value, err := s.State(ctx, key)
		if err != nil {
			return nil, err
		}
		if value != "" {
			values[key] = value
		}
	}
	return values, nil
}
