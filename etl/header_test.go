package etl_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func TestHeadersMatchColumns(t *testing.T) {
	for _, c := range []struct {
		header  string
		columns []etl.Column
		want    []etl.Value // or else an error
		err     string
	}{
		{"First-Name,x,ID", []etl.Column{id, {Name: "first_name"}}, []etl.Value{"3", "1"}, ""},
		{"\ufeff\ufeffid,name\u200b,x", []etl.Column{id, name}, []etl.Value{"1", "2"}, ""},
		{"Name,name,id", []etl.Column{id, name}, []etl.Value{"3", "2"}, ""},
		{"id,firstname,x", []etl.Column{id, {Name: "first_name"}, {Name: "firstname"}}, []etl.Value{"1", "", "2"}, ""},
		{"buyer,x,x", []etl.Column{{Name: "id", Key: true, From: "Buyer"}, {Name: "buyer"}}, []etl.Value{"1", "1"}, ""},
		{"id,Name,NAME", people, nil, `"Name" (field 2) and "NAME" (field 3)`},
		{"id,name,name", people, nil, "equally"},
		{"id,First Name,x", []etl.Column{id, {Name: "first_name"}, {Name: "firstname"}}, nil, "equally"},
		{"nr,name,age", people, nil, `lacks "id"; line 1 has "nr", "name", "age"`},
		{"id,x,y", []etl.Column{id, {Name: "name", From: "Full name"}, {Name: "age", Required: true}}, nil, `lacks "Full name", "age"`},
		{"x,y,z", []etl.Column{name, age}, nil, "none of the columns"},
	} {
		table := new(sink.Memory)
		_, err := run(t, c.header+"\n1,2,3\n", etl.Pipeline{Columns: c.columns, Mode: etl.Append, Sink: table})
		if c.err != "" {
			require.ErrorIs(t, err, etl.ErrHeader, c.header)
			assert.ErrorContains(t, err, c.err)
			continue
		}
		require.NoError(t, err, c.header)
		assert.Equal(t, rows{c.want}, table.Rows(), c.header)
	}
}

func TestModesNeedOnlyWhatTheyRead(t *testing.T) {
	table := new(sink.Memory)
	columns := []etl.Column{{Name: "name", Required: true}, id, age}
	mustRun(t, "id,name,age\n1,Ada,36\n2,Ben,41\n3,Cy,5\n", etl.Pipeline{Columns: columns, Sink: table})

	result := mustRun(t, "id,age,note\n1,37,x\n", etl.Pipeline{Mode: etl.UpdateOnly, Sink: table})
	assert.Equal(t, [][]string{{"name"}, {"note"}}, [][]string{result.MissingColumns, result.IgnoredColumns})
	mustRun(t, "id,age\n2,not read\n", etl.Pipeline{Mode: etl.Delete, Sink: table})
	_, err := etl.Pipeline{Source: source.Text("3\n", source.NoHeader()), Mode: etl.Delete, Sink: table}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, rows{{"Ada", "1", "37"}}, table.Rows())
}

func TestRowInPlaceOfTheHeaderIsNotRepeated(t *testing.T) {
	for _, row := range []string{"7,private,36", "a,private,2024-01-01", "a,private@example.com"} {
		_, err := run(t, row+"\n", etl.Pipeline{Columns: people})
		require.ErrorContains(t, err, "header: false")
		assert.NotContains(t, err.Error(), "private")
	}
	_, err := run(t, "nr,name,2024\n", etl.Pipeline{Columns: people})
	require.ErrorContains(t, err, `"nr", "name", "2024"`)
}

func TestDeleteWithNoHeaderTakesWholeRowsInTheTablesOrder(t *testing.T) {
	table := new(sink.Memory)
	mustRun(t, "a,b\n1,2\n2,1\n", etl.Pipeline{Columns: []etl.Column{{Name: "a"}, {Name: "b"}}, Key: []string{"b", "a"}, Sink: table})
	_, err := etl.Pipeline{Source: source.Text("1,2\n", source.NoHeader()), Mode: etl.Delete, Sink: table}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, rows{{"2", "1"}}, table.Rows())
}

func TestTableFromHeaderGrows(t *testing.T) {
	table := new(sink.Memory)
	p := etl.Pipeline{Mode: etl.Append, Sink: table, KeepUnlisted: true, Provenance: []etl.Provenance{etl.RowIndex}, Columns: []etl.Column{
		{Name: "period", Value: "Q1"}, {Name: "net", Type: etl.Integer},
	}}
	mustRun(t, "Tax (€),Net,Index,Tel,tel\n021,007,i,a,b\n", p)
	result := mustRun(t, "Title\nfee,TAX €,Tel,tel,Period\n1,6,c,d,ignored\n", p)
	assert.Equal(t, []string{"tax", "net", "index", "tel", "tel_2", "period", "__index__", "fee"}, table.Columns())
	assert.Equal(t, rows{{"021", "7", "i", "a", "b", "Q1", "2", ""}, {"6", "", "", "c", "d", "Q1", "3", "1"}}, table.Rows())
	assert.Equal(t, [][]string{{"net", "index"}, {"Period"}}, [][]string{result.MissingColumns, result.IgnoredColumns})

	_, err := run(t, "Gr\xf6\xdfe,b\n1,2\n", p)
	require.ErrorContains(t, err, "encoding")
}

// existing is a table that describes itself, and notes the load that it is given.
type existing struct {
	etl.Table
	load etl.Load
}

func (e *existing) Describe(context.Context) (*etl.Table, error) { return &e.Table, nil }

func (e *existing) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	e.load = load
	return sink.Func(func(_ context.Context, b *etl.Batch) error {
		for i := range b.Len() {
			b.Decide(i, etl.Absent)
		}
		return nil
	}).Begin(ctx, load)
}

func accounts() *existing {
	return &existing{Table: etl.Table{Key: []string{"id"}, Columns: []etl.TableColumn{
		{Column: etl.Column{Name: "id", Type: etl.Integer}, HasDefault: true},
		{Column: etl.Column{Name: "Email", Type: etl.String, MaxLength: 5, Unique: true}},
		{Column: etl.Column{Name: "state", Type: etl.String, Required: true}, HasDefault: true, Holds: []etl.Type{etl.Date}},
		{Column: etl.Column{Name: "price", Type: etl.Decimal, Precision: 6, Scale: 2}, Narrow: func(v etl.Value) (etl.Value, error) {
			return v, map[bool]error{true: errPlanned}[strings.HasPrefix(string(v), "-")]
		}},
	}}}
}

func TestExistingTableGivesTheRules(t *testing.T) {
	table := accounts()
	result := mustRun(t, "email,price\na,1.5\ntoo long,1\nb,1.234\nc,-1\n", etl.Pipeline{Mode: etl.Append, Sink: table})
	assert.Equal(t, []string{"3 checkschema INVALID_FIELD_VALUE email", "4 convert INVALID_FIELD_VALUE price", "5 convert INVALID_FIELD_VALUE price"}, reasons(result))
	assert.Empty(t, table.load.Key, "the table fills in its own key")

	mustRun(t, "price,email\n1,a\n", etl.Pipeline{Sink: table, Columns: []etl.Column{{Name: "email", Key: true}, {Name: "state", Type: etl.Date}}})
	assert.Equal(t, []string{"Email"}, table.load.Table.Key, "a unique column may be the key")
	assert.Equal(t, [][]string{{"id"}}, table.load.Table.Unique)
}

func TestDeclarationMayNotContradictTheTable(t *testing.T) {
	for _, column := range []etl.Column{
		{Name: "age"}, {Name: "id", Type: etl.String}, {Name: "email", MaxLength: 6}, {Name: "state", Unique: true}, {Name: "state", Key: true},
		{Name: "price", Precision: 7, Scale: 2}, {Name: "price", Scale: 3}, {Name: "id", References: "people.id"},
	} {
		_, err := run(t, "id\n1\n", etl.Pipeline{Sink: accounts(), Columns: []etl.Column{column}})
		require.ErrorIs(t, err, etl.ErrContradiction, "%+v", column)
		assert.ErrorContains(t, err, column.Name)
	}
}
