package lookup

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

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
	require.Len(t, memo.answers, mostRemembered)
}
