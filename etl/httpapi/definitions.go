package httpapi

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/internal/fsutil"
)

const changeVersion = 1

// A change is the last PUT or DELETE of a job, as a file of [Config.Folder] has it.
type change struct {
	Version    int    `json:"version"`
	Job        string `json:"job"`
	Deleted    bool   `json:"deleted,omitempty"`
	Definition string `json:"definition,omitempty"`
}

// changePath names the file by a digest, since a job's name may not be a valid file name, or may differ from another's only in case.
func (h *handler) changePath(name string) string {
	digest := sha256.Sum256([]byte(name))
	return filepath.Join(h.Folder, fmt.Sprintf("job-%x.json", digest[:12]))
}

func (h *handler) saveChange(c change) error {
	c.Version = changeVersion
	text, err := json.MarshalIndent(c, "", "  ")
	if err == nil {
		err = os.MkdirAll(h.Folder, 0o700)
	}
	if err != nil {
		return err
	}
	return fsutil.Put(h.changePath(c.Job), bytes.NewReader(text))
}

// restore applies the kept changes. It stops at one that no longer applies,
// since to go on would be to drop a job without a word.
func (h *handler) restore() error {
	h.hostJobs = h.Runner.Names()
	files, err := os.ReadDir(h.Folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "job-") && strings.HasSuffix(file.Name(), ".json") {
			path := filepath.Join(h.Folder, file.Name())
			if err := h.applyChange(path); err != nil {
				return fmt.Errorf("%s keeps a change that was made through the API; mend or remove it: %w", path, err)
			}
		}
	}
	return nil
}

func (h *handler) applyChange(path string) error {
	var c change
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	if err != nil {
		return err
	}
	if c.Version != changeVersion {
		return fmt.Errorf("its format has version %d, and this release knows %d", c.Version, changeVersion)
	}
	if _, err := h.Runner.Task(c.Job); err == nil {
		h.log.Warn("a change made through the API overrides the service's own job: remove the file to undo it",
			"job", c.Job, "deleted", c.Deleted, "file", path)
	}
	if c.Deleted {
		h.Runner.Remove(c.Job)
		return nil
	}
	task, err := h.define(c.Job, []byte(c.Definition))
	if err != nil {
		return fmt.Errorf("job %q: %w", c.Job, err)
	}
	return h.Runner.Set(task)
}

func (h *handler) define(name string, definition []byte) (schedule.Task, error) {
	if !utf8.Valid(definition) {
		return schedule.Task{}, errors.New("the definition is not UTF-8")
	}
	task, err := h.Define(definition)
	if err != nil {
		return task, err
	}
	if task.Job.Name != name {
		return task, fmt.Errorf("the definition names the job %q, and the path %q: make them the same", task.Job.Name, name)
	}
	return task, task.Check()
}

func (h *handler) putJob(w http.ResponseWriter, r *http.Request) error {
	if _, err := query(r); err != nil {
		return err
	}
	definition, err := readBody(w, r)
	if err != nil {
		return err
	}
	task, err := h.define(r.PathValue("name"), definition)
	if err != nil {
		return refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	status, err := h.put(task, definition)
	if err != nil {
		return err
	}
	h.log.InfoContext(r.Context(), "a job was put through the API", "job", task.Job.Name)
	return writeJSON(w, status, h.view(r.Context(), task))
}

func (h *handler) put(task schedule.Task, definition []byte) (status int, err error) {
	h.changing.Lock()
	defer h.changing.Unlock()
	status = http.StatusOK
	if _, err := h.Runner.Task(task.Job.Name); err != nil {
		status = http.StatusCreated
	}
	if err := h.saveChange(change{Job: task.Job.Name, Definition: string(definition)}); err != nil {
		return 0, err
	}
	return status, h.Runner.Set(task)
}

func (h *handler) deleteJob(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	h.changing.Lock()
	defer h.changing.Unlock()
	if _, err := h.Runner.Task(name); err != nil {
		return err
	}
	if err := h.saveDeletion(name); err != nil {
		return err
	}
	h.Runner.Remove(name)
	h.log.InfoContext(r.Context(), "a job was deleted through the API", "job", name)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// saveDeletion removes the file of a job that was put. Only a job that the host would set again needs a file that says it is deleted.
func (h *handler) saveDeletion(name string) error {
	if !slices.Contains(h.hostJobs, name) {
		if err := os.Remove(h.changePath(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return h.saveChange(change{Job: name, Deleted: true})
}
