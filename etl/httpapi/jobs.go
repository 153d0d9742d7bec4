package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

const (
	// A request that asks many destinations asks so many at once, and waits so long for each.
	lookupsAtOnce = 8
	lookupTimeout = 5 * time.Second
)

// A jobView is a job as the API shows it. It leaves out the location, the
// destination and the notification targets, which may hold secrets.
type jobView struct {
	Name string `json:"name"`
	// Active is null if the destination could not be asked.
	Active   *bool         `json:"active"`
	Timezone string        `json:"timezone"`
	Schedule *scheduleView `json:"schedule,omitempty"`
	Trigger  *triggerView  `json:"trigger,omitempty"`
	Deadline *scheduleView `json:"deadline,omitempty"`
	Files    []fileView    `json:"files"`
}

type scheduleView struct {
	At   string    `json:"at,omitempty"`
	Cron string    `json:"cron,omitempty"`
	Next time.Time `json:"next,omitzero"`
}

type triggerView struct {
	Poll   string `json:"poll"`
	Settle string `json:"settle"`
}

type fileView struct {
	Name     string     `json:"name,omitempty"`
	Regex    string     `json:"regex,omitempty"`
	Glob     string     `json:"glob,omitempty"`
	Folder   string     `json:"folder,omitempty"`
	Optional bool       `json:"optional"`
	Loads    []loadView `json:"loads"`
}

type loadView struct {
	Table string   `json:"table"`
	Mode  etl.Mode `json:"mode"`
}

func (h *handler) view(ctx context.Context, task schedule.Task) jobView {
	j := task.Job
	plan := task.Plan
	v := jobView{Name: j.Name, Timezone: j.Zone.String(), Files: []fileView{}}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if active, err := j.Active(ctx); err == nil {
		v.Active = &active
	} else {
		h.log.WarnContext(ctx, "it is not known whether a job is active", "job", j.Name, "error", err)
	}
	active := v.Active == nil || *v.Active
	v.Schedule = viewTimes(plan.At, plan.Cron, j.Zone, active)
	if d := plan.Deadline; d != nil {
		v.Deadline = viewTimes(d.At, d.Cron, j.Zone, active)
	}
	if t := plan.Trigger; t != nil {
		v.Trigger = &triggerView{cmp.Or(t.Poll, schedule.DefaultPoll).String(), cmp.Or(t.Settle, schedule.DefaultSettle).String()}
	}
	for _, file := range j.Files {
		f := fileView{Name: file.Name, Regex: file.Regex, Glob: file.Glob, Folder: file.Folder, Optional: file.Optional, Loads: []loadView{}}
		for _, load := range file.Loads {
			f.Loads = append(f.Loads, loadView{load.Table, load.Mode})
		}
		v.Files = append(v.Files, f)
	}
	return v
}

// viewTimes returns nil if there are none.
func viewTimes(at, cron string, zone *time.Location, active bool) *scheduleView {
	now := time.Now()
	_, next, _ := schedule.Plan{At: at, Cron: cron}.Due(zone, now, now)
	switch {
	case next.IsZero():
		return nil
	case active:
		return &scheduleView{At: at, Cron: cron, Next: next}
	}
	return &scheduleView{At: at, Cron: cron}
}

func (h *handler) listJobs(w http.ResponseWriter, r *http.Request) error {
	p, err := pageOf(r, "after")
	if err != nil {
		return err
	}
	names := paginateNames(w, p, h.Runner.Names())
	views := make([]jobView, len(names))
	ctx, cancel := context.WithTimeout(r.Context(), 3*lookupTimeout)
	defer cancel()
	h.eachTask(names, func(i int, task schedule.Task) { views[i] = h.view(ctx, task) })
	// A job that was deleted meanwhile has left a gap.
	return writeJSON(w, http.StatusOK, slices.DeleteFunc(views, func(v jobView) bool { return v.Name == "" }))
}

// eachTask visits those of the named jobs that are still there, several at a time.
func (h *handler) eachTask(names []string, visit func(i int, task schedule.Task)) {
	var group errgroup.Group
	group.SetLimit(lookupsAtOnce)
	for i, name := range names {
		if task, err := h.Runner.Task(name); err == nil {
			group.Go(func() error {
				visit(i, task)
				return nil
			})
		}
	}
	_ = group.Wait()
}

func (h *handler) getJob(w http.ResponseWriter, r *http.Request) error {
	task, err := h.Runner.Task(r.PathValue("name"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, h.view(r.Context(), task))
}

func (h *handler) setActive(active bool) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := h.Runner.SetActive(r.Context(), r.PathValue("name"), active); err != nil {
			return err
		}
		h.log.InfoContext(r.Context(), "a job was switched through the API", "job", r.PathValue("name"), "active", active)
		return h.getJob(w, r)
	}
}
