package notify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// emailRecipient is the name under which a mail is owed. It is stored.
const emailRecipient = "email"

// An event is the body of a webhook call.
type event struct {
	Type      string     `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      job.Record `json:"data"`
}

// An observer turns the records of one job into deliveries.
type observer struct {
	sender   *Sender
	settings Settings
	zone     *time.Location // of the times in a mail
	mailer   *mailer        // nil with no Email
	hooks    []hook
	// starts has, for each running execution and webhook, a channel that closes once the
	// start has been tried, so that a working receiver hears of it before the finish.
	starts sync.Map
}

type startKey struct{ execution, recipient string }

// Observer returns a function to set as [job.Job.Observe], which hands each record to the
// Sender and returns at once. What it cannot deliver before the program ends is lost, where
// [Sender.Attach] stores it. The error is that of [Settings.Check].
func (s *Sender) Observer(settings Settings) (func(context.Context, job.Record), error) {
	o, err := newObserver(s, settings)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, record job.Record) {
		for _, d := range o.deliveries(record) {
			s.send(d)
		}
	}, nil
}

func newObserver(s *Sender, settings Settings) (*observer, error) {
	o := &observer{sender: s, settings: settings, zone: time.UTC}
	if settings.Email != nil {
		m, err := newMailer(*settings.Email)
		if err != nil {
			return nil, fmt.Errorf("email: %w", err)
		}
		o.mailer = m
	}
	for i, webhook := range settings.Webhooks {
		h, err := newHook(webhook)
		if err != nil {
			return nil, fmt.Errorf("webhook %d: %w", i+1, err)
		}
		if slices.ContainsFunc(o.hooks, func(other hook) bool { return other.url == h.url }) {
			h.recipient += fmt.Sprint("-", i+1)
		}
		o.hooks = append(o.hooks, h)
	}
	return o, nil
}

// recipients returns the names of those who are to be told of a record.
func (o *observer) recipients(record job.Record) (names []string) {
	if record.DryRun {
		return nil
	}
	for _, h := range o.hooks {
		names = append(names, h.recipient)
	}
	if o.mailer != nil && o.mailer.reports(record.Status) {
		names = append(names, emailRecipient)
	}
	return names
}

// deliveries returns one delivery for each of the record's recipients.
func (o *observer) deliveries(record job.Record) (all []delivery) {
	for _, recipient := range o.recipients(record) {
		d, _ := o.delivery(record, recipient)
		all = append(all, d)
	}
	return all
}

// delivery reports false for a recipient that the settings do not have.
func (o *observer) delivery(record job.Record, recipient string) (d delivery, ok bool) {
	i := slices.IndexFunc(o.hooks, func(h hook) bool { return h.recipient == recipient })
	switch {
	case i >= 0:
		d = o.call(o.hooks[i], record)
	case recipient == emailRecipient && o.mailer != nil:
		record.StartedAt = record.StartedAt.In(o.zone)
		record.Deadline = record.Deadline.In(o.zone)
		d = o.mailer.delivery(record.ID, newReport(record, o.settings).render)
	default:
		return d, false
	}
	d.job = record.Job
	d.execution = record.ID
	d.recipient = recipient
	return d, true
}

func (o *observer) call(h hook, record job.Record) delivery {
	key := startKey{record.ID, h.recipient}
	if record.Status == job.Running {
		d := h.delivery(o.sender.Transport, event{"execution.started", record.StartedAt, record})
		d.tried = make(chan struct{})
		o.starts.Store(key, d.tried)
		return d
	}
	d := h.delivery(o.sender.Transport, event{"execution.finished", record.FinishedAt, record})
	if tried, ok := o.starts.LoadAndDelete(key); ok {
		d.after = tried.(chan struct{})
	}
	return d
}

func (e Email) reports(status job.Status) bool {
	if len(e.On) > 0 {
		return slices.Contains(e.On, status)
	}
	return status != job.Running && status != job.Skipped
}
