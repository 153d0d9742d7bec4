package encode

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryByteAtEveryPlace(t *testing.T) {
	style := &CSVStyle{Separator: ";", Blank: "\x00"}
	for length := 1; length <= 26; length++ {
		for at := range length {
			for c := range 256 {
				cell := "abcdefghijklmnopqrstuvwxyz"[:at] + string([]byte{byte(c)}) + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[at+1:length]
				want := cell
				if strings.ContainsAny(cell, ";\"\r\n") || strings.Trim(cell, " \t") != cell {
					want = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
				}
				if cell == style.Blank {
					want = ""
				}
				// Room for none of the cells, for some and for all.
				start := append(make([]byte, 0, 1+c%64), 'x')
				if got, want := string(AppendCSV(start, style, []string{cell, "", cell})), "x"+want+";;"+want+";"; got != want {
					require.Equal(t, want, got)
				}
			}
		}
	}
}

func TestLongSeparator(t *testing.T) {
	require.Equal(t, `a,b§"§"§§`, string(AppendCSV(nil, &CSVStyle{Separator: "§"}, []string{"a,b", "§", ""})))
}
