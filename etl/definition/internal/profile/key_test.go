package profile

import (
	"hash/maphash"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDistinctFindsARepeatInAnyRun(t *testing.T) {
	for _, count := range []int{1, 7, 8, 9, 400} {
		for repeat := -1; repeat < count; repeat++ {
			d := &distinct{seed: maphash.MakeSeed(), runLength: 8}
			for i := range count {
				require.NoError(t, d.add(strconv.Itoa(i)))
			}
			require.NoError(t, d.add(strconv.Itoa(repeat)))
			differ, err := d.differ()
			require.NoError(t, err)
			require.Equal(t, repeat < 0, differ, "%d again after %d", repeat, count)
			require.NoError(t, d.runs.Close())
		}
	}
}
