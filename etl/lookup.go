package etl

import "context"

// A Lookup finds the one row of Table whose unique column By equals the cell, and stores its Take.
// A cell that no row has is rejected as UNKNOWN_REFERENCE, and an empty cell stays empty.
type Lookup struct {
	Table, By, Take string
}

// A LookupTx is a [Tx] that can do look-ups. Any other is refused a load that has one.
type LookupTx interface {
	// LookupTable is called before the first Write. It fails if the table or one of
	// the columns is not there, or if By is not unique within the load's scope.
	LookupTable(ctx context.Context, lookup Lookup) (LookupTable, error)
}

// A LookupTable is a table that is open for one [Lookup].
type LookupTable struct {
	// By and Take describe those columns. A cell is read as By's type.
	By, Take TableColumn
	// Own says that it is the table that is being loaded.
	Own bool
	// Find calls found with the position of each key that a row has, and that row's Take. The keys are set
	// and distinct, and their slice expires on return. Find is called between Writes, and sees the rows of
	// the earlier ones. It keeps within [Load.Scope], as far as the table has those columns.
	Find func(ctx context.Context, keys []Value, found func(i int, take Value)) error
}
