package lookup

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTableAgreesWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	// Keys of one length differ in a byte or two, so a byte that a fingerprint missed would show.
	key := func() string {
		b := make([]byte, r.IntN(24))
		for range min(len(b), 2) {
			b[r.IntN(len(b))] = "none"[r.IntN(4)]
		}
		return string(b)
	}
	var table Table[int]
	model := make(map[string]int)
	for i := range 100_000 {
		k := key()
		want, exists := model[k]
		if got, found := table.Get(k); got != want || found != exists {
			t.Fatalf("%q gives %d, want %d", k, got, want)
		}
		if !exists && i%2 == 0 {
			model[k] = i
			table.Add(k, i)
		}
	}
	require.Len(t, table.entries, mostShort)
	require.Equal(t, len(model), table.Len())
}

func TestMemoIsBoundedAndKeepsRoomForHits(t *testing.T) {
	searches := 0
	memo := Memo[string]{Search: func(text string) (string, bool) {
		searches++
		return text + "!", text[0] == 'y'
	}}
	for i := range 10_000 {
		_, found := memo.Get("n" + strconv.Itoa(i))
		require.False(t, found)
	}
	searches = 0
	for range 3 {
		value, found := memo.Get("yes")
		require.True(t, found)
		require.Equal(t, "yes!", value)
	}
	require.Equal(t, 1, searches)
	for i := range 10_000 {
		memo.Get("y" + strconv.Itoa(i))
	}
	require.Equal(t, mostRemembered, memo.answers.Len())
}
