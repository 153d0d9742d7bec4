package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTablesAreCurrent(t *testing.T) {
	source, automata, err := generate()
	require.NoError(t, err)
	for name, want := range map[string][]byte{"../plans.go": source, "../automata.bin": automata} {
		got, err := os.ReadFile(name)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got), "%s is stale: run go generate ./transform/phone/internal/dialplan", name)
	}
}
