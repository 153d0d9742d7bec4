package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/internal/lockout"
)

const (
	attemptTimeout = 15 * time.Second
	// startTimeout is how long a finish waits for a receiver that is slow to take the start.
	startTimeout = 3 * time.Second
	// maxPending is how many deliveries may wait for one target, so that a dead one cannot fill the memory.
	maxPending = 10_000
)

// pauses are the waits between attempts: about eight hours in all.
var pauses = [...]time.Duration{
	time.Second, 4 * time.Second, 20 * time.Second, time.Minute, 5 * time.Minute,
	30 * time.Minute, 2 * time.Hour, 5 * time.Hour,
}

// A Sender delivers the notifications of any number of jobs. One that fails is
// tried again after a second, then at growing intervals for about eight hours.
// Call [Sender.Close] before the program ends.
//
// The zero value is ready to use, and its methods may be called from several goroutines.
type Sender struct {
	// Logger is told of each failed attempt. By default nothing is logged.
	Logger *slog.Logger
	// Transport makes the webhook calls. The default is [http.DefaultTransport].
	Transport http.RoundTripper

	running sync.WaitGroup

	mu       sync.Mutex
	ctx      context.Context
	abort    context.CancelFunc
	closing  chan struct{}
	closed   bool
	deadline time.Time // of Close; fixed before closing is closed
	targets  map[string]*target
	lost     int
	lastLoss error
}

// A target holds one target's deliveries, so that a slow target delays no other.
type target struct {
	slots   chan struct{}
	pending int
	logins  lockout.Guard
}

// A delivery is one message for one target.
type delivery struct {
	address string // may hold secrets
	label   string // holds none
	// atOnce is how many attempts its target gets at a time.
	atOnce  int
	attempt func(ctx context.Context) error

	job, execution, recipient string

	// after, if not nil, is closed when the first attempt may be made; tried, when it has been.
	after <-chan struct{}
	tried chan struct{}
	// cancel, if not nil, is closed when another process has delivered it.
	cancel <-chan struct{}
	// beforeRetry, if not nil, may find that out.
	beforeRetry func()
	// settle, if not nil, is told how it ended, and reports whether it stays stored for another try.
	settle func(err error) (kept bool)
}

// A sendError is the failure of an attempt.
type sendError struct {
	error
	// final says that the target will never take the message.
	final bool
	// denied says that it will not until someone has mended the login.
	denied bool
	// wait is how long the target asks to be left alone.
	wait time.Duration
}

func (r sendError) Unwrap() error { return r.error }

// Close takes no more notifications, and waits until each is delivered, has no
// retry left before ctx's deadline, or ctx ends. The error says how many were
// not delivered in the life of the Sender. Those of an attached job stay stored.
func (s *Sender) Close(ctx context.Context) error {
	s.mu.Lock()
	s.prepare()
	if !s.closed {
		s.closed = true
		s.deadline, _ = ctx.Deadline()
		close(s.closing)
	}
	s.mu.Unlock()

	defer s.abort()
	defer context.AfterFunc(ctx, s.abort)()
	s.running.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.lost {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("a notification was not delivered: %w", s.lastLoss)
	}
	return fmt.Errorf("%d notifications were not delivered; the last: %w", s.lost, s.lastLoss)
}

func (s *Sender) prepare() {
	if s.targets == nil {
		s.targets = map[string]*target{}
		s.closing = make(chan struct{})
		s.ctx, s.abort = context.WithCancel(context.Background())
	}
}

// send starts a delivery, and never blocks.
func (s *Sender) send(d delivery) {
	if err := s.start(d); err != nil {
		s.finish(d, err)
		if d.tried != nil {
			close(d.tried)
		}
	}
}

func (s *Sender) start(d delivery) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prepare()
	t := s.targets[d.address]
	if t == nil {
		t = &target{slots: make(chan struct{}, d.atOnce)}
		s.targets[d.address] = t
	}
	switch {
	case s.closed:
		return errors.New("the sender was closed")
	case t.pending >= maxPending:
		return fmt.Errorf("%d others are waiting for it", maxPending)
	}
	t.pending++
	s.running.Go(func() {
		s.finish(d, s.deliver(d, t))
		s.mu.Lock()
		t.pending--
		s.mu.Unlock()
	})
	return nil
}

func (s *Sender) deliver(d delivery, t *target) error {
	if d.after != nil {
		select {
		case <-d.after:
		case <-time.After(startTimeout):
		case <-s.ctx.Done():
		}
	}
	for n := 0; ; n++ {
		err := s.try(d, t)
		if n == 0 && d.tried != nil {
			close(d.tried)
		}
		failure, _ := errors.AsType[sendError](err)
		// One that is stored waits for the login to be mended.
		hopeless := failure.final || (failure.denied && d.settle == nil)
		if err == nil || hopeless || n == len(pauses) {
			return err
		}
		s.log().Warn("a notification failed", "job", d.job, "execution", d.execution, "to", d.label, "attempt", n+1, "error", err)
		if !s.sleep(pause(n, failure.wait), d.cancel) {
			return err
		}
		if d.beforeRetry != nil {
			d.beforeRetry()
		}
	}
}

// pause returns the wait before retry n, from 0. The first comes within ten seconds whatever the
// target asks for, and the jitter keeps the retries of many jobs from arriving together.
func pause(n int, asked time.Duration) time.Duration {
	most := pauses[len(pauses)-1]
	if n == 0 {
		most = 9 * time.Second
	}
	return max(pauses[n]+rand.N(pauses[n]/10), min(asked, most))
}

func (s *Sender) try(d delivery, t *target) error {
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
	case <-s.ctx.Done():
		return errors.New("its turn did not come")
	}
	if isClosed(d.cancel) {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, attemptTimeout)
	defer cancel()
	err := t.logins.Admit(func() error { return d.attempt(ctx) })
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return sendError{error: errors.New("it did not answer in time")}
	}
	failure, _ := errors.AsType[sendError](err)
	failure.error = err
	return failure
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// sleep reports whether it is worth making another attempt.
func (s *Sender) sleep(pause time.Duration, cancel <-chan struct{}) bool {
	end := time.Now().Add(pause)
	over := time.After(pause)
	for closing := s.closing; ; closing = nil {
		select {
		case <-over:
			return true
		case <-cancel:
			return true
		case <-s.ctx.Done():
			return false
		case <-closing:
			if !s.deadline.IsZero() && end.After(s.deadline) {
				return false
			}
		}
	}
}

// finish settles a delivery that has ended, and counts it if it failed.
func (s *Sender) finish(d delivery, err error) {
	kept := d.settle != nil && d.settle(err)
	if err == nil {
		return
	}
	if kept {
		s.log().Warn("a notification is kept for later", "job", d.job, "execution", d.execution, "to", d.label, "error", err)
		err = fmt.Errorf("%w (it is kept, and the job's next run sends it)", err)
	} else {
		s.log().Error("a notification was given up", "job", d.job, "execution", d.execution, "to", d.label, "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lost++
	s.lastLoss = fmt.Errorf("%s: %w", d.label, err)
}

func (s *Sender) log() *slog.Logger { return cmp.Or(s.Logger, slog.New(slog.DiscardHandler)) }
