// Package dbtest has the tests that the SQLite and PostgreSQL sinks must both pass.
package dbtest

import (
	"cmp"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/sinktest"
	"github.com/flatfeed/flatfeed/source"
)

// A DB is an empty database under test.
type DB struct {
	etl.Destination
	Table func(name string) etl.Sink
	// SQL reaches the database as another program would.
	SQL *sql.DB
}

// Exec runs statements.
func (db DB) Exec(t testing.TB, statements string) {
	t.Helper()
	_, err := db.SQL.ExecContext(t.Context(), statements)
	require.NoError(t, err)
}

// Rows returns what a query gives, with | between the values of a row.
func (db DB) Rows(t testing.TB, query string) (lines []string) {
	t.Helper()
	_, rows, err := db.query(query)
	require.NoError(t, err)
	for _, row := range rows {
		lines = append(lines, strings.ReplaceAll(strings.Join(row, "|"), string(etl.EmptyText), ""))
	}
	return lines
}

func (db DB) query(query string) (names []string, all [][]string, err error) {
	rows, err := db.SQL.Query(query)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	if names, err = rows.Columns(); err != nil {
		return nil, nil, err
	}
	for rows.Next() {
		row := make([]string, len(names))
		targets := make([]any, len(names))
		for i := range row {
			targets[i] = (*text)(&row[i])
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, nil, err
		}
		all = append(all, row)
	}
	return names, all, rows.Err()
}

// A text scans any value. NULL is empty, and the empty text is [etl.EmptyText].
type text string

func (t *text) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*t = ""
	case time.Time:
		*t = text(strings.TrimSuffix(string(plain.AppendTime(nil, v)), " 00:00:00"))
	case []byte:
		*t = text(cmp.Or(etl.Value(v), etl.EmptyText))
	case string:
		*t = text(cmp.Or(etl.Value(v), etl.EmptyText))
	case float64:
		*t = text(strconv.FormatFloat(v, 'f', -1, 64))
	default:
		*t = text(fmt.Sprint(v))
	}
	return nil
}

// Has reports whether a table is there.
func (db DB) Has(table string) bool {
	_, _, err := db.query("select 1 from " + table + " limit 1")
	return err == nil
}

// Pipeline returns a load of delimited text into the table t.
func (db DB) Pipeline(mode etl.Mode, text string, columns ...etl.Column) etl.Pipeline {
	return etl.Pipeline{Source: source.Text(text), Columns: columns, Mode: mode, Sink: db.Table("t"), MaxRejects: etl.Percent(100)}
}

// Load runs [DB.Pipeline], and returns its [Summary].
func (db DB) Load(t testing.TB, mode etl.Mode, text string, columns ...etl.Column) string {
	t.Helper()
	return Summary(t, db.Pipeline(mode, text, columns...))
}

// Summary runs a load that must commit, and returns its counters that are not zero and
// its rejects, as in "created 2; 3 DUPLICATE_OBJECT mail". No detail may have the word secret.
func Summary(t testing.TB, p etl.Pipeline) string {
	t.Helper()
	var rejects reject.Collector
	p.Rejects = &rejects
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	parts := counters(result.Created, result.Updated, result.Deleted, result.Unchanged, result.Cleared, result.Skipped, result.Removed)
	for _, r := range rejects.Rejects() {
		require.NotContains(t, r.Detail, "secret")
		parts = append(parts, strings.TrimSpace(fmt.Sprint(r.Line, " ", r.Code, " ", r.Column)))
	}
	return strings.Join(parts, "; ")
}

func counters(counts ...int64) (parts []string) {
	names := []string{"created ", "updated ", "deleted ", "unchanged ", "cleared ", "skipped ", "removed "}
	for i, count := range counts {
		if count > 0 {
			parts = append(parts, fmt.Sprint(names[i], count))
		}
	}
	return parts
}

// Lines returns a header, and a line for each number from 1 to n.
func Lines(header string, n int, line func(i int) string) string {
	var b strings.Builder
	b.WriteString(header + "\n")
	for i := range n {
		b.WriteString(line(i+1) + "\n")
	}
	return b.String()
}

// A Case is a load into a table t that exists.
type Case struct {
	Name, Schema string
	Mode         etl.Mode // the default is CREATE_OR_UPDATE
	Columns      []etl.Column
	Text         string
	// Set, if any, changes the pipeline.
	Set func(*etl.Pipeline)
	// Fails, if set, is part of the error with which the load must fail.
	Fails string
	// Want is the load's [Summary], and Rows what Query then gives. The default query is of all t.
	Want, Query string
	Rows        []string
	// Again, if set, is the summary of loading the same text once more.
	Again string
}

// Cases runs each case in a database of its own.
func Cases(t *testing.T, open func(testing.TB) DB, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			db := open(t)
			mode := cmp.Or(c.Mode, etl.CreateOrUpdate)
			db.Exec(t, c.Schema)
			pipeline := func() etl.Pipeline {
				p := db.Pipeline(mode, c.Text, c.Columns...)
				if c.Set != nil {
					c.Set(&p)
				}
				return p
			}
			if c.Fails == "" {
				require.Equal(t, c.Want, Summary(t, pipeline()))
			} else {
				_, err := pipeline().Run(t.Context())
				require.ErrorContains(t, err, c.Fails)
			}
			require.Equal(t, c.Rows, db.Rows(t, cmp.Or(c.Query, "select * from t order by 1")))
			if c.Again != "" {
				require.Equal(t, c.Again, Summary(t, pipeline()))
			}
		})
	}
}

// Contract runs [sinktest.Run] and [sinktest.RunDestination].
func Contract(t *testing.T, open func(testing.TB) DB) {
	sinktest.Run(t, func(t *testing.T, _ []etl.Column) sinktest.Table {
		db := open(t)
		rows := func() ([]map[string]etl.Value, error) { return db.values("t") }
		return sinktest.Table{Sink: db.Table("t"), Name: "t", Rows: rows, Strict: true}
	})
	sinktest.RunDestination(t, func(t *testing.T) sinktest.Destination {
		db := open(t)
		return sinktest.Destination{Destination: db.Destination, Rows: db.values, Strict: true}
	})
}

// values returns the rows of a table, if it is there.
func (db DB) values(table string) (all []map[string]etl.Value, err error) {
	if !db.Has(table) {
		return nil, nil
	}
	names, rows, err := db.query("select * from " + table)
	for _, row := range rows {
		all = append(all, make(map[string]etl.Value))
		for i, name := range names {
			all[len(all)-1][name] = etl.Value(row[i])
		}
	}
	return all, err
}
