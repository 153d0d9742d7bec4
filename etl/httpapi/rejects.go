package httpapi

import (
	"bufio"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"slices"
)

func (h *handler) listRejects(w http.ResponseWriter, r *http.Request) error {
	p, err := pageOf(r, "after")
	if err != nil {
		return err
	}
	_, record, err := h.findExecution(w, r)
	if err != nil {
		return err
	}
	names := []string{}
	for _, file := range record.Files {
		for _, load := range file.Loads {
			names = append(names, load.RejectFiles...)
		}
	}
	slices.Sort(names)
	return writeJSON(w, http.StatusOK, paginateNames(w, p, slices.Compact(names)))
}

// getRejects sends a reject file. It opens only what the record lists, so a path cannot lead anywhere else.
func (h *handler) getRejects(w http.ResponseWriter, r *http.Request) error {
	owner, record, err := h.findExecution(w, r)
	if err != nil {
		return err
	}
	name := r.PathValue("file")
	file, err := owner.OpenRejects(r.Context(), record, name)
	if err != nil {
		return err
	}
	defer file.Close()
	content := bufio.NewReader(file)
	if _, err := content.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	w.Header().Set("Content-Type", contentType(name))
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	if _, err := io.Copy(w, content); err != nil {
		h.log.WarnContext(r.Context(), "a reject file was not sent whole", "job", record.Job, "execution", record.ID, "error", err)
		// Breaking the connection is the one way left to say that this is not the whole file.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func contentType(rejectFile string) string {
	switch path.Ext(rejectFile) {
	case ".jsonl":
		return "application/jsonl"
	case ".xlsx":
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	}
	return "text/csv; charset=utf-8"
}
