package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// A Plan says when a job runs by itself. At most one of At, Cron and Trigger
// is set; with none, the job makes only catch-up runs and those that are asked for.
type Plan struct {
	// At is a time of day in the job's zone, such as "02:00".
	At string
	// Cron is five fields in the job's zone, such as "0 2 * * 1-5", or one of
	// @hourly, @daily, @weekly, @monthly and @yearly.
	Cron string
	// Trigger runs the job when its files have arrived.
	Trigger *Trigger
	// CatchUpEvery is how often to look for numbered catch-up files, if the job
	// takes any. The default is 15 minutes.
	CatchUpEvery time.Duration
	// Deadline reports files that have not loaded in time.
	Deadline *Deadline
}

// A Deadline is a recurring time by which a job must have loaded. If nothing has since the
// deadline before, or for dated files that day's have not, the job gets one FAILED record.
// Exactly one of At and Cron is set, and they read as those of a [Plan].
type Deadline struct {
	At   string
	Cron string
}

// times returns a plan whose scheduled times are the deadlines. It has none for a nil Deadline.
func (d *Deadline) times() Plan {
	if d == nil {
		return Plan{}
	}
	return Plan{At: d.At, Cron: d.Cron}
}

func (d *Deadline) check() error {
	if d == nil {
		return nil
	}
	if (d.At == "") == (d.Cron == "") {
		return errors.New("a deadline takes either at or cron")
	}
	if err := d.times().Check(); err != nil {
		return fmt.Errorf("deadline: %w", err)
	}
	return nil
}

// A Trigger fires when all required files of one date are there and have stopped changing.
type Trigger struct {
	// Poll is how often the location is listed. The default is 30 seconds.
	Poll time.Duration
	// Settle is how long a file's size and time must be seen not to change
	// before its upload counts as finished. The default is one minute.
	Settle time.Duration
}

// The defaults of a [Plan] and its [Trigger].
const (
	DefaultPoll         = 30 * time.Second
	DefaultSettle       = time.Minute
	DefaultCatchUpEvery = 15 * time.Minute
)

const catchUpSettle = 10 * time.Second

// Check returns the first mistake in the plan, or nil.
func (p Plan) Check() error {
	switch {
	case p.At != "" && p.Cron != "":
		return errors.New("a schedule takes either at or cron, not both")
	case p.Trigger != nil && p.timed():
		return errors.New("a job has either a schedule or a trigger, not both")
	case p.Trigger != nil && p.Trigger.Poll < 0:
		return fmt.Errorf("poll is %s, and must be longer than zero", p.Trigger.Poll)
	case p.Trigger != nil && p.Trigger.Settle < 0:
		return fmt.Errorf("settle is %s, and must be longer than zero", p.Trigger.Settle)
	case p.CatchUpEvery < 0:
		return fmt.Errorf("catch_up_every is %s, and must be longer than zero", p.CatchUpEvery)
	case p.timed():
		if _, err := p.calendar(time.UTC); err != nil {
			return err
		}
	}
	return p.Deadline.check()
}

func (p Plan) timed() bool { return p.At != "" || p.Cron != "" }

func (p Plan) poll() time.Duration {
	if p.Trigger == nil {
		return DefaultPoll
	}
	return cmp.Or(p.Trigger.Poll, DefaultPoll)
}

// settle also applies without a trigger, since a catch-up run may come upon an upload.
func (p Plan) settle() time.Duration {
	if p.Trigger == nil {
		return min(p.catchUpEvery(), catchUpSettle)
	}
	return cmp.Or(p.Trigger.Settle, DefaultSettle)
}

func (p Plan) catchUpEvery() time.Duration { return cmp.Or(p.CatchUpEvery, DefaultCatchUpEvery) }
