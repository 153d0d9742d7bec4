// Command gen writes special.txt in the folder above: the characters that become several in upper or
// title case. To call golang.org/x/text/cases for them instead would add 75 KB to every program.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func main() {
	upperCase := cases.Upper(language.Und)
	titleCase := cases.Title(language.Und)
	var table bytes.Buffer
	for r := range unicode.MaxRune + 1 {
		if !utf8.ValidRune(r) {
			continue
		}
		upper := upperCase.String(string(r))
		title := titleCase.String(string(r))
		if upper != string(unicode.ToUpper(r)) || title != string(unicode.ToTitle(r)) {
			fmt.Fprintln(&table, string(r), upper, title)
		}
	}
	if err := os.WriteFile("special.txt", table.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}
