package httpapi

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/flatfeed/flatfeed/etl/job"
)

const maxKey = 255

func (h *handler) push(w http.ResponseWriter, r *http.Request) error {
	if _, err := h.Runner.Task(r.PathValue("name")); err != nil {
		return err
	}
	if _, err := query(r); err != nil {
		return err
	}
	key, err := idempotencyKey(r)
	if err != nil {
		return err
	}
	rows, err := readBody(w, r, h.MaxBody)
	if err != nil {
		return err
	}
	// A file may be one object, but here that is a wrapper such as {"rows": [...]}, which would load as one row.
	if !bytes.HasPrefix(bytes.TrimLeft(rows, "\ufeff \t\r\n"), []byte("[")) {
		return refuse(http.StatusBadRequest, `the body must be a JSON array of objects, such as [{"id": 1}]`)
	}
	record, err := h.Runner.Push(r.Context(), r.PathValue("name"), r.PathValue("table"), rows, key)
	if record.ID == "" {
		return err
	}
	if record.Status != job.Failed {
		return answer(w, http.StatusOK, record)
	}
	// A client that looks only at the status must not take rows for stored that are not.
	p := refuse(http.StatusUnprocessableEntity, "no row was loaded: %s", record.Error)
	if record.Retryable() {
		p = refuse(http.StatusServiceUnavailable, "send the rows again, with the same Idempotency-Key: %s", record.Error)
	}
	p.Record = &record
	return p
}

func idempotencyKey(r *http.Request) (string, error) {
	keys := r.Header.Values("Idempotency-Key")
	if len(keys) == 0 {
		return "", nil
	}
	// An empty key is refused, not ignored: its sender believes that a retry is safe.
	key := keys[0]
	if len(keys) > 1 || key == "" || len(key) > maxKey || strings.ContainsFunc(key, func(c rune) bool { return c < ' ' || c > '~' }) {
		return "", refuse(http.StatusBadRequest, "give one Idempotency-Key, of 1 to %d printable ASCII characters", maxKey)
	}
	return key, nil
}
