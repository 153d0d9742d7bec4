package sink_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

var errOdd = errors.New("only even numbers")

// An even is a Scanner that takes only integers, and no NULL.
type even int64

func (e *even) Scan(src any) error {
	n, ok := src.(int64)
	if !ok || n%2 != 0 {
		return fmt.Errorf("%v: %w", src, errOdd)
	}
	*e = even(n)
	return nil
}

// A blob is a Scanner that takes only bytes, and NULL.
type blob struct{ text string }

func (b *blob) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		b.text = "none"
	case []byte:
		b.text = string(src)
	default:
		return errors.New("expected bytes")
	}
	return nil
}

// An initial panics if it is given no text.
type initial byte

func (i *initial) UnmarshalText(text []byte) error {
	*i = initial(text[0])
	return nil
}

// cells loads each cell into a field of a type, and returns what was delivered, and the rejects.
func cells[T any](t *testing.T, column etl.Column, texts ...string) (got []T, rejects []reject.Reject) {
	t.Helper()
	type record struct {
		N int
		V T
	}
	var rows [][]string
	for _, text := range texts {
		rows = append(rows, []string{"1", text})
	}
	column.Name = "V"
	result, err := etl.Pipeline{
		Source:  source.Rows([]string{"n", "v"}, rows...),
		Columns: []etl.Column{column},
		Mode:    etl.Append,
		Sink: sink.Each(func(_ context.Context, r record) error {
			got = append(got, r.V)
			return nil
		}),
	}.Run(t.Context())
	require.NoError(t, err)
	return got, result.Samples
}

// takes expects the first cells to give these values, and all later ones to be rejected.
func takes[T any](t *testing.T, want []T, texts ...string) {
	t.Helper()
	got, rejects := cells[T](t, etl.Column{}, texts...)
	assert.Equal(t, want, got)
	require.Len(t, rejects, len(texts)-len(want))
	for i, r := range rejects {
		assert.EqualValues(t, 2+len(want)+i, r.Line)
	}
}

func TestFieldTypes(t *testing.T) {
	const id = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"
	day := time.Date(2024, 3, 15, 0, 0, 0, 0, time.UTC)
	takes(t, []sql.NullString{{String: "007", Valid: true}, {}}, "007", "")
	takes(t, []sql.NullInt16{{Int16: 7, Valid: true}, {}}, "007", "", "40000", "x")
	takes(t, []sql.NullBool{{Valid: true}, {}}, "no", "")
	takes(t, []sql.NullTime{{Time: day, Valid: true}, {}}, "2024-03-15", "", "soon")
	takes(t, []sql.Null[time.Duration]{{V: time.Second, Valid: true}, {}}, "1s", "")
	takes(t, []time.Duration{90 * time.Minute, 90 * time.Minute, -25*time.Hour - 1500*time.Millisecond, 0},
		"1h30m", "01:30:00", "-25:00:01.5", "0", "30", "", "1:30", "1:60:00", "1m2:30:00")
	takes(t, []json.RawMessage{json.RawMessage(`{"a": [1]}`), nil}, `{"a": [1]}`, "", "{a}")
	takes(t, []blob{{"a"}, {"none"}}, "a", "")
	takes(t, []uuid.NullUUID{{UUID: uuid.MustParse(id), Valid: true}, {}}, id, "", "7")
	takes(t, []uuid.UUID{uuid.MustParse(id)}, id, "")
	takes(t, []netip.Addr{netip.IPv6Loopback(), {}}, "::1", "")
	takes(t, []slog.Level{slog.LevelWarn}, "warn", "")
	takes(t, []initial{'a'}, "ab", "")
}

func TestAScannerGetsTheDeclaredTypeAndKeepsItsError(t *testing.T) {
	got, rejects := cells[even](t, etl.Column{Type: etl.Integer}, "04", "12345", "")
	assert.Equal(t, []even{4}, got)
	require.Len(t, rejects, 2)
	assert.Equal(t, []reject.Code{reject.InvalidFieldValue, reject.MissingFieldValue}, []reject.Code{rejects[0].Code, rejects[1].Code})
	assert.Equal(t, "v: expected a value that fits the type sink_test.even: …: only even numbers", rejects[0].Detail)

	_, rejects = cells[netip.Addr](t, etl.Column{}, "1.2.3.400")
	assert.Contains(t, rejects[0].Detail, ">255")
	assert.NotContains(t, rejects[0].Detail, "400")
}

func TestEmptyTextIsNotNullInAStruct(t *testing.T) {
	column := etl.Column{IfEmpty: etl.EmptyText}
	nulls, _ := cells[sql.NullString](t, column, "")
	assert.Equal(t, []sql.NullString{{Valid: true}}, nulls)
	pointers, _ := cells[*string](t, column, "")
	assert.Equal(t, []*string{new("")}, pointers)
}

func TestTagOptions(t *testing.T) {
	type tagged struct {
		Name  string `flatfeed:"full name,required"`
		Count int    `flatfeed:",nullable"`
	}
	var got []tagged
	each := sink.Each(func(_ context.Context, row tagged) error {
		got = append(got, row)
		return nil
	})
	result := mustLoad(t, each, etl.Append, "full name,count\na,\n,1\n")
	assert.Equal(t, []tagged{{Name: "a"}}, got)
	assert.Equal(t, []reject.Count{{Column: "full name", Code: reject.MissingFieldValue, Rows: 1}}, result.RejectCounts)

	type mistyped struct {
		Name string `flatfeed:"name,omitempty"`
	}
	_, err := load(t, sink.Each(func(context.Context, mistyped) error { return nil }), etl.Append, "name\na\n")
	require.ErrorIs(t, err, etl.ErrInvalid)
	assert.ErrorContains(t, err, `"omitempty"`)
}

func TestAnAbsentJSONKeyIsNoZero(t *testing.T) {
	var got []int
	result, err := etl.Pipeline{
		Source: source.Text(`[{"a": 1, "b": 1}, {"b": 1}]`, source.As("json")),
		Mode:   etl.Append,
		Sink: sink.Each(func(_ context.Context, row struct{ A, B int }) error {
			got = append(got, row.A)
			return nil
		}),
	}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int{1}, got)
	assert.Equal(t, reject.MissingFieldValue, result.Samples[0].Code)
}

func TestStructs(t *testing.T) {
	var table sink.Memory
	_, err := sink.Structs[struct{ ID int }](&table)
	require.ErrorContains(t, err, "does not exist")

	mustLoad(t, &table, etl.Append, "id,wait_time,size,note\n2,1m,007,\n301,,300,x\n",
		id, etl.Column{Name: "wait_time"}, etl.Column{Name: "size"}, etl.Column{Name: "note"})
	type record struct {
		ID       int64
		WaitTime *time.Duration
		Size     int
		Note     sql.NullString
	}
	got, err := sink.Structs[record](&table)
	require.NoError(t, err)
	assert.Equal(t, []record{{2, new(time.Minute), 7, sql.NullString{}}, {301, nil, 300, sql.NullString{String: "x", Valid: true}}}, got)

	_, err = sink.Structs[struct{ ID even }](&table)
	assert.ErrorIs(t, err, errOdd)
	_, err = sink.Structs[struct{ Size int8 }](&table)
	assert.ErrorContains(t, err, `row 2, column "size"`)
	_, err = sink.Structs[struct{ WaitTime time.Duration }](&table)
	assert.ErrorContains(t, err, "required")
	_, err = sink.Structs[struct{ Other string }](&table)
	assert.ErrorContains(t, err, `no column "Other"`)
}
