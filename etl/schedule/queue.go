package schedule

import (
	"context"
	"sync"
)

const (
	// pushesAtOnce is the most pushes to one table that hold a connection.
	pushesAtOnce = 4
	// extraSlots is how many slots all the queues of one job have beyond their first.
	extraSlots = 4
)

// A queueKey names what callers wait for: a job's table, or with no table the job's lock.
type queueKey struct{ job, table string }

// queues make callers wait for a table or a job in this process, where waiting is
// free. In the database, each would hold a connection that other work needs.
// The zero value is ready to use.
type queues struct {
	mu     sync.Mutex
	active map[queueKey]*queue
	// extra counts, by job, the slots that its queues have beyond their first.
	extra map[string]int
}

// A queue starts with one slot, and gains another each time that a caller is done
// while others wait. So a table that is locked ties up one connection, and a busy one gets several.
// It gives those back when no caller waits for them.
type queue struct {
	free    chan struct{}
	slots   int
	callers int // those that wait, and those that have a slot
}

// do calls work once it has one of the key's slots, of which there are at most maxSlots.
func (qs *queues) do(ctx context.Context, key queueKey, maxSlots int, work func() error) error {
	q := qs.join(key, maxSlots)
	defer qs.leave(key, q)
	select {
	case <-q.free:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer qs.release(key, q)
	return work()
}

func (qs *queues) join(key queueKey, maxSlots int) *queue {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.active == nil {
		qs.active = map[queueKey]*queue{}
		qs.extra = map[string]int{}
	}
	q := qs.active[key]
	if q == nil {
		q = &queue{free: make(chan struct{}, maxSlots), slots: 1}
		q.free <- struct{}{}
		qs.active[key] = q
	}
	q.callers++
	return q
}

func (qs *queues) release(key queueKey, q *queue) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	switch {
	case q.callers < q.slots:
		q.slots--
		qs.extra[key.job]--
		return
	case q.slots < cap(q.free) && q.callers > q.slots && qs.extra[key.job] < extraSlots:
		q.slots++
		qs.extra[key.job]++
		q.free <- struct{}{}
	}
	q.free <- struct{}{}
}

func (qs *queues) leave(key queueKey, q *queue) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.callers--
	if q.callers == 0 {
		delete(qs.active, key)
		qs.extra[key.job] -= q.slots - 1
	}
	if qs.extra[key.job] == 0 {
		delete(qs.extra, key.job)
	}
}
