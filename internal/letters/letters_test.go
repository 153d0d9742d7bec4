package letters

import (
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestIsLetterAgreesWithUnicode(t *testing.T) {
	for r := range rune(0x20000) {
		if IsLetter(r) != (unicode.IsLetter(r) || unicode.IsMark(r)) {
			t.Fatalf("%U", r)
		}
	}
}

func TestMapperGivesTheRulesAnswerEveryTime(t *testing.T) {
	// Twice a character is sometimes too long to remember.
	twice := func(dst []byte, r rune) []byte { return utf8.AppendRune(utf8.AppendRune(dst, r), r) }
	for _, rule := range []func([]byte, rune) []byte{twice, Fold, Unaccent} {
		m, got := Mapper{Rule: rule}, make([]byte, 0, 64)
		for r := range rune(0x20100) {
			want := rule(nil, []rune(string(r))[0])
			if got = m.Append(got[:0], string(r)+string(r)); string(got) != string(want)+string(want) {
				t.Fatalf("%U gives %q, want %q twice", r, got, want)
			}
		}
	}
}
