// Package httpapi serves the jobs of a [schedule.Runner] over HTTP: their
// definitions, executions and reject files, and rows that are pushed to them.
//
// The handler describes itself at /openapi.json. Every route but /healthz goes
// through the host's [Authorizer], and every error is an RFC 9457 problem.
package httpapi

import (
	"cmp"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/etl/schedule"
)

// Config sets up a handler. Runner and Authorize are needed.
type Config struct {
	// Runner has the jobs. The API works whether or not it is running their plans.
	Runner *schedule.Runner
	// Authorize is asked about each request. There is no default: see [Bearer].
	Authorize Authorizer

	// Define turns the body of a PUT into a task, and must refuse one that names a
	// place that the host has not registered. The caller is shown its error.
	// Without it, jobs cannot be put or deleted.
	Define func(definition []byte) (schedule.Task, error)
	// Folder keeps what was put and deleted across restarts. It is needed with
	// Define, is made at the first change, and belongs to one process.
	Folder string

	// Metrics, if not nil, answers GET /metrics. Package telemetry/metrics has one for Prometheus.
	Metrics http.Handler

	// MaxBody limits the bytes of pushed rows in one request. The default is 16 MiB.
	MaxBody int64
	// Logger is told of changes to jobs, and of errors that callers are not shown. By default nothing is logged.
	Logger *slog.Logger
}

const (
	defaultMaxBody = 16 << 20
	maxDefinition  = 1 << 20
)

//go:embed openapi.json
var openAPI []byte

type handler struct {
	Config
	log *slog.Logger
	mux *http.ServeMux
	// hostJobs names the jobs that the host had set.
	hostJobs []string
	// changing keeps Folder and the runner in step.
	changing sync.Mutex
	// running has the first record of each execution that was started here and has not ended, by its ID.
	running sync.Map
}

type route struct {
	method, path string
	serve        func(http.ResponseWriter, *http.Request) error
}

const healthPath = "/healthz"

func (h *handler) routes() []route {
	routes := []route{
		{http.MethodGet, healthPath, health},
		{http.MethodGet, "/openapi.json", serveOpenAPI},
		{http.MethodGet, "/jobs", h.listJobs},
		{http.MethodGet, "/jobs/{name}", h.getJob},
		{http.MethodPost, "/jobs/{name}/activate", h.setActive(true)},
		{http.MethodPost, "/jobs/{name}/deactivate", h.setActive(false)},
		{http.MethodPost, "/jobs/{name}/executions", h.execute},
		{http.MethodGet, "/jobs/{name}/executions", h.listExecutions},
		{http.MethodPost, "/jobs/{name}/tables/{table}/rows", h.push},
		{http.MethodGet, "/executions/{id}", h.getExecution},
		{http.MethodGet, "/executions/{id}/rejects", h.listRejects},
		{http.MethodGet, "/executions/{id}/rejects/{file...}", h.getRejects},
	}
	if h.Define != nil {
		routes = append(routes, route{http.MethodPut, "/jobs/{name}", h.putJob}, route{http.MethodDelete, "/jobs/{name}", h.deleteJob})
	}
	if h.Metrics != nil {
		routes = append(routes, route{http.MethodGet, "/metrics", h.serveMetrics})
	}
	return routes
}

// New returns the API. It first applies to the runner what Folder has kept, so
// set the host's own tasks before, and start the runner after. To serve it under
// a prefix, use [http.StripPrefix]: its links are relative.
func New(config Config) (http.Handler, error) {
	switch {
	case config.Runner == nil:
		return nil, errors.New("the API needs a Runner")
	case config.Authorize == nil:
		return nil, errors.New("the API needs an Authorize function, such as Bearer(token)")
	case config.Define != nil && config.Folder == "":
		return nil, errors.New("the API needs a Folder with Define, or a restart would lose the jobs that were put")
	}
	config.MaxBody = cmp.Or(max(config.MaxBody, 0), defaultMaxBody)
	h := &handler{Config: config, log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), mux: http.NewServeMux()}

	allowed := map[string][]string{}
	for _, r := range h.routes() {
		h.handle(r.method+" "+r.path, r.serve)
		allowed[r.path] = append(allowed[r.path], r.method)
		if r.method == http.MethodGet {
			allowed[r.path] = append(allowed[r.path], http.MethodHead)
		}
	}
	// The mux's own 404 and 405 are plain text, and would come before authorisation.
	for path, methods := range allowed {
		allow := strings.Join(slices.Sorted(slices.Values(methods)), ", ")
		h.handle(path, func(w http.ResponseWriter, _ *http.Request) error {
			w.Header().Set("Allow", allow)
			return refuse(http.StatusMethodNotAllowed, "this path takes %s", allow)
		})
	}
	h.handle("/", func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusNotFound, "there is no such path: /openapi.json lists them")
	})
	if config.Define != nil {
		if err := h.restore(); err != nil {
			return nil, err
		}
	}
	return h.mux, nil
}

func (h *handler) handle(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
	open := pattern == http.MethodGet+" "+healthPath
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		var err error
		if !open {
			err = h.authorize(w, r)
		}
		if err == nil {
			err = serve(w, r)
		}
		if err != nil {
			h.fail(w, r, err)
		}
	})
}

func (h *handler) authorize(w http.ResponseWriter, r *http.Request) error {
	switch err := h.Authorize(r); {
	case err == nil:
		return nil
	case errors.Is(err, ErrForbidden):
		return refuse(http.StatusForbidden, "these credentials do not allow this request")
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	return refuse(http.StatusUnauthorized, "the request has no valid credentials in its Authorization header")
}

// health checks no destination, since one job's database being down is no reason to restart all the others.
func health(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func (h *handler) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	h.Metrics.ServeHTTP(w, r)
	return nil
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(openAPI)
	return nil
}
