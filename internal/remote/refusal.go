package remote

import (
	"errors"
	"fmt"
	"io/fs"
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

// Refused is the error of a login that the server turned down. The location then holds off the next.
func Refused(text string, err error) error { return Worded(fs.ErrPermission, text, refusal{err}) }

// A doorman keeps a wrong password from being sent again by every poll, run and push.
type doorman struct {
	mu      sync.Mutex
	refused error
	hold    time.Duration
	until   time.Time
	// worked says that the last login did. One refusal is then let pass, since some FTP servers give the same when they are full.
	worked bool
}

// admit logs in, unless the last attempt was refused too short a time ago.
func (d *doorman) admit(login func() error) error {
	d.mu.Lock()
	refused, until := d.refused, d.until
	d.mu.Unlock()
	if time.Now().Before(until) {
		return fmt.Errorf("%w; so that the account is not locked, the next login waits until %s, or a restart", refused, until.UTC().Format("15:04 MST"))
	}
	err := login()
	d.mu.Lock()
	defer d.mu.Unlock()
	switch _, wasRefused := errors.AsType[refusal](err); {
	case err == nil:
		d.hold, d.worked = 0, true
	case wasRefused && d.worked:
		d.worked = false
	case wasRefused:
		d.refused, d.hold = err, min(max(2*d.hold, minHold), maxHold)
		d.until = time.Now().Add(d.hold)
	}
	return err
}
