package sqliteconn

import (
	"regexp"
	"strings"
	"sync"
)

var tokenForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|(?:'[^']*')+|(?:"[^"]*")+|\[[^]]*]|` + "(?:`[^`]*`)+" + `|\?\d*|[\w$\x{80}-\x{10ffff}]+|\S`)
})

// A Token is a word, a quoted name or text, a parameter or a sign, with where it is in its statement.
type Token struct {
	Text       string
	Start, End int
}

// Tokens cuts SQL into tokens, and drops its comments.
func Tokens(sql string) (tokens []Token) {
	for _, at := range tokenForm().FindAllStringIndex(sql, -1) {
		if text := sql[at[0]:at[1]]; !strings.HasPrefix(text, "--") && !strings.HasPrefix(text, "/*") {
			tokens = append(tokens, Token{text, at[0], at[1]})
		}
	}
	return tokens
}

// Is reports whether the token is a keyword or a sign.
func (t Token) Is(word string) bool { return strings.EqualFold(t.Text, word) }

// Name returns the token without the quotes that a name may have.
func (t Token) Name() string {
	quote := t.Text[:1]
	if len(t.Text) < 2 || !strings.Contains("\"`[", quote) {
		return t.Text
	}
	name := t.Text[1 : len(t.Text)-1]
	if quote == "[" {
		return name
	}
	return strings.ReplaceAll(name, quote+quote, quote)
}
