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

// folderBooks are a job's history and state, a file for each record and each key.
type folderBooks struct {
	// root is the .flatfeed folder, and job the job's own in it.
	root, job string
}

// ready reports whether the folder has been made. It refuses one of another format.
func (b folderBooks) ready() (bool, error) {
	format, err := readIfThere(filepath.Join(b.root, "format"))
	if format = strings.TrimSpace(format); format != "" && format != folderFormat {
		return false, fmt.Errorf("%s has format version %.20q, and this release knows only %s: use a newer release", b.root, format, folderFormat)
	}
	return format != "", err
}

func (b folderBooks) create() error {
	if there, err := b.ready(); there || err != nil {
		return err
	}
	return putUnsynced(filepath.Join(b.root, "format"), folderFormat+"\n")
}

func readIfThere(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(content), err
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

func (b folderBooks) AddExecution(_ context.Context, e etl.Execution) error {
	if err := b.create(); err != nil {
		return err
	}
	return putUnsynced(filepath.Join(b.job, "history", fsutil.SafeName(e.ID)+".json"), e.Record)
}

func (b folderBooks) Executions(ctx context.Context, before string, limit int) (page []etl.Execution, err error) {
	files, err := os.ReadDir(filepath.Join(b.job, "history"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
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
		record, err := readIfThere(filepath.Join(b.job, "history", file.Name()))
		if err != nil {
			return nil, err
		}
		if json.Valid([]byte(record)) {
			page = append(page, etl.Execution{ID: id, Record: record})
		}
	}
	return page, ctx.Err()
}

func (b folderBooks) statePath(key string) string {
	return filepath.Join(b.job, "state", fsutil.DistinctName(key))
}

func (b folderBooks) State(_ context.Context, key string) (string, error) {
	return readIfThere(b.statePath(key))
}

func (b folderBooks) SetState(_ context.Context, key, value string) error {
	if err := b.create(); err != nil {
		return err
	}
	return fsutil.Put(b.statePath(key), strings.NewReader(value))
}
