// Package filelock takes locks that the system releases when a process ends.
package filelock

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const retryEvery = 20 * time.Millisecond

// Lock waits until it holds the lock at path, against other processes and other
// calls in this one, or until ctx ends. Unlock removes the file.
func Lock(ctx context.Context, path string) (unlock func() error, err error) {
	for {
		// Other users who may write beside the file must be able to open it.
		lock := flock.New(path, flock.SetPermissions(0o666))
		if _, err := lock.TryLockContext(ctx, retryEvery); err != nil {
			return nil, err
		}
		held, err := lock.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
		// The last holder may have removed the file between our opening and our locking it.
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return func() error {
				_ = os.Remove(path) // Windows keeps an open file, which the next holder takes over
				return lock.Unlock()
			}, nil
		}
		if err := lock.Unlock(); err != nil {
			return nil, err
		}
	}
}
