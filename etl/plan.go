package etl

import (
	"slices"
	"strings"
)

// A plan is all that is settled once the header is known. Workers only read it.
type plan struct {
	load Load
	// columns are the load's, followed by those that are read and not stored.
	columns []plannedColumn
	// sentWidth is the number of fields in the input, a reject file's own included.
	sentWidth  int
	nullValues []string
	// rejectFile is set if the input is one.
	rejectFile *rejectReader
	// exempt says that the load never fails for its rejects.
	exempt bool

	// operation and newer are the columns of those settings, or noColumn.
	operation, newer int
	neededToCreate   []neededColumn
	// guardsKept says that a computation may read a cell whose stored value is kept.
	guardsKept bool
	// restFields are those that nothing takes, where a column has Rest.
	restFields []int
	// formulaFields are those that formulas read as they were sent.
	formulaFields []int
	// generatedKeyFields are those of a key that the table makes itself, since the first rows did not bring it.
	generatedKeyFields []int
	missing, ignored   []string

	// encoder is the sink's, if the workers can encode for it.
	encoder Encoder
	// recycles says that the memory of a batch may be filled again, if nothing has kept its text.
	recycles bool
	// taken is set if repeated keys are not simply applied.
	taken *takenKeys
	// corrections is set if the input is a reject file whose rows could be appended twice.
	corrections *corrector
	// origin is the pipeline's, and originNote the note of a reject that has no more to remember.
	origin, originNote string
	// hasSourceName says that rows count as those of the file that they first came in.
	hasSourceName bool
}

// A neededColumn is one that a row may leave out only if it does not create.
type neededColumn struct {
	name string
	// column is noColumn if the file does not have it at all.
	column int
}

// A plannedColumn is a column with the place that its values come from.
type plannedColumn struct {
	TableColumn
	// field is the one that fills it, or noField.
	field int
	// own is, for a computed column that has From, the column that reads that header. Otherwise it is noColumn.
	own int
	// scope is the value that every row must have, if the column is of the scope.
	scope Value
	// neededToDelete says that a fault in the column rejects a row that deletes, too.
	neededToDelete bool
	// headerless marks a column that the file lacks. Its steps are run only to see that they do not compute from the row.
	headerless bool
	// onOffer marks a column that is read only in case a Go function asks for it. Its header counts as ignored.
	onOffer bool
	// lookup is set once the sink has opened the column's Lookup.
	lookup *LookupTable
}

// readAs returns the column as its cells are read. Those of a look-up have the type of the column that they are looked for in.
func (c *plannedColumn) readAs() TableColumn {
	column := c.TableColumn
	if !c.looksUp() {
		return column
	}
	var by TableColumn
	if c.lookup != nil {
		by = c.lookup.By
	}
	column.Type = by.Type
	column.Precision = 2 * maxDigits
	column.Scale = maxDigits
	column.MaxLength = 0
	column.Narrow = by.Narrow
	return column
}

// ownType is the type of the cell that a computed column's own name stands for.
func (c *plannedColumn) ownType() Type {
	if c.looksUp() {
		return String
	}
	return c.Type
}

// findColumn returns the position of the first column of a name, in that case or else in another, or noColumn.
func findColumn(columns []plannedColumn, name string) int {
	if i := slices.IndexFunc(columns, func(c plannedColumn) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(c plannedColumn) bool { return strings.EqualFold(c.Name, name) })
}

// index returns the position of the first column of exactly this name, or noColumn.
func (pl *plan) index(name string) int {
	for i := range pl.columns {
		if pl.columns[i].Name == name {
			return i
		}
	}
	return noColumn
}

// sourceField returns the field that a column's values come from, by way of a computation too, or noField.
func (pl *plan) sourceField(column int) int {
	if own := pl.columns[column].own; own != noColumn {
		return pl.columns[own].field
	}
	return pl.columns[column].field
}

// keyLabel returns the column under which a fault of the key is reported: its first that is not of the scope.
func (pl *plan) keyLabel() int {
	for _, column := range pl.load.Key {
		if pl.columns[column].scope == Null {
			return column
		}
	}
	return pl.load.Key[0]
}

// label returns what a reject calls a column.
func (pl *plan) label(column int) string {
	if column == wholeRow {
		return ""
	}
	return pl.columns[column].header()
}

// loadedBy returns the columns that each field fills.
func (pl *plan) loadedBy() [][]int {
	columns := make([][]int, len(pl.load.Header.Names))
	for i := range pl.columns {
		if field := pl.columns[i].field; field != noField {
			columns[field] = append(columns[field], i)
		}
	}
	return columns
}

// readsAsSent reports whether a formula or a column with Rest reads a field.
func (pl *plan) readsAsSent(field int) bool {
	return slices.Contains(pl.formulaFields, field) || slices.Contains(pl.restFields, field)
}

// transforms reports whether any column has steps for a field.
func (pl *plan) transforms(field int) bool {
	for i := range pl.columns {
		if pl.columns[i].field == field && pl.columns[i].Transform != nil {
			return true
		}
	}
	return false
}

func (pl *plan) hasLookups() bool {
	return slices.ContainsFunc(pl.load.Columns, func(c TableColumn) bool { return c.looksUp() })
}

// inputFields returns the fields that the load needs for its formulas and checks, and gives no stored column.
func (pl *plan) inputFields() []int {
	fields := slices.Clone(pl.formulaFields)
	for i := range pl.columns {
		if column := &pl.columns[i]; column.NotStored && pl.sourceField(i) != noField {
			fields = append(fields, pl.sourceField(i))
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func (pl *plan) inputHeaders() (headers []string) {
	for _, field := range pl.inputFields() {
		headers = append(headers, pl.load.Header.Names[field])
	}
	return headers
}

// takenFields marks the fields that the load reads.
func (pl *plan) takenFields() []bool {
	taken := make([]bool, len(pl.load.Header.Names))
	for i := range pl.columns {
		if field := pl.columns[i].field; field != noField && !pl.columns[i].onOffer {
			taken[field] = true
		}
	}
	for _, field := range slices.Concat(pl.formulaFields, pl.restFields) {
		taken[field] = true
	}
	return taken
}
