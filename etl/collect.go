package etl

import "slices"

// collect puts the tile's faults in order, drops those that do not count, and lists the other rows for the sink.
func (w *worker) collect(firstFault, firstWarning int) {
	b := w.batch
	faults := b.faults[firstFault:]
	sortFaults(faults)
	sortFaults(b.warnings[firstWarning:])
	kept := slices.DeleteFunc(b.warnings[firstWarning:], func(f fault) bool { return !w.countsFault(f) })
	b.warnings = b.warnings[:firstWarning+len(kept)]

	// The faults that count move down over those that do not.
	b.faults = b.faults[:firstFault]
	for len(faults) > 0 {
		row := faults[0].row
		var own []fault
		own, faults = cutRow(faults, row)
		if b.outcomes[row] != dropped {
			w.keepFaults(row, own)
		}
	}

	for _, failed := range w.failedSteps {
		if b.outcomes[failed.row] != dropped {
			b.failures[failed.column]++
		}
	}

	firstValid := len(b.valid)
	for _, row := range w.rows {
		if b.outcomes[row] == 0 {
			b.valid = append(b.valid, int32(row))
		}
	}
	if w.plan.operation != noColumn {
		w.blankDeletes(b.valid[firstValid:])
	}
	if w.plan.encoder != nil {
		b.encodeFrom(firstValid, w.plan.encoder)
	}
}

// keepFaults rejects a row if any of its faults counts, or if something that counts could not be worked out for them.
func (w *worker) keepFaults(row int, faults []fault) {
	b := w.batch
	anyCounts := slices.ContainsFunc(faults, w.countsFault)
	if !anyCounts && !w.isUndecided(row) {
		return
	}
	b.outcomes[row] = invalid
	for _, f := range faults {
		if !anyCounts || w.countsFault(f) {
			b.faults = append(b.faults, f)
		}
	}
}

func (w *worker) countsFault(f fault) bool { return f.ofCheck || w.counts(f.row, f.column) }

// counts reports whether a fault in a column is one of its row.
func (w *worker) counts(row, column int) bool {
	if column == wholeRow {
		return true
	}
	c := &w.columns[column]
	switch {
	case c.headerless:
		return false
	case c.neededToDelete:
		return true
	}
	return !c.NotLoaded && w.batch.operationOf(row).writes()
}

func (w *worker) isUndecided(row int) bool {
	for column, v := range w.batch.valuesOf(row) {
		if v == faulty && w.counts(row, column) {
			return true
		}
	}
	return slices.Contains(w.undecided, row)
}

// blankDeletes sets the columns that a row does not need in order to delete to Keep.
func (w *worker) blankDeletes(rows []int32) {
	for _, row := range rows {
		if w.batch.operations[row] != OpDelete {
			continue
		}
		values := w.batch.storedValues(int(row))
		for column := range values {
			if !w.columns[column].neededToDelete {
				values[column] = Keep
			}
		}
	}
}
