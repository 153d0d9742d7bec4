package scratch

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyItsReaderSeesAnEncryptedFile(t *testing.T) {
	text := strings.Repeat("a secret, ", 100)
	f := File{NewKey: NewKey}
	defer f.Close()
	for _, part := range []string{text[:7], text[7:500], text[500:]} {
		_, err := io.WriteString(&f, part)
		require.NoError(t, err)
	}
	whole, err := f.Reader()
	require.NoError(t, err)
	require.NoError(t, iotest.TestReader(whole, []byte(text)))

	stored, err := f.spool.Reader()
	require.NoError(t, err)
	raw, err := io.ReadAll(stored)
	require.NoError(t, err)
	assert.Len(t, raw, len(text))
	assert.NotContains(t, string(raw), "secret")
}
