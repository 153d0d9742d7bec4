package riverjob

import (
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/schedule"
)

func TestPace(t *testing.T) {
	now := time.Date(2024, 1, 1, 1, 59, 30, 0, time.UTC)
	for want, plan := range map[time.Duration]schedule.Plan{
		31 * time.Second: {At: "02:00"},
		time.Minute:      {At: "03:00"},
		time.Hour:        {Trigger: &schedule.Trigger{Poll: time.Hour}},
		91 * time.Second: {Trigger: &schedule.Trigger{Poll: time.Hour}, Deadline: &schedule.Deadline{At: "02:01"}},
	} {
		assert.Equal(t, want, pace{schedule.Task{Plan: plan}, time.Minute}.Next(now).Sub(now))
	}
}

func TestRegisterKeepsTheHostsSettings(t *testing.T) {
	config := &river.Config{Queues: map[string]river.QueueConfig{"loads": {MaxWorkers: 3}}}
	require.NoError(t, Register(config, &schedule.Runner{}, Options{Queue: "loads"}))
	assert.Equal(t, map[string]river.QueueConfig{"loads": {MaxWorkers: 3}}, config.Queues)
	assert.ErrorContains(t, Register(config, &schedule.Runner{}, Options{}), "already registered")
	assert.ErrorContains(t, Register(&river.Config{}, &schedule.Runner{}, Options{Recheck: -1}), "negative")
}
