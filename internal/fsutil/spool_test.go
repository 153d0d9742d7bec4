package fsutil

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReadsBackAndLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	for _, pieces := range []int{0, 1, 300} {
		var s Spool
		var want strings.Builder
		for i := range pieces {
			_, err := io.WriteString(io.MultiWriter(&s, &want), strings.Repeat(string(rune('a'+i%26)), 5000))
			require.NoError(t, err)
		}
		for range 2 {
			r, err := s.Reader()
			require.NoError(t, err)
			got, err := io.ReadAll(r)
			require.NoError(t, err)
			require.True(t, want.String() == string(got))
		}
		require.NoError(t, s.Close())
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Empty(t, left)
	}
}
