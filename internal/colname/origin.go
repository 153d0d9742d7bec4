package colname

import (
	"strconv"
	"strings"
	"unicode"
)

// A Made is a column of a table, with the header that made it.
type Made struct{ Column, Header string }

// Assign is [Columns] for a table that remembers which header made which column.
// A header keeps its column wherever it stands, and takes no other header's:
// "Price €" never goes into the column that "Price $" made.
func Assign(headers []string, nested bool, made []Made) []string {
	cleaned := Columns(headers, nested)
	if len(made) == 0 {
		return cleaned
	}
	columns := make([]string, len(headers))
	assigned := make(map[string]bool, len(made))
	// pair gives headers, in order, the free columns that have the same text.
	pair := func(ofHeader func(string) string, ofColumn func(Made) string) {
		free := make(map[string][]string)
		for _, m := range made {
			if !assigned[m.Column] {
				free[ofColumn(m)] = append(free[ofColumn(m)], m.Column)
			}
		}
		for i, header := range headers {
			if text := ofHeader(header); columns[i] == "" && len(free[text]) > 0 {
				columns[i] = free[text][0]
				free[text] = free[text][1:]
				assigned[columns[i]] = true
			}
		}
	}
	same := func(header string) string { return header }
	pair(same, func(m Made) string { return m.Header })
	pair(meaning, func(m Made) string { return meaning(m.Header) })
	pair(same, func(m Made) string { return m.Column })

	for _, m := range made {
		assigned[m.Column] = true
	}
	for i, name := range cleaned {
		if columns[i] == "" && !assigned[name] {
			columns[i] = name
			assigned[name] = true
		}
	}
	for i, name := range cleaned {
		for n := 2; columns[i] == ""; n++ {
			if numbered := shorten(name + "_" + strconv.Itoa(n)); !assigned[numbered] {
				columns[i] = numbered
				assigned[numbered] = true
			}
		}
	}
	return columns
}

// meaning drops a header's case, spaces and punctuation, and keeps the signs that say what it measures.
func meaning(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPunct(r) && !strings.ContainsRune("%‰#", r) {
			return -1
		}
		return r
	}, Fold(header))
}
