package schedule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/schedule"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	z, err := time.LoadLocation(name)
	require.NoError(t, err)
	return z
}

func instant(t testing.TB, s string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01-02 15:04 -07", s)
	require.NoError(t, err)
	return at
}

func spelled(slots []schedule.Slot) (s []string) {
	for _, slot := range slots {
		s = append(s, slot.At.Format("01-02 15:04 -07")+" for "+slot.Date.Format("01-02"))
	}
	return s
}

func TestDue(t *testing.T) {
	for name, c := range map[string]struct {
		plan            schedule.Plan
		zone, last, now string
		due             []string
		next            string
	}{
		"not yet": {schedule.Plan{At: "02:00"}, "Europe/Brussels", "2024-01-01 02:00 +01", "2024-01-02 01:59 +01",
			nil, "2024-01-02 02:00 +01"},
		"on the dot": {schedule.Plan{At: "2:00"}, "Europe/Brussels", "2024-01-01 02:00 +01", "2024-01-02 02:00 +01",
			[]string{"01-02 02:00 +01 for 01-02"}, "2024-01-03 02:00 +01"},
		"missed days keep their dates": {schedule.Plan{At: "23:30"}, "America/New_York", "2024-01-01 23:30 -05", "2024-01-04 08:00 -05",
			[]string{"01-02 23:30 -05 for 01-02", "01-03 23:30 -05 for 01-03"}, "2024-01-04 23:30 -05"},
		"a skipped time fires at the jump": {schedule.Plan{At: "02:30"}, "Europe/Brussels", "2024-03-30 02:30 +01", "2024-03-31 12:00 +02",
			[]string{"03-31 03:00 +02 for 03-31"}, "2024-04-01 02:30 +02"},
		"skipped times fire as one": {schedule.Plan{Cron: "0,30 2,3 * * *"}, "Europe/Brussels", "2024-03-31 00:00 +01", "2024-03-31 12:00 +02",
			[]string{"03-31 03:00 +02 for 03-31", "03-31 03:30 +02 for 03-31"}, "2024-04-01 02:00 +02"},
		"a repeated time fires the first time": {schedule.Plan{At: "02:30"}, "Europe/Brussels", "2024-10-26 02:30 +02", "2024-10-27 12:00 +01",
			[]string{"10-27 02:30 +02 for 10-27"}, "2024-10-28 02:30 +01"},
		"a start in the repeated hour": {schedule.Plan{At: "02:30"}, "Europe/Brussels", "2024-10-27 02:10 +01", "2024-10-27 12:00 +01",
			nil, "2024-10-28 02:30 +01"},
		"the hour after the repeated one": {schedule.Plan{At: "03:00"}, "Europe/Brussels", "2024-10-27 00:00 +02", "2024-10-27 12:00 +01",
			[]string{"10-27 03:00 +01 for 10-27"}, "2024-10-28 03:00 +01"},
		"hourly keeps its pace": {schedule.Plan{Cron: "@hourly"}, "Europe/Brussels", "2024-10-27 01:00 +02", "2024-10-27 03:00 +01",
			[]string{"10-27 02:00 +02 for 10-27", "10-27 02:00 +01 for 10-27", "10-27 03:00 +01 for 10-27"}, "2024-10-27 04:00 +01"},
		"hourly keeps its pace in spring": {schedule.Plan{Cron: "30 * * * *"}, "Europe/Brussels", "2024-03-31 01:00 +01", "2024-03-31 04:00 +02",
			[]string{"03-31 01:30 +01 for 03-31", "03-31 03:30 +02 for 03-31"}, "2024-03-31 04:30 +02"},
		"no midnight": {schedule.Plan{At: "00:00"}, "America/Sao_Paulo", "2018-11-03 00:00 -03", "2018-11-04 12:00 -02",
			[]string{"11-04 01:00 -02 for 11-04"}, "2018-11-05 00:00 -02"},
		"pushed past midnight": {schedule.Plan{At: "23:30"}, "America/Nuuk", "2024-03-29 23:30 -02", "2024-03-31 12:00 -01",
			[]string{"03-31 00:00 -01 for 03-30"}, "2024-03-31 23:30 -01"},
		"over the end of a leap year": {schedule.Plan{At: "12:00"}, "Europe/Brussels", "2040-12-30 12:00 +01", "2041-01-01 11:00 +01",
			[]string{"12-31 12:00 +01 for 12-31"}, "2041-01-01 12:00 +01"},
		"weekdays": {schedule.Plan{Cron: "0 2 * * 1-5"}, "UTC", "2024-01-05 02:00 +00", "2024-01-08 02:00 +00",
			[]string{"01-08 02:00 +00 for 01-08"}, "2024-01-09 02:00 +00"},
		"Sunday as 7": {schedule.Plan{Cron: "0 2 * * 6-7"}, "UTC", "2024-01-05 02:00 +00", "2024-01-08 02:00 +00",
			[]string{"01-06 02:00 +00 for 01-06", "01-07 02:00 +00 for 01-07"}, "2024-01-13 02:00 +00"},
		"a long backlog": {schedule.Plan{Cron: "* * * * *"}, "UTC", "2024-01-01 10:00 +00", "2024-01-03 08:00 +00",
			[]string{"01-01 23:59 +00 for 01-01", "01-02 23:59 +00 for 01-02", "01-03 08:00 +00 for 01-03"}, "2024-01-03 08:01 +00"},
		"a clock that was set back": {schedule.Plan{At: "02:00"}, "UTC", "2024-01-02 02:00 +00", "2024-01-02 01:00 +00",
			nil, "2024-01-03 02:00 +00"},
	} {
		t.Run(name, func(t *testing.T) {
			due, next, err := c.plan.Due(zone(t, c.zone), instant(t, c.last), instant(t, c.now))
			require.NoError(t, err)
			assert.Equal(t, c.due, spelled(due))
			assert.Equal(t, c.next, next.Format("2006-01-02 15:04 -07"))
		})
	}
}

// However the year is cut up by restarts, each day's time fires once, and never early.
func TestEachDayFiresOnce(t *testing.T) {
	for _, name := range []string{"Europe/Brussels", "America/Santiago", "America/Nuuk", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kolkata"} {
		z := zone(t, name)
		for _, at := range []string{"00:00", "00:30", "01:45", "02:00", "02:15", "03:00", "23:00", "23:59"} {
			plan := schedule.Plan{At: at}
			last := time.Date(2024, 1, 1, 0, 0, 0, 0, z).Add(-time.Second)
			day := time.Date(2024, 1, 1, 12, 0, 0, 0, z)
			for now, step := last, 0; now.Year() < 2025; step++ {
				now = now.Add(time.Duration(step*step%3001) * time.Minute)
				due, next, err := plan.Due(z, last, now)
				require.NoError(t, err)
				require.True(t, next.After(now))
				for _, slot := range due {
					where := fmt.Sprint(name, " at ", at, ": ", slot)
					require.True(t, slot.Date.Equal(day), where)
					wanted := day.Format("2006-01-02 ") + at
					require.GreaterOrEqual(t, slot.At.Format("2006-01-02 15:04"), wanted, where)
					require.Less(t, slot.At.Add(-time.Minute).Format("2006-01-02 15:04"), wanted, where)
					last, day = slot.At, day.AddDate(0, 0, 1)
				}
			}
			assert.Equal(t, 2025, day.Year())
		}
	}
}

func TestPlanCheck(t *testing.T) {
	for want, plan := range map[string]schedule.Plan{
		"either at or cron":      {At: "02:00", Cron: "0 2 * * *"},
		"schedule or a trigger":  {At: "02:00", Trigger: &schedule.Trigger{}},
		"from 00:00 to 23:59":    {At: "24:00"},
		"expected exactly 5":     {Cron: "0 2 * *"},
		"above maximum":          {Cron: "61 * * * *"},
		"never comes":            {Cron: "0 0 30 2 *"},
		"set the job's timezone": {Cron: "TZ=UTC"},
		"no fixed times":         {Cron: "@every 1h"},
		"poll is -1s":            {Trigger: &schedule.Trigger{Poll: -time.Second}},
		"settle is -1s":          {Trigger: &schedule.Trigger{Settle: -time.Second}},
		"catch_up_every is -1s":  {CatchUpEvery: -time.Second},
	} {
		assert.ErrorContains(t, plan.Check(), want)
	}
	for _, plan := range []schedule.Plan{{}, {At: "23:59"}, {Cron: "0 0 29 2 *"}, {Cron: "0 2 * * 7"}, {Cron: "0 2 * * mon-fri"}, {Trigger: &schedule.Trigger{}}} {
		assert.NoError(t, plan.Check())
	}
}

func TestWeekdays(t *testing.T) {
	sunday := time.Date(2023, 12, 31, 12, 0, 0, 0, time.UTC)
	for field, want := range map[string]string{
		"1-7/2": "Mon Wed Fri Sun", "2-7/2": "Tue Thu Sat", "0-7/7": "Sun", "0-7": "Mon Tue Wed Thu Fri Sat Sun",
		"fri-sun": "Fri Sat Sun", "FRI-Mon": "Mon Fri Sat Sun", "sat-tue/2": "Mon Sat", "sun-tue": "Mon Tue Sun",
		"7-1": "Mon Sun", "7": "Sun", "sun-sun": "Sun", "wed,6-7": "Wed Sat Sun", "*/3": "Wed Sat Sun",
	} {
		due, _, err := schedule.Plan{Cron: "0 2 * * " + field}.Due(nil, sunday, sunday.AddDate(0, 0, 7))
		require.NoError(t, err, field)
		var days []string
		for _, slot := range due {
			days = append(days, slot.At.Format("Mon"))
		}
		assert.Equal(t, want, strings.Join(days, " "), field)
	}
	for _, field := range []string{"8", "1-8", "1-7/0", "1-7/x", "fri-", "friday", "1-3-5"} {
		assert.Error(t, schedule.Plan{Cron: "0 2 * * " + field}.Check(), field)
	}
}
