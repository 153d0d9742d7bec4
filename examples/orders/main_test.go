package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

func TestOrders(t *testing.T) {
	db, err := newShop(t.Context())
	require.NoError(t, err)
	table := db.Table("orders")
	for _, want := range []etl.Counters{
		{Read: 6, Created: 3, Skipped: 1, Rejected: 2, Warned: 1},
		{Read: 6, Unchanged: 3, Skipped: 1, Rejected: 2, Warned: 1},
	} {
		result, err := orders(source.Text(feed), table).Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, result.Counters)
	}
	require.Empty(t, cmp.Diff([][]etl.Value{
		{"1001", "1", "3", "19.9", "59.7", "2024-03-14", "2024-03-15", "leave at the door"},
		{"1002", "2", "1", "1250", "-1250", "2024-03-14", etl.Null, etl.EmptyText},
		{"1006", "1", "900", "12.5", "11250", "2024-03-16", etl.Null, etl.EmptyText},
	}, table.Rows()))
}

func Example() {
	main()
	// Output:
	// read 6, created 3, skipped 1, rejected 2, warned 1
	// line 5 is rejected: Shipped: must not be before the order
	// line 6 is rejected: Customer: no row of customers has this email
	// line 7 has a warning: Quantity: the order is worth more than 10,000
	// order 1001 of customer 1 comes to 59.7
	// order 1002 of customer 2 comes to -1250
	// order 1006 of customer 1 comes to 11250
}
