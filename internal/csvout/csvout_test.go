package csvout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryByteAtEveryPlace(t *testing.T) {
	q := New(";")
	for length := 1; length <= 26; length++ {
		for at := range length {
			for c := range 256 {
				cell := "abcdefghijklmnopqrstuvwxyz"[:at] + string([]byte{byte(c)}) + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[at+1:length]
				want := cell
				if strings.ContainsAny(cell, ";\"\r\n") || strings.Trim(cell, " \t") != cell {
					want = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
				}
				if got := string(q.Append([]byte("x"), cell)); got != "x"+want {
					require.Equal(t, "x"+want, got)
				}
			}
		}
	}
}
