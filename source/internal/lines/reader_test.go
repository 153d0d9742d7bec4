package lines_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// read tells all that a reader says of a text, of which the caller has first peeked at the start.
func read(t *testing.T, text string, recycles bool) (said []string) {
	f, err := frame.New(frame.Settings{StopAt: "^Notes", Trailer: "^END$"}, frame.Compile)
	require.NoError(t, err)
	r := lines.NewReader(strings.NewReader(text), f, 1<<20)
	start, _, err := r.Peek(2048)
	require.NoError(t, err)
	for {
		run, err := r.Next(2048)
		if err != nil {
			return append(said, err.Error(), start)
		}
		said = append(said, strings.Clone(run.Text), strings.Clone(run.BlankAbove(0, run.Line, r.Syntax).Title))
		if recycles {
			run.Recycle()
		}
	}
}

func TestRecycledRunsLeaveWhatTheReaderKeeps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var text strings.Builder
		for range 200 {
			text.WriteString(strings.Repeat("\n", random.IntN(2)))
			text.WriteString(strings.Repeat(fmt.Sprint(random.IntN(1000)), random.IntN(300)) + "\n")
		}
		text.WriteString(strings.Repeat("\n", 5000) + "Notes\nEND\n" + strings.Repeat("\n", 9000))
		kept := read(t, text.String(), false)
		require.Equal(t, "EOF", kept[len(kept)-2])
		assert.Empty(t, cmp.Diff(kept, read(t, text.String(), true)))
	}
}
