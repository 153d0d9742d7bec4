// Package profile reads a whole input, in bounded memory, and says what its
// columns could be without any value changing or any row being refused.
package profile

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/reject"
)

// A Profile is what an input holds.
type Profile struct {
	Header etl.Header
	// FirstLine and LastLine are where the first and the last sound rows start.
	FirstLine, LastLine int64
	// Tail has the rejects that come after the last sound row, or of many, some first and last ones.
	Tail []reject.Reject
	// Asides has the first rejects above that row which are no rows.
	Asides []reject.Reject
	// ShortRows counts the rejects that are rows, and end early. The first is on FirstShortLine.
	ShortRows, FirstShortLine int64
	// LoneRows counts the sound rows that have one cell. The first is on FirstLoneLine.
	LoneRows, FirstLoneLine int64
	Records                 Records
	// Quoted says that some value starts and ends with a quote, as if quotes had been read as text.
	Quoted  bool
	Columns []Column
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
	// Steps are those that the type needs, each as YAML.
	Steps []string
	// Note says why a column that looks typed is text, or what its steps assume. It repeats no value.
	Note string
	// Doubtful says that a person should read the note.
	Doubtful bool
}

// IsNumber reports whether the column's type would drop a leading zero.
func (c *Column) IsNumber() bool {
	return c.Type == etl.Integer || c.Type == etl.Decimal || c.Type == etl.Float
}

// Read goes through a source once, as a load into a new table would.
func Read(ctx context.Context, source etl.Source, nullValues []string) (*Profile, error) {
	s := &survey{}
	defer s.close()
	s.Records = newRecords()
	rejects := &rejectSurvey{records: newRecords()}
	pipeline := etl.Pipeline{Source: source, Mode: etl.Append, Sink: s, Rejects: rejects, NullValues: nullValues, CatchUp: true}
	result, err := pipeline.Run(ctx)
	if err != nil {
		return nil, err
	}
	s.Result = result
	rejects.report(&s.Profile)
	if err := s.conclude(ctx, pipeline); err != nil {
		return nil, err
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
		s.FirstLine = cmp.Or(s.FirstLine, line)
		s.LastLine = line
		s.Records.see(string(row[0]), line, false)
		filled := 0
		for c, v := range row {
			if v.IsSet() {
				filled++
				s.guesses[c].see(string(v), line)
				s.Quoted = s.Quoted || (len(v) > 1 && v[0] == '"' && v[len(v)-1] == '"')
			}
		}
		if filled == 1 {
			s.LoneRows++
			s.FirstLoneLine = cmp.Or(s.FirstLoneLine, line)
		}
		for _, c := range s.candidates {
			if err := c.see(row[c.column]); err != nil {
				return err
			}
		}
	}
	return nil
}

// conclude proposes each column. Workbooks, JSON and Parquet can say which cells are numbers, where their spelling does not.
func (s *survey) conclude(ctx context.Context, pipeline etl.Pipeline) (err error) {
	var ambiguous []string
	for i, g := range s.guesses {
		if g.numbers.rival() != nil && (s.Header.JSON || s.Header.Separator == "") {
			ambiguous = append(ambiguous, s.Columns[i].Name)
		}
	}
	var stored map[string]bool
	if len(ambiguous) > 0 {
		stored, err = storedAsNumbers(ctx, pipeline, ambiguous)
	}
	for i, g := range s.guesses {
		g.conclude(&s.Columns[i], stored[s.Columns[i].Name])
	}
	return err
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
