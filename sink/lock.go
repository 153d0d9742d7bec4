package sink

import (
	"context"
	"sync"
)

// A lock is a mutex whose waiters give up when their contexts end. The zero value is free.
type lock struct {
	once sync.Once
	held chan struct{}
}

func (l *lock) try() bool {
	l.once.Do(func() { l.held = make(chan struct{}, 1) })
	select {
	case l.held <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l *lock) take(ctx context.Context) error {
	if l.try() {
		return nil
	}
	select {
	case l.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lock) release() { <-l.held }
