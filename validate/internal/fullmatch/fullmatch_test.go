package fullmatch

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

var expressions = []string{
	``, `a`, `a|ab|abb`, `(a|b)*abb`, `^a+$`, `a$|b`, `a^b`, `$^`, `(^a|b)+`, `a*?b?`, `(?i)[a-k]+É`, `.+`, `(?s).{2,3}`, `[^a]*`, `\pL+\d?`,
	`\ba+\b.*`, `(?m)a$\n^b`, `(a*)*`, `[^\x00-\x{10FFFF}]`, `😀+|é`, `.*a.{11}`,
}

func TestAgreesWithRegexp(t *testing.T) {
	r, alphabet := rand.New(rand.NewPCG(1, 1)), []rune("aaaabbbb1 \néÉ\u212a😀")
	for _, expr := range expressions {
		e, err := Compile(expr)
		require.NoError(t, err)
		m := e.Matcher()
		for range 5000 {
			text := make([]rune, r.IntN(1+r.IntN(30)))
			for i := range text {
				text[i] = alphabet[r.IntN(len(alphabet))]
			}
			if s := string(text); m.Match(s) != e.general.MatchString(s) {
				t.Fatalf("%q on %q gives %t", expr, s, m.Match(s))
			}
		}
		require.LessOrEqual(t, len(m.states), mostStates)
	}
}

func FuzzAgreesWithRegexp(f *testing.F) {
	for _, expr := range expressions {
		f.Add(expr, "abb", "éa")
	}
	f.Fuzz(func(t *testing.T, expr, first, second string) {
		e, err := Compile(expr)
		if err != nil {
			return
		}
		m := e.Matcher()
		for _, text := range []string{first, second, first + second} {
			require.Equal(t, e.general.MatchString(text), m.Match(text), text)
		}
	})
}
