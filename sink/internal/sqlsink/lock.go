package sqlsink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// AwaitJob is the [Dialect.ConnectJob] of a database whose server has the locks. TryLock must not wait, since a
// session that waited in the server would keep a connection from the holder's pool, and perhaps a snapshot alive.
func AwaitJob[S Session](ctx context.Context, access etl.Access, connect func(context.Context) (S, error), tryLock func(S) (bool, error)) (Session, error) {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		session, err := connect(ctx)
		if err != nil {
			return nil, err
		}
		locked, err := tryLock(session)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("taking the job's lock: %w", err), session.Close())
		}
		if locked {
			return session, nil
		}
		if err := session.Close(); err != nil {
			return nil, err
		}
		if access == etl.NoWait {
			return nil, etl.ErrBusy
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the job's lock: %w", ctx.Err())
		case <-time.After(wait):
		}
	}
}
