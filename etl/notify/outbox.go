package notify

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

const (
	// ownerTime is how long a new notification is left to the process that stored it.
	ownerTime = time.Minute
	// keepTrying is how long after its execution a notification that fails is tried again.
	keepTrying = 7 * 24 * time.Hour
	// keepUnknown is how long one stays whose recipient is not in the settings. Another process may have it in its own.
	keepUnknown = time.Hour
	// freshPerOwed is how long a list of what is owed serves for each that it has, so that a long one is read seldom.
	freshPerOwed = 10 * time.Millisecond
	// storeTimeout bounds each use of the job's destination.
	storeTimeout = 10 * time.Second
)

// Attach makes a job notify as the settings say, by setting its Observe and Recipients. An
// Observe that it has already is still called. Set the job's Name and Destination first.
//
// The notifications of each finished execution are stored with its record until they have
// been delivered, so they outlive the process. Resend starts the delivery of those that
// are left over: give it to a runner as the Resend of a schedule.Task. If it has not been called by
// the end of the job's first execution, it is called then. The error is that of [Settings.Check].
func (s *Sender) Attach(j *job.Job, settings Settings) (resend func(context.Context) error, err error) {
	observer, err := newObserver(s, settings)
	if err != nil {
		return nil, err
	}
	observer.zone = cmp.Or(j.Zone, time.UTC)
	o := &outbox{sender: s, observer: observer, sending: map[outboxKey]*sending{}}
	if !settings.isZero() {
		j.Recipients = observer.recipients
		observe := j.Observe
		j.Observe = func(ctx context.Context, record job.Record) {
			if observe != nil {
				observe(ctx, record)
			}
			o.observe(ctx, record)
		}
	}
	o.job = *j
	return o.resend, nil
}

// An outbox keeps a job's stored notifications in step with what this process is sending.
type outbox struct {
	sender   *Sender
	observer *observer
	job      job.Job

	mu sync.Mutex
	// sending also has those that ended lately, which a list read just before may still have.
	sending map[outboxKey]*sending
	// listed says that what is owed has been read, and empty that there was nothing.
	listed, empty bool
	// freshUntil is how long the last list serves for retries.
	freshUntil time.Time
}

type outboxKey struct{ execution, recipient string }

type sending struct {
	// stored says that it has been seen among those owed. One whose record could not be stored never is.
	stored bool
	cancel chan struct{}
}

func (o *outbox) observe(ctx context.Context, record job.Record) {
	deliveries := o.observer.deliveries(record)
	if record.Status == job.Running {
		for _, d := range deliveries {
			o.sender.send(d)
		}
		return
	}
	o.mu.Lock()
	for _, d := range deliveries {
		o.start(d, record)
	}
	listed := o.listed
	o.listed = true
	o.mu.Unlock()
	if listed {
		return
	}
	if err := o.list(ctx, 0); err != nil {
		o.sender.log().Warn("the notifications that are owed could not be read", "job", record.Job, "error", err)
	}
}

// resend starts what is owed. The first call takes all of it, since the process that stored it may just have been killed.
func (o *outbox) resend(ctx context.Context) error {
	o.mu.Lock()
	listed := o.listed
	idle := o.empty && o.observer.settings.isZero()
	o.listed = true
	o.mu.Unlock()
	switch {
	case idle:
		return nil
	case listed:
		return o.list(ctx, ownerTime)
	}
	return o.list(ctx, 0)
}

// refresh finds out what other processes have delivered meanwhile. If it cannot, the worst is a repeat.
func (o *outbox) refresh() {
	o.mu.Lock()
	stale := time.Now().After(o.freshUntil)
	if stale {
		o.freshUntil = time.Now().Add(storeTimeout)
	}
	o.mu.Unlock()
	if stale {
		_ = o.list(o.sender.ctx, ownerTime)
	}
}

// list reads what is owed. It starts those of at least minAge, and stops those that another process has delivered.
func (o *outbox) list(ctx context.Context, minAge time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	owed, err := o.job.Owed(ctx)
	if err != nil {
		return err
	}
	for _, n := range o.reconcile(owed, minAge) {
		o.sender.log().Error("a notification was given up, since its recipient is no longer in the settings",
			"job", o.job.Name, "execution", n.Record.ID, "to", n.Recipient)
		err = errors.Join(err, o.job.Delivered(ctx, n))
	}
	return err
}

// reconcile returns the notifications that are to be removed, since they have no recipient any more.
func (o *outbox) reconcile(owed []job.Notification, minAge time.Duration) (orphans []job.Notification) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.empty = len(owed) == 0
	o.freshUntil = time.Now().Add(time.Duration(len(owed)) * freshPerOwed)
	isOwed := map[outboxKey]bool{}
	for _, n := range owed {
		key := outboxKey{n.Record.ID, n.Recipient}
		isOwed[key] = true
		age := time.Since(n.Record.FinishedAt)
		if o.sending[key] != nil || (minAge > 0 && age < minAge) {
			continue
		}
		if d, known := o.observer.delivery(n.Record, n.Recipient); known {
			o.start(d, n.Record)
		} else if age > keepUnknown {
			orphans = append(orphans, n)
		}
	}
	for key, s := range o.sending {
		if s.stored && !isOwed[key] {
			close(s.cancel)
			delete(o.sending, key)
		}
		s.stored = isOwed[key]
	}
	return orphans
}

// start hands a delivery to the sender, unless it has it already. The caller holds the mutex.
func (o *outbox) start(d delivery, record job.Record) {
	key := outboxKey{record.ID, d.recipient}
	if o.sending[key] != nil {
		return
	}
	s := &sending{cancel: make(chan struct{})}
	o.sending[key] = s
	// The record may be large, and only its ID is needed from here on.
	n := job.Notification{Recipient: d.recipient, Record: job.Record{ID: record.ID, Job: record.Job}}
	expires := record.FinishedAt.Add(keepTrying)
	d.cancel = s.cancel
	d.beforeRetry = o.refresh
	d.settle = func(err error) (kept bool) {
		time.AfterFunc(ownerTime, func() { o.forget(key, s) })
		failure, attempted := errors.AsType[sendError](err)
		if err != nil && !failure.final && (!attempted || time.Now().Before(expires)) {
			return true
		}
		o.remove(n)
		return false
	}
	o.sender.send(d)
}

func (o *outbox) remove(n job.Notification) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	if err := o.job.Delivered(ctx, n); err != nil {
		o.sender.log().Warn("a notification could not be marked as done, and may be sent again", "job", o.job.Name, "execution", n.Record.ID, "error", err)
	}
}

func (o *outbox) forget(key outboxKey, s *sending) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sending[key] == s {
		delete(o.sending, key)
	}
}
