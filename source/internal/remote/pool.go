package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"
)

const (
	maxIdleLines = 4
	// maxIdleTime is short because a firewall drops an idle connection without a word,
	// and finding that out costs a whole time-out.
	maxIdleTime = time.Minute
	maxBackoff  = time.Minute
)

var errClosed = As(fs.ErrClosed, errors.New("the location is closed"))

// A lease is one call's hold on a line.
type lease struct {
	*Line
	ctx     context.Context
	release func()
}

func (l *location) take(ctx context.Context) *lease {
	line := l.idleLine()
	if line == nil {
		line = newLine(l.life, l.driver.Retry.Timeout)
	}
	call, release := line.bind(ctx)
	return &lease{line, call, release}
}

func (l *location) idleLine() *Line {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.idle) > 0 {
		line := l.idle[len(l.idle)-1]
		l.idle = l.idle[:len(l.idle)-1]
		if time.Since(line.idleSince) < maxIdleTime {
			return line
		}
		line.cut(nil)
	}
	return nil
}

// give ends a lease, and keeps its line for the next call if it is sound.
func (l *location) give(held *lease, sound bool) {
	held.release()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !sound || held.conn == nil || held.life.Err() != nil || len(l.idle) == maxIdleLines {
		held.cut(nil)
		return
	}
	held.idleSince = time.Now()
	l.idle = append(l.idle, held.Line)
}

// A step is one try at a piece of work.
type step func(ctx context.Context, conn Conn, line *Line) error

// try runs a step once. If it succeeds, the caller has the lease to give back.
func (l *location) try(ctx context.Context, work step) (held *lease, stale bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, As(nil, err)
	}
	if l.life.Err() != nil {
		return nil, false, errClosed
	}
	held = l.take(ctx)
	reused := held.conn != nil
	err = held.await(func() error {
		if !reused {
			if err := l.logins.Admit(func() error { return l.dial(held) }); err != nil {
				return err
			}
		}
		return work(held.ctx, held.conn, held.Line)
	})
	if err == nil {
		return held, false, nil
	}
	stalled := held.life.Err() != nil
	err = l.explain(err)
	l.give(held, errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist))
	return nil, reused && !stalled, err
}

func (l *location) dial(held *lease) error {
	conn, err := l.driver.Dial(held.ctx, held.Line)
	if err == nil {
		held.conn = conn
		held.Beat()
	}
	return err
}

// persist tries a step until it succeeds, fails for good, or has used up the attempts, of which it keeps count in failed.
func (l *location) persist(ctx context.Context, failed *int, work step) (*lease, error) {
	for spare := maxIdleLines; ; {
		held, stale, err := l.try(ctx, work)
		if !isWorthRetrying(err) {
			return held, err
		}
		// A server that has hung up on an idle connection has not failed.
		if stale && spare > 0 {
			spare--
			continue
		}
		if err := l.backOff(ctx, failed, err); err != nil {
			return nil, err
		}
	}
}

// backOff counts a failure, and waits for the next attempt if there is to be one.
func (l *location) backOff(ctx context.Context, failed *int, cause error) error {
	*failed++
	if *failed >= l.driver.Retry.Attempts {
		return fmt.Errorf("%w (attempt %d of %[2]d)", cause, *failed)
	}
	wait := min(min(l.driver.Retry.Backoff, maxBackoff)<<min(*failed-1, 20), maxBackoff)
	select {
	case <-time.After(wait - rand.N(wait/2+1)):
		return nil
	case <-ctx.Done():
		return As(nil, ctx.Err())
	case <-l.life.Done():
		return errClosed
	}
}

// do is persist for a step that leaves nothing open.
func (l *location) do(ctx context.Context, work step) error {
	held, err := l.persist(ctx, new(int), work)
	if err == nil {
		l.give(held, true)
	}
	return err
}
