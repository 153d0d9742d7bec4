package notify

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// An event is the body of a webhook call.
type event struct {
	Type      string     `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      job.Record `json:"data"`
}

type observer struct {
	sender *Sender
	email  *mailer
	hooks  []hook
	// started has, for each running execution, a channel a hook that closes once
	// the start has been tried, so that a working receiver hears of it before the finish.
	started sync.Map
}

// Observer returns the function to set as [job.Job.Observe], which hands
// each record to the Sender and returns at once. The error is that of [Settings.Check].
func (s *Sender) Observer(settings Settings) (func(context.Context, job.Record), error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	o := &observer{sender: s}
	if settings.Email != nil {
		var err error
		if o.email, err = newMailer(*settings.Email); err != nil {
			return nil, err
		}
	}
	for _, webhook := range settings.Webhooks {
		h, _ := newHook(webhook)
		o.hooks = append(o.hooks, h)
	}
	return o.observe, nil
}

func (o *observer) observe(_ context.Context, record job.Record) {
	if record.DryRun {
		return
	}
	if len(o.hooks) > 0 {
		o.call(record)
	}
	if o.email != nil && o.email.reports(record.Status) {
		r := newReport(record)
		d := o.email.delivery(r.render)
		d.job = record.Job
		d.id = record.ID
		o.sender.send(d)
	}
}

func (o *observer) call(record job.Record) {
	e := event{"execution.finished", record.FinishedAt, record}
	after := make([]chan struct{}, len(o.hooks))
	tried := make([]chan struct{}, len(o.hooks))
	if record.Status == job.Running {
		e.Type = "execution.started"
		e.Timestamp = record.StartedAt
		for i := range tried {
			tried[i] = make(chan struct{})
		}
		o.started.Store(record.ID, tried)
	} else if started, ok := o.started.LoadAndDelete(record.ID); ok {
		after = started.([]chan struct{})
	}
	body, err := json.Marshal(e)
	for i, h := range o.hooks {
		d := h.call(o.sender.Transport, body)
		d.job = record.Job
		d.id = record.ID
		d.after = after[i]
		d.tried = tried[i]
		if err != nil {
			d.attempt = func(context.Context) error { return sendError{error: err, final: true} }
		}
		o.sender.send(d)
	}
}

func (e Email) reports(status job.Status) bool {
	if len(e.On) > 0 {
		return slices.Contains(e.On, status)
	}
	return status != job.Running && status != job.Skipped
}
