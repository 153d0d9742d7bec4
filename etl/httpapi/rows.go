package httpapi

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/fsutil"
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
	// The whole body is here before the load begins, so a slow sender holds no lock and no connection.
	var body fsutil.Spool
	defer body.Close()
	if err := copyBody(&body, w, r, h.MaxBody); err != nil {
		return err
	}
	rows, err := body.Reader()
	if err != nil {
		return err
	}
	if err := checkArray(io.NewSectionReader(rows, 0, rows.Size())); err != nil {
		return err
	}
	record, err := h.Runner.PushFrom(r.Context(), r.PathValue("name"), r.PathValue("table"), rows, key)
	if record.ID == "" {
		return err
	}
	if record.Status != job.Failed {
		return writeJSON(w, http.StatusOK, record)
	}
	// A client that looks only at the status must not take rows for stored that are not.
	p := refuse(http.StatusUnprocessableEntity, "no row was loaded: %s", record.Error)
	if record.Retryable() {
		p = refuse(http.StatusServiceUnavailable, "send the rows again, with the same Idempotency-Key: %s", record.Error)
	}
	p.Record = &record
	return p
}

// checkArray refuses a body that does not start as an array does. A file may be one
// object, but here that is a wrapper such as {"rows": [...]}, which would load as one row.
func checkArray(body io.Reader) error {
	text := bufio.NewReaderSize(body, 64)
	for {
		c, _, err := text.ReadRune()
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case c == '[':
			return nil
		case !strings.ContainsRune("\ufeff \t\r\n", c):
			return refuse(http.StatusBadRequest, `the body must be a JSON array of objects, such as [{"id": 1}]`)
		}
	}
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
