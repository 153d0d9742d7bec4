package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

// A problem is an error as RFC 9457 has it. It has no type of its own, so its title is the status's.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Record is that of pushed rows that failed to load.
	Record *job.Record `json:"record,omitempty"`
}

func (p *problem) Error() string { return p.Detail }

func refuse(status int, format string, args ...any) *problem {
	return &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// fail answers with the problem that matches an error.
func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	p, known := errors.AsType[*problem](err)
	switch {
	case known:
	case errors.Is(err, schedule.ErrUnknownJob), errors.Is(err, job.ErrNotFound):
		p = refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, job.ErrInactive):
		p = refuse(http.StatusConflict, "%v", err)
	case errors.Is(err, job.ErrKeyReused), errors.Is(err, etl.ErrInvalid):
		p = refuse(http.StatusUnprocessableEntity, "%v", err)
	case errors.Is(err, errors.ErrUnsupported):
		p = refuse(http.StatusNotImplemented, "%v", err)
	case errors.Is(err, schedule.ErrStopped), errors.Is(err, context.Canceled):
		p = refuse(http.StatusServiceUnavailable, "the service is shutting down: try again")
	default:
		// The cause may name the host's own servers and paths, so only the log has it.
		h.log.ErrorContext(r.Context(), "a request failed", "route", r.Pattern, "job", r.PathValue("name"), "error", err)
		p = refuse(http.StatusServiceUnavailable, "the job's storage could not be used: try again, or see the service's log for the cause")
	}
	w.Header().Del("Link")
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p)
}

func writeJSON(w http.ResponseWriter, status int, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n'))
	return nil
}
