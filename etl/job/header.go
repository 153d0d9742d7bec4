package job

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
)

// hasHeader reports whether the file names its columns in a way that the next can be held to.
func (l *loading) hasHeader() bool {
	return !l.load.RejectFile && !l.load.Header.Positional && !l.load.Header.JSON
}

func (l *loading) filled() map[string]string {
	filled := make(map[string]string, len(l.load.Columns))
	for _, column := range l.load.Columns {
		if column.From != "" {
			filled[column.Name] = validText(column.From)
		}
	}
	return filled
}

// renamed finds a column that has lost its header while another header has come.
func (l *loading) renamed() error {
	if !l.hasHeader() || l.load.Mode == etl.Delete || slices.Equal(l.header.Names, l.load.Header.Names) {
		return nil
	}
	folded := func(headers []string) map[string]bool {
		set := map[string]bool{"": true}
		for _, header := range headers {
			set[colname.Fold(validText(header))] = true
		}
		return set
	}
	before, now, filled := folded(l.header.Names), folded(l.load.Header.Names), l.filled()
	var gone, come []string
	for _, column := range slices.Sorted(maps.Keys(l.header.Filled)) {
		header := l.header.Filled[column]
		isLoaded := slices.ContainsFunc(l.load.Columns, func(c etl.TableColumn) bool { return c.Name == column })
		if !isLoaded && l.load.Table.Index(column) >= 0 && !now[colname.Fold(header)] {
			gone = append(gone, strconv.Quote(header))
		}
	}
	// A header that fills a column which the last file filled too has been dealt with, by From.
	for column, header := range filled {
		if _, was := l.header.Filled[column]; was {
			before[colname.Fold(header)] = true
		}
	}
	for _, header := range l.load.Header.Names {
		if !before[colname.Fold(validText(header))] {
			come = append(come, fmt.Sprintf("%.80q", header))
		}
	}
	if len(gone) == 0 || len(come) == 0 {
		return nil
	}
	const most = 10
	return fmt.Errorf("%w: since the last file, %s has gone from line %d and %s has come, as if a column were renamed: "+
		"name the new header with from, or run once with --accept-header", etl.ErrHeader,
		strings.Join(gone[:min(len(gone), most)], ", "), l.load.Header.Line, strings.Join(come[:min(len(come), most)], ", "))
}

// enterHeader keeps the file's header, unless the ledger has the same.
func (l *loading) enterHeader() {
	if !l.hasHeader() {
		return
	}
	if header := (headerEntry{l.load.Header.Names, l.filled()}); !slices.Equal(header.Names, l.header.Names) || !maps.Equal(header.Filled, l.header.Filled) {
		l.written.add(l.ledger.headerKey(l.target), header, false)
	}
}
