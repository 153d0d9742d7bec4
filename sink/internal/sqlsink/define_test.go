package sqlsink

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
)

func TestAdditionsOfATableThatChanged(t *testing.T) {
	table := func(c etl.Column, key ...string) etl.Table {
		return etl.Table{Columns: []etl.TableColumn{{Column: c}}, Key: key}
	}
	decimal := etl.Column{Name: "a", Type: etl.Decimal, Precision: 6, Scale: 2}
	load := &etl.Load{Described: true, Table: table(decimal, "a")}
	for name, stored := range map[string]etl.Table{
		"another name":   table(etl.Column{Name: "b"}),
		"another type":   table(etl.Column{Name: "a", Type: etl.Float}, "a"),
		"it would round": table(etl.Column{Name: "a", Type: etl.Decimal, Precision: 6, Scale: 1}, "a"),
		"no key":         table(decimal),
	} {
		_, err := additions(load, &stored)
		require.ErrorIs(t, err, etl.ErrContradiction, name)
	}
	added, err := additions(load, new(table(decimal, "a")))
	require.NoError(t, err)
	require.Empty(t, added)
}
