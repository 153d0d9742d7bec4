// Package lockout keeps a wrong password from being sent so often that the server locks the account.
package lockout

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// Servers commonly lock an account after three failures in a quarter of an hour.
const (
	minHold = 15 * time.Minute
	maxHold = 2 * time.Hour
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refused marks the error of a login that the server turned down.
func Refused(err error) error { return refusal{err} }

// A Guard paces the logins to one account. The zero value is ready, for several goroutines.
type Guard struct {
	mu      sync.Mutex
	refused error
	hold    time.Duration
	until   time.Time
	// worked says that the last login did. One refusal is then let pass, since some FTP servers give the same when they are full.
	worked bool
}

// Admit calls login, unless it was [Refused] too short a time ago: the error then wraps that refusal.
func (g *Guard) Admit(login func() error) error {
	g.mu.Lock()
	refused := g.refused
	until := g.until
	g.mu.Unlock()
	if time.Now().Before(until) {
		return fmt.Errorf("%w; so that the account is not locked, the next login waits until %s, or a restart", refused, until.UTC().Format("15:04 MST"))
	}
	err := login()
	g.mu.Lock()
	defer g.mu.Unlock()
	switch _, wasRefused := errors.AsType[refusal](err); {
	case err == nil:
		g.hold = 0
		g.worked = true
	case wasRefused && g.worked:
		g.worked = false
	case wasRefused:
		g.refused = err
		g.hold = min(max(2*g.hold, minHold), maxHold)
		g.until = time.Now().Add(g.hold)
	}
	return err
}
