package swar_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

func TestEachByteOfEachLengthIsSeen(t *testing.T) {
	for length := 1; length <= 50; length++ {
		for place := range length {
			for _, c := range []byte{0, 1, 0x7f, 0x80, 0xff} {
				text := bytes.Repeat([]byte{1}, length)
				text[place] = c
				require.Equal(t, c < 0x80, swar.IsASCII(string(text)), "%q", text)
				require.Equal(t, c < 0x80 && c > 0, swar.IsASCIIText(string(text)), "%q", text)
			}
		}
	}
}
