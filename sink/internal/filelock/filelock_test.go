package filelock

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
)

func TestOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 20 {
				unlock, err := Lock(t.Context(), path)
				if !assert.NoError(t, err) {
					return
				}
				assert.EqualValues(t, 1, holders.Add(1))
				time.Sleep(100 * time.Microsecond)
				holders.Add(-1)
				assert.NoError(t, unlock())
			}
		})
	}
	all.Wait()
}

func TestKilledHolder(t *testing.T) {
	const variable = "FILELOCK_TEST_HOLD"
	if path := os.Getenv(variable); path != "" {
		unlock, err := Lock(t.Context(), path)
		require.NoError(t, err)
		fmt.Println("held")
		_, _ = io.Copy(io.Discard, os.Stdin)
		require.NoError(t, unlock())
		return
	}
	path := filepath.Join(t.TempDir(), "lock")
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledHolder$")
	holder.Env = append(os.Environ(), variable+"="+path)
	in, err := holder.StdinPipe()
	require.NoError(t, err)
	defer in.Close()
	out, err := holder.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, holder.Start())
	said, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "held\n", said)

	_, err = ForJob(t.Context(), path, etl.NoWait)
	require.ErrorIs(t, err, etl.ErrBusy)
	require.NoError(t, holder.Process.Kill())
	require.Error(t, holder.Wait())
	unlock, err := ForJob(t.Context(), path, etl.NoWait)
	require.NoError(t, err)
	require.NoError(t, unlock())
}
