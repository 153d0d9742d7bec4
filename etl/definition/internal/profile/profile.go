// Package profile reads a whole input, in bounded memory, and says what its
// columns could be without any value changing or any row being refused.
package profile

import (
	"context"
	"errors"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
)

// A Profile is what an input holds.
type Profile struct {
	Header etl.Header
	// LastLine is where the last sound row starts.
	LastLine int64
	Columns  []Column
	// Key is the name of a column whose values are all there and all differ, if one looks meant to.
	Key string
	// Result has the number of rows, and those that no column type could make sound.
	Result etl.Result
}

// A Column is a proposal for one header.
type Column struct {
	Name, Header string
	// Type is zero for text.
	Type             etl.Type
	Precision, Scale int
	// DatePatterns are for the date step, and Decimal and Group for the number step, if one is needed.
	DatePatterns   []string
	Decimal, Group string
	// Note says what was left undecided, or why a column that looks typed is text. It repeats no value.
	Note string
}

// Read goes through a source once, as a load into a new table would.
func Read(ctx context.Context, source etl.Source, nullValues []string) (*Profile, error) {
	s := &survey{}
	defer s.close()
	result, err := etl.Pipeline{Source: source, Mode: etl.Append, Sink: s, NullValues: nullValues, CatchUp: true}.Run(ctx)
	if err != nil {
		return nil, err
	}
	s.Result = result
	for i, g := range s.guesses {
		// Those formats spell numbers one way only.
		g.conclude(&s.Columns[i], s.Header.JSON || s.Header.Separator == "")
	}
	s.Key, err = s.key()
	return &s.Profile, err
}

// A survey is the sink that looks at the rows.
type survey struct {
	Profile
	guesses    []*guess
	candidates []*candidate
}

func (s *survey) Begin(_ context.Context, load etl.Load) (etl.Tx, error) {
	if len(load.Columns) == 0 {
		return nil, errors.New("the file has no columns")
	}
	s.Header = load.Header
	catalog, err := newCatalog()
	if err != nil {
		return nil, err
	}
	for _, column := range load.Columns {
		// PostgreSQL keeps these for itself. With _ added, each still matches its header.
		if hasAny([]string{column.Name}, "xmin xmax cmin cmax ctid tableoid") {
			column.Name += "_"
		}
		s.Columns = append(s.Columns, Column{Name: column.Name, Header: column.From})
		s.guesses = append(s.guesses, newGuess(catalog, words(column.From)))
	}
	s.candidates = candidates(s.Columns)
	return s, nil
}

func (s *survey) Write(_ context.Context, b *etl.Batch) error {
	for i := range b.Len() {
		row := b.Row(i)
		line := b.Line(i)
		s.LastLine = line
		for c, v := range row {
			if v.IsSet() {
				s.guesses[c].see(string(v), line)
			}
		}
		for _, c := range s.candidates {
			if err := c.see(row[c.column]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *survey) Commit(context.Context) error   { return nil }
func (s *survey) Rollback(context.Context) error { return nil }

func (s *survey) close() {
	for _, c := range s.candidates {
		c.drop()
	}
}

// words splits a header such as "customerID" or "Zip code", in lower case.
func words(header string) []string {
	var b strings.Builder
	for i, r := range header {
		if 'A' <= r && r <= 'Z' && i > 0 && 'a' <= header[i-1] && header[i-1] <= 'z' {
			b.WriteByte('_')
		}
		b.WriteRune(r)
	}
	return strings.Split(colname.Clean(b.String()), "_")
}
