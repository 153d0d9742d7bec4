package isocode_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/internal/isocode"
)

// publicRows reads a data set of github.com/datasets, which is not part of the project.
func publicRows(t *testing.T, name string) (rows []map[string]string) {
	t.Helper()
	file, err := os.Open(filepath.Join("../../../shared/public", name))
	if err != nil {
		t.Skipf("the public data set %s is not there", name)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		row := make(map[string]string)
		for i, header := range records[0] {
			row[header] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func finds(t *testing.T, search isocode.Search, column, text, want string) {
	t.Helper()
	if got, _ := search(text); got != want {
		t.Errorf("%s: %q gives %q, want %q", column, text, got, want)
	}
}

func TestPublicCountries(t *testing.T) {
	rows, search := publicRows(t, "country-codes/country-codes.csv"), isocode.Countries()
	require.Len(t, rows, 249)
	for _, row := range rows {
		code := row["ISO3166-1-Alpha-2"]
		require.True(t, isocode.IsCountry(code), code)
		for column, text := range row {
			isName := strings.HasPrefix(column, "official_name") || strings.HasPrefix(column, "UNTERM") || column == "CLDR display name"
			if text != "" && (isName || strings.HasPrefix(column, "ISO3166-1")) {
				finds(t, search, column, text, code)
				finds(t, search, column, strings.ToUpper(text), code)
			}
		}
	}
}

func TestPublicLanguages(t *testing.T) {
	search := isocode.Languages()
	codes := make(map[string]bool)
	for _, file := range []string{"language-codes.csv", "language-codes-3b2.csv", "language-codes-full.csv"} {
		for _, row := range publicRows(t, "language-codes/"+file) {
			codes[row["alpha2"]] = true
			for column, cell := range row {
				for text := range strings.SplitSeq(cell, ";") {
					text = strings.TrimSpace(text)
					// The language Ga is spelled as the code of Irish.
					if text != "" && (!strings.EqualFold(text, "ga") || row["alpha2"] == "ga") {
						finds(t, search, column, text, row["alpha2"])
					}
				}
			}
		}
	}
	for _, row := range publicRows(t, "language-codes/ietf-language-tags.csv") {
		want := row["langType"]
		if !codes[want] {
			want = ""
		}
		finds(t, search, "tag", row["lang"], want)
	}
}
