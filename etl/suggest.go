package etl

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/internal/colname"
)

const (
	maxSuggestions = 3
	// leastLikelihood is what a header needs in order to be suggested: a name that is alike, or cells that fit.
	leastLikelihood = 0.4
)

// suggest returns the free headers that a column may be meant for, the likeliest first.
func suggest(column *TableColumn, headers []string, taken []bool, rows []PreviewRow) []Pick {
	likelihoods := make([]float64, len(headers))
	var picks []Pick
	for field, header := range headers {
		if taken[field] {
			continue
		}
		likelihoods[field] = likeness(column.header(), header)
		if cellsFit(column, field, len(headers), rows) {
			likelihoods[field] += leastLikelihood
		}
		if likelihoods[field] >= leastLikelihood {
			picks = append(picks, Pick{header, field + 1})
		}
	}
	slices.SortStableFunc(picks, func(a, b Pick) int { return cmp.Compare(likelihoods[b.Position-1], likelihoods[a.Position-1]) })
	return picks[:min(len(picks), maxSuggestions)]
}

// likeness is 1 for the same name, and 0 for names that have no two letters in a row in common.
func likeness(name, header string) float64 {
	a := colname.Fold(name)
	b := colname.Fold(header)
	switch {
	case a == "" || b == "":
		return 0
	case a == b:
		return 1
	case strings.HasPrefix(a, b) || strings.HasSuffix(a, b) || strings.HasPrefix(b, a) || strings.HasSuffix(b, a):
		return 0.8
	case a == initials(header) || b == initials(name):
		return 0.6
	}
	shared := 0
	for i := range len(a) - 1 {
		if strings.Contains(b, a[i:i+2]) {
			shared++
		}
	}
	return min(float64(2*shared)/float64(max(len(a)+len(b)-2, 1)), 0.9)
}

func initials(name string) string {
	var letters []byte
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r == ' ' || r == '_' || r == '-' }) {
		letters = append(letters, word[0])
	}
	return string(letters)
}

// cellsFit reports whether most filled cells of a field are of a column's type, where that is not text.
func cellsFit(column *TableColumn, field, width int, rows []PreviewRow) bool {
	if column.Type == String || column.looksUp() {
		return false
	}
	filled := 0
	fitting := 0
	for _, row := range rows {
		if len(row.Cells) != width || !Value(row.Cells[field]).IsSet() {
			continue
		}
		filled++
		if _, err := column.parse(Value(row.Cells[field]), time.UTC); err == nil {
			fitting++
		}
	}
	return fitting*2 > filled
}
