package httpapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

// answerWithin is how long a caller waits for an execution: less than proxies commonly do.
const answerWithin = 20 * time.Second

func runOptions(r *http.Request) (o job.Options, err error) {
	values, err := query(r, "date", "dry_run", "force", "accept_header", "catch_up")
	if err != nil {
		return o, err
	}
	if values.Has("date") {
		if o.Date, err = time.Parse(time.DateOnly, values.Get("date")); err != nil {
			return o, refuse(http.StatusBadRequest, "date must look like 2022-08-31")
		}
	}
	for name, flag := range map[string]*bool{"dry_run": &o.DryRun, "force": &o.Force, "accept_header": &o.AcceptHeader, "catch_up": &o.CatchUp} {
		if values.Has(name) {
			if *flag, err = strconv.ParseBool(values.Get(name)); err != nil {
				return o, refuse(http.StatusBadRequest, "%s must be true or false", name)
			}
		}
	}
	return o, nil
}

func (h *handler) execute(w http.ResponseWriter, r *http.Request) error {
	options, err := runOptions(r)
	if err != nil {
		return err
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	if sent := strings.Join(strings.Fields(string(body)), ""); sent != "" && sent != "{}" && sent != "null" {
		return refuse(http.StatusBadRequest, "this request takes no body: its options go in the query, as in ?dry_run=true")
	}

	// An execution belongs to the runner once it has begun. Until then, it is cancelled if the caller leaves.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	detach := context.AfterFunc(r.Context(), cancel)
	name := r.PathValue("name")
	started := make(chan job.Record, 1)
	finished := make(chan struct{})
	var record job.Record
	go func() {
		defer close(finished)
		defer cancel()
		var id string
		record, err = h.Runner.Execute(ctx, name, options, func(first job.Record) {
			detach()
			id = first.ID
			h.running.Store(id, first)
			started <- first
		})
		h.running.Delete(id)
	}()

	wait := answerWithin
	if strings.Contains(r.Header.Get("Prefer"), "respond-async") {
		wait = 0
	}
	select {
	case <-finished:
	case <-time.After(wait):
		select {
		case <-finished:
		case first := <-started:
			return writeRecord(w, http.StatusAccepted, first)
		}
	}
	if record.ID == "" {
		return err
	}
	return writeRecord(w, http.StatusOK, record)
}

func writeRecord(w http.ResponseWriter, status int, record job.Record) error {
	if !record.DryRun {
		w.Header().Set("Location", "../../executions/"+url.PathEscape(record.ID))
	}
	return writeJSON(w, status, record)
}

func (h *handler) listExecutions(w http.ResponseWriter, r *http.Request) error {
	task, err := h.Runner.Task(r.PathValue("name"))
	if err != nil {
		return err
	}
	p, err := pageOf(r, "before")
	if err != nil {
		return err
	}
	records, err := task.Job.History(r.Context(), p.cursor, p.limit+1)
	if errors.Is(err, job.ErrNotFound) {
		return refuse(http.StatusBadRequest, "before must be the id of an execution")
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, paginate(w, p, records, func(record job.Record) string { return record.ID }))
}

func (h *handler) getExecution(w http.ResponseWriter, r *http.Request) error {
	_, record, err := h.findExecution(w, r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, record)
}

// findExecution returns the execution in the path, if the caller may see its job's.
func (h *handler) findExecution(w http.ResponseWriter, r *http.Request) (job.Job, job.Record, error) {
	owner, record, err := h.searchJobs(r.Context(), r.PathValue("id"))
	if err == nil {
		r.SetPathValue("name", record.Job)
		err = h.authorize(w, r)
	}
	return owner, record, err
}

// searchJobs asks every job, since an execution's ID does not tell whose it is.
func (h *handler) searchJobs(ctx context.Context, id string) (owner job.Job, record job.Record, err error) {
	if first, ok := h.running.Load(id); ok {
		return owner, first.(job.Record), nil
	}
	search, stop := context.WithTimeout(ctx, 3*lookupTimeout)
	defer stop()
	var mu sync.Mutex
	err = refuse(http.StatusNotFound, "no job has an execution with this id")
	h.eachTask(h.Runner.Names(), func(_ int, task schedule.Task) {
		ctx, cancel := context.WithTimeout(search, lookupTimeout)
		defer cancel()
		found := job.Record{}
		failed := ctx.Err()
		if failed == nil {
			found, failed = task.Job.Execution(ctx, id)
		}
		mu.Lock()
		defer mu.Unlock()
		switch {
		case failed == nil:
			owner = task.Job
			record = found
			err = nil
			stop()
		case err != nil && !errors.Is(failed, job.ErrNotFound) && !errors.Is(failed, errors.ErrUnsupported):
			err = failed // it may be in the history that could not be read
		}
	})
	return owner, record, err
}
