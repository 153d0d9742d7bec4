package job_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

func TestAnAtomicSyncRemovesNoRowThatALaterFileWrites(t *testing.T) {
	for later, mode := range map[string]etl.Mode{"t_20240102-01.csv": etl.CreateOrUpdate, "u.csv": etl.Append} {
		onEachDatabase(t, func(t *testing.T, d *database) {
			r := newRig(t,
				job.File{Name: "t_$yyyyMMdd.csv", CatchUp: true, Loads: into("people", etl.Sync)},
				job.File{Name: "u.csv", Optional: true, Loads: into("people", mode)})
			r.Destination, r.Atomic = d.Destination, true
			r.feed("t_20240101.csv", head+"1,Ada,1\n2,Ben,1\n3,Cy,1\n4,Di,1\n5,Ed,1\n", job.Success, day(1))
			r.put("t_20240102.csv", head+"1,Ada,1\n4,Di,1\n5,Ed,1\n")
			r.feed(later, head+"2,Ben,2\n7,Flo,1\n", job.Success, day(2))
			assert.Equal(t, []int{5, 5}, []int{d.count("people"), d.count("people where id in (1, 2, 4, 5, 7)")}, later)
		})
	}
}
