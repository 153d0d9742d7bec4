package lockout

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARefusedLoginIsHeldOff(t *testing.T) {
	wrong := errors.New("wrong password")
	for name, c := range map[string]struct {
		worked  bool
		minutes []int
	}{
		"it never worked": {false, []int{0, 15, 45, 105, 225, 345}},
		"it worked once":  {true, []int{0, 1, 16, 46, 106, 226, 346}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var guard Guard
				if c.worked {
					require.NoError(t, guard.Admit(func() error { return nil }))
				}
				var minutes []int
				var err error
				for minute := range 6 * 60 {
					err = guard.Admit(func() error {
						minutes = append(minutes, minute)
						return Refused(wrong)
					})
					require.ErrorIs(t, err, wrong)
					time.Sleep(time.Minute)
				}
				assert.Equal(t, c.minutes, minutes)
				assert.ErrorContains(t, err, "wrong password; so that the account is not locked, the next login waits until 07:4")
			})
		})
	}
}
