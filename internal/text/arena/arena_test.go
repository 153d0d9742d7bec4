package arena

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStringsNeverChange(t *testing.T) {
	var a Arena
	var got, want []string
	for i := range 3000 {
		text := strings.Repeat(string(rune('a'+i%26)), i*i%(3*minFree)+i/2999*2*maxBlock)
		b := append(a.Buffer(), text...)
		switch i % 3 {
		case 1: // bytes that are the caller's own, and that it then reuses
			b = []byte(text)
			got = append(got, a.String(b))
			clear(b)
		case 2: // part of what was built
			text = text[len(text)/2:]
			got = append(got, a.String(b[len(b)-len(text):]))
		default:
			got = append(got, a.String(b))
		}
		want = append(want, text)
	}
	require.Equal(t, want, got)
}
