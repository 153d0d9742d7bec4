package source

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenameRaceHasOneWinner(t *testing.T) {
	for name, rename := range map[string]func(from, to string) error{"this system's": renameNew, "any system's": claimAndRename} {
		t.Run(name, func(t *testing.T) {
			for range 20 {
				folder := t.TempDir()
				failures, start := make([]error, 8), make(chan struct{})
				var racers sync.WaitGroup
				for i := range failures {
					from := filepath.Join(folder, fmt.Sprint(i))
					require.NoError(t, os.WriteFile(from, nil, 0o600))
					racers.Go(func() {
						<-start
						failures[i] = rename(from, filepath.Join(folder, "prize"))
					})
				}
				close(start)
				racers.Wait()
				won := 0
				for _, err := range failures {
					if err == nil {
						won++
					} else {
						require.ErrorIs(t, err, fs.ErrExist)
					}
				}
				left, err := os.ReadDir(folder)
				require.NoError(t, err)
				require.Equal(t, 1, won)
				require.Len(t, left, len(failures))
			}
		})
	}
}

func TestDirFileThatChangesInPlace(t *testing.T) {
	for _, size := range []int64{2, 100} {
		folder := t.TempDir()
		path := filepath.Join(folder, "a.csv")
		require.NoError(t, os.WriteFile(path, []byte("id\n1\n"), 0o600))
		reader, err := Dir(folder).Open(t.Context(), "a.csv")
		require.NoError(t, err)
		assert.Implements(t, (*io.ReaderAt)(nil), reader)
		require.NoError(t, os.Truncate(path, size))
		_, err = io.ReadAll(reader)
		assert.ErrorIs(t, err, ErrChanged)
		require.NoError(t, reader.Close())
	}
}

func TestDirFollowsLinks(t *testing.T) {
	folder, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "a.csv")
	require.NoError(t, os.WriteFile(elsewhere, []byte("id\n"), 0o600))
	for name, target := range map[string]string{"a.csv": elsewhere, "broken.csv": elsewhere + "x", "folder.csv": folder} {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil {
			t.Skip(err)
		}
	}
	files, err := Dir(folder).List(t.Context(), ".")
	require.NoError(t, err)
	info, err := Dir(folder).Stat(t.Context(), "a.csv")
	require.NoError(t, err)
	assert.Equal(t, []FileInfo{info}, files)
	assert.EqualValues(t, 3, info.Size)
}
