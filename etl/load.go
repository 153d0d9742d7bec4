package etl

import (
	"slices"
	"time"
)

// A Load tells a [Sink] what is coming. The sink must not change it.
type Load struct {
	// Mode is the pipeline's, but for a file that never clears or removes: there it is [Append]
	// or [CreateOrUpdate]. Operations, Clear and Sync say what it means to a sink.
	Mode Mode
	// Operations is all that any row may do. [Batch.Operation] has each row's own.
	Operations Operation
	// Clear says which stored rows Begin removes.
	Clear Clearing
	// Sync says that the rows which the file lacks are removed after the last batch: see [Syncer].
	Sync bool
	// Mark, if set, makes a sync mark those rows in place of deleting them.
	Mark *Mark
	// DryRun says that the load will be rolled back, so it must move no sequence.
	DryRun bool
	// Optimistic says that the load will be run again if it fails with [ErrConflict]. The sink
	// may then run it beside others, and give up where it would have to wait for one of them.
	Optimistic bool
	// MustResolve says that a row's outcome may depend on its stored row, or on earlier rows.
	// The sink must then call [Batch.Resolve] for every row, in file order.
	// When it refuses a row, it must resolve again the later rows of the batch.
	MustResolve bool

	// Table is the table as it is to be: the one to create, or the existing one
	// with the pipeline's settings, and with any columns that it is to gain.
	Table Table
	// Described says that Table was made from what the sink's [Describer] found.
	// It is false if the sink has none, or a wrapper hides it.
	Described bool
	// Columns are those of the table that the rows have, in the rows' order. From
	// is the header that fills each, as the file spells it. The table's other
	// columns keep their stored values, or take their defaults in a new row.
	Columns []TableColumn
	// Key has the positions in Columns of the key. It is empty if the rows have none.
	Key []int
	// Scope has the values that every row has, in the order of Columns. The sink clears, removes, counts
	// and looks up only rows that have them. It finds a row by its key alone.
	Scope []ColumnValue
	// MaxRows is the most rows that the table may hold in scope. Zero sets no limit.
	MaxRows int64
	// Zone is the zone in which times with no offset were read.
	Zone *time.Location

	// Header is the input's.
	Header Header
	// Inputs are the headers that formulas read as sent, and those of columns that are not stored.
	Inputs []string
	// RejectFile says that the input is a reject file. Header has only the rows' own names.
	RejectFile bool
}

// A Clearing says which stored rows a load removes before it writes. It never reaches outside the scope.
type Clearing uint8

// The clearings.
const (
	ClearNothing Clearing = iota
	ClearTable            // every row
	ClearFile             // the rows whose [SourceFile] is the File of the load's Header
)

// A ColumnValue is a value for the column at a position in [Load.Columns].
type ColumnValue struct {
	Column int
	Value  Value
}

// A Mark is a [Marking] as a sink needs it. Column is a position in [Load.Columns], and the values are plain.
type Mark struct {
	Column          int
	Absent, Present Value
	// Writes is all that marking a row writes: Absent, and the constants of the columns that are written [OnChange].
	Writes []ColumnValue
}

// Compare returns what a stored row is to an incoming one of the same key. Both
// have the load's Columns, and stored is nil if there is no such row.
func (l *Load) Compare(stored, row []Value) Match {
	if stored == nil {
		return Absent
	}
	for i, v := range row {
		if v != stored[i] && v != Keep && l.Columns[i].Compared() {
			return Different
		}
	}
	return Same
}

// Merge returns a stored row as an update leaves it. If stored is nil it returns row itself,
// in which [Keep] stands for a column's default. It changes neither, and returns row itself
// too if the update keeps nothing.
func (l *Load) Merge(stored, row []Value) []Value {
	if stored == nil {
		return row
	}
	merged := row
	for i, v := range row {
		if v != Keep && l.Columns[i].Updated() {
			continue
		}
		if &merged[0] == &row[0] {
			merged = slices.Clone(row)
		}
		merged[i] = stored[i]
	}
	return merged
}

// Unmarked returns what becomes of a stored row whose row in the file is [Skipped], or nil if it stays as it is.
// The file has the row, so a sync takes its mark away. It does not change stored.
func (l *Load) Unmarked(stored []Value) []Value {
	mark := l.Mark
	if mark == nil || stored == nil || stored[mark.Column] == mark.Present {
		return nil
	}
	row := slices.Clone(stored)
	for _, write := range mark.Writes {
		row[write.Column] = write.Value
	}
	row[mark.Column] = mark.Present
	return row
}

// keyOf returns the values of a row's key as one text.
func (l *Load) keyOf(row []Value) string {
	key := string(row[l.Key[0]])
	for _, column := range l.Key[1:] {
		// No value has a NUL before a comma.
		key += "\x00," + string(row[column])
	}
	return key
}
