package schedule

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBusyTablesThatAreLockedLeaveConnectionsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tables = 4
		var qs queues
		var holding atomic.Int64
		var pushes sync.WaitGroup
		lockedAt, unlock := time.Now().Add(10*time.Second), make(chan struct{})
		for n := range 100 * tables {
			pushes.Go(func() {
				assert.NoError(t, qs.do(t.Context(), queueKey{"crm", fmt.Sprint(n % tables)}, pushesAtOnce, func() error {
					holding.Add(1)
					defer holding.Add(-1)
					time.Sleep(time.Second)
					if time.Now().After(lockedAt) {
						<-unlock
					}
					return nil
				}))
			})
		}
		time.Sleep(time.Minute)
		assert.EqualValues(t, tables+extraSlots, holding.Load())
		close(unlock)
		pushes.Wait()
		assert.Empty(t, qs.active)
		assert.Empty(t, qs.extra)
	})
}
