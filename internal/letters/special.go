package letters

//go:generate go run ./gen

import (
	_ "embed" // The table is static data, so that it costs nothing at start-up.
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Each line has a character, its upper case and its title case, where package unicode does not give those.
//
//go:embed special.txt
var specialLines string

type special struct{ upper, title string }

var specials = sync.OnceValue(func() map[rune]special {
	byRune := make(map[rune]special)
	for line := range strings.Lines(specialLines) {
		r, _ := utf8.DecodeRuneInString(line)
		fields := strings.Fields(line)
		byRune[r] = special{upper: fields[1], title: fields[2]}
	}
	return byRune
})

func appendUpper(dst []byte, r rune) []byte {
	if s, ok := specials()[r]; ok {
		return append(dst, s.upper...)
	}
	return utf8.AppendRune(dst, unicode.ToUpper(r))
}

func appendTitle(dst []byte, r rune) []byte {
	if s, ok := specials()[r]; ok {
		return append(dst, s.title...)
	}
	return utf8.AppendRune(dst, unicode.ToTitle(r))
}
