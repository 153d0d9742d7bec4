package keyset

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithAMapPastItsMemory(t *testing.T) {
	const slotLimit = 1 << 13
	set := Set{slotLimit: slotLimit}
	defer set.Close()
	want := make(map[string]bool)
	random := rand.New(rand.NewPCG(1, 2))
	for range 80_000 {
		key := strconv.Itoa(random.IntN(100_000))
		has, err := set.Has(key)
		require.NoError(t, err)
		require.Equal(t, want[key], has, key)
		require.NoError(t, set.Add(key))
		want[key] = true
	}
	require.Len(t, set.slots, slotLimit)
	require.Greater(t, set.spilled.content.Size(), int64(600<<10), "a spool of this size is a file")
}
