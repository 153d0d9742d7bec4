package filelock

import (
	"context"
	"errors"

	"github.com/flatfeed/flatfeed/etl"
)

// ForJob is [Lock], except that with [etl.NoWait] a lock that stays held for a moment gives [etl.ErrBusy].
func ForJob(ctx context.Context, path string, access etl.Access) (unlock func() error, err error) {
	if access != etl.NoWait {
		return Lock(ctx, path)
	}
	brief, giveUp := context.WithTimeoutCause(ctx, 5*retryEvery, etl.ErrBusy)
	defer giveUp()
	if unlock, err = Lock(brief, path); errors.Is(err, context.DeadlineExceeded) {
		return nil, context.Cause(brief)
	}
	return unlock, err
}
