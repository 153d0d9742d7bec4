package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/source"
)

// A Line is the life of one connection. Cutting it is the one way in which a call is
// interrupted, whether by its context, by the server's silence or by closing the location.
type Line struct {
	life    context.Context
	cut     context.CancelCauseFunc
	timeout time.Duration

	conn      Conn
	idleSince time.Time

	mu      sync.Mutex
	timer   *time.Timer
	waiting bool
}

func newLine(parent context.Context, timeout time.Duration) *Line {
	l := &Line{timeout: timeout}
	l.life, l.cut = context.WithCancelCause(parent)
	l.timer = time.AfterFunc(timeout, func() {
		l.cut(As(source.ErrUnreachable, fmt.Errorf("timed out after %v with nothing from the server", timeout)))
	})
	l.timer.Stop()
	return l
}

// Beat notes a sign of life from the server, which restarts the time-out.
func (l *Line) Beat() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting {
		l.timer.Reset(l.timeout)
	}
}

// Reader beats whenever r gives bytes.
func (l *Line) Reader(r io.Reader) io.Reader { return beating{r, l} }

type beating struct {
	io.Reader
	line *Line
}

func (b beating) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if n > 0 {
		b.line.Beat()
	}
	return n, err
}

// IsCut reports whether the line has ended.
func (l *Line) IsCut() bool { return l.life.Err() != nil }

// OnCut arranges for f to run when the line is cut, unless stop is called first.
func (l *Line) OnCut(f func()) (stop func() bool) { return context.AfterFunc(l.life, f) }

// Dial opens a TCP connection that is closed when the line is cut.
func (l *Line) Dial(address string) (net.Conn, error) { return l.DialWithin(address, 0) }

// DialWithin is Dial with a time limit, if that is not zero.
func (l *Line) DialWithin(address string, limit time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: limit}).DialContext(l.life, "tcp", address)
	if err != nil {
		return nil, err
	}
	l.Beat()
	return socket{conn, l.OnCut(func() { _ = conn.Close() })}, nil
}

type socket struct {
	net.Conn
	forget func() bool
}

func (s socket) Close() error {
	s.forget()
	return s.Conn.Close()
}

// bind ties the line to a call: until release, the end of either ends the other.
func (l *Line) bind(ctx context.Context) (call context.Context, release func()) {
	call, cancel := context.WithCancel(ctx)
	forgetLine := l.OnCut(cancel)
	forgetCall := context.AfterFunc(ctx, func() { l.cut(ctx.Err()) })
	return call, func() {
		forgetLine()
		if !forgetCall() {
			l.cut(ctx.Err()) // now, so that the line is not handed to another call first
		}
		cancel()
	}
}

// await runs f, and cuts the line if the server is silent for too long meanwhile.
func (l *Line) await(f func() error) error {
	l.wait(true)
	defer l.wait(false)
	err := f()
	if err != nil && l.life.Err() != nil {
		return context.Cause(l.life)
	}
	return err
}

func (l *Line) wait(waiting bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = waiting
	if waiting {
		l.timer.Reset(l.timeout)
	} else {
		l.timer.Stop()
	}
}
