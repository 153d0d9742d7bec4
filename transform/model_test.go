package transform_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/stagetest"
	"github.com/flatfeed/flatfeed/transform"
)

// The steps take text a word at a time, with a path for each range of lengths.
func TestTextStepsAgreeWithPlainCode(t *testing.T) {
	crop := func(cut func(runes []rune, n int) []rune) func(string) string {
		return func(s string) string { return string(cut([]rune(s), min(5, len([]rune(s))))) }
	}
	const ascii = "abzABZ@[`{09   \t,"
	alphabets := []string{ascii, "ab ", strings.Repeat(ascii, 3) + "é", ascii + "éÉßŉǅȺΐжЖ\u00a0\u0085\u2003\u3000\u0301\u0323\u212b\u1112\u1161\u11ab東ﬃ😀𐐨\U000e0041"}
	for name, c := range map[string]struct {
		step  etl.Transformer
		model func(string) string
	}{
		"lower":        {transform.Lower(), strings.ToLower},
		"upper":        {transform.Upper(), cases.Upper(language.Und).String},
		"trim":         {transform.Trim(), strings.TrimSpace},
		"collapse":     {transform.CollapseSpaces(), func(s string) string { return strings.Join(strings.Fields(s), " ") }},
		"nfc":          {transform.NFC(), norm.NFC.String},
		"replace":      {transform.Replace("ab", "<é>"), strings.NewReplacer("ab", "<é>").Replace},
		"replace long": {transform.Replace("a b a", ""), strings.NewReplacer("a b a", "").Replace},
		"remove ascii": {transform.RemoveChars("a,"), strings.NewReplacer("a", "", ",", "").Replace},
		"remove wide":  {transform.RemoveChars("aé😀"), strings.NewReplacer("a", "", "é", "", "😀", "").Replace},
		"keep left":    {transform.KeepLeft(5), crop(func(r []rune, n int) []rune { return r[:n] })},
		"remove left":  {transform.RemoveLeft(5), crop(func(r []rune, n int) []rune { return r[n:] })},
		"keep right":   {transform.KeepRight(5), crop(func(r []rune, n int) []rune { return r[len(r)-n:] })},
		"remove right": {transform.RemoveRight(5), crop(func(r []rune, n int) []rune { return r[:len(r)-n] })},
	} {
		r := rand.New(rand.NewPCG(1, 1))
		stagetest.With(t, etl.Column{Transform: c.step}, func(apply func(string) (string, error)) {
			var earlier, wanted string
			for i := range 6000 {
				text := stagetest.Word(alphabets[i%len(alphabets)], 0, []int{8, 40, 400}[i%3])(r)
				got, err := apply(text)
				if want := c.model(text); err != nil || got != want || earlier != wanted {
					t.Errorf("%s: %q gives %q (%v), want %q; the result before is now %q", name, text, got, err, want, earlier)
					return
				}
				earlier, wanted = got, strings.Clone(got)
			}
		})
	}
}

func TestTitleIsTheSameOnBothPaths(t *testing.T) {
	r, word := rand.New(rand.NewPCG(1, 1)), stagetest.Word("abzABZ@[`{/09: -_", 0, 30)
	stagetest.With(t, etl.Column{Transform: transform.Title()}, func(apply func(string) (string, error)) {
		for range 2000 {
			text := word(r)
			short, _ := apply(text)
			if long, _ := apply(text + " é"); long != short+" É" {
				t.Errorf("%q gives %q, and with an accent %q", text, short, long)
			}
		}
	})
}
