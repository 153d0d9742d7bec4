package etl

import (
	"strings"

	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/reject"
)

// A rejectDescriber turns the faults of a row into a [reject.Reject]. Each that it returns expires at its next call.
type rejectDescriber struct {
	plan    *plan
	current reject.Reject
	copy    copier
	// details spares joining the same words again for each row.
	details map[detailParts]string
	parts   []string
}

type detailParts struct{ label, message, hint string }

func (d *rejectDescriber) malformed(m *malformedRow) *reject.Reject {
	fault := reject.Fault{Code: reject.MalformedRow, Violation: *described(reject.MalformedRow, m.rule, m.detail)}
	text := d.copy.text(m.text)
	d.current = reject.Reject{
		Line:   m.line,
		Code:   reject.MalformedRow,
		Stage:  reject.Loading,
		Detail: m.detail,
		Faults: append(d.current.Faults[:0], fault),
		Value:  text,
		Cells:  []string{text},
		Note:   d.note(m.origin, rejectfile.Note{}),
	}
	return &d.current
}

// invalid describes a row by the first of its faults, and lists them all.
func (d *rejectDescriber) invalid(b *Batch, faults []fault) *reject.Reject {
	d.start(b, faults[0])
	for _, f := range faults {
		// No step or setting of a column would mend a total or a note.
		if faults[0].code == reject.NotData && f.column != wholeRow {
			f.why = &reject.Violation{Rule: f.why.Rule, Args: f.why.Args, Message: f.why.Message}
		}
		d.addFault(f, d.plan.label(f.column))
	}
	return d.finish()
}

// refused describes a row that passed validation.
func (d *rejectDescriber) refused(b *Batch, row int) *reject.Reject {
	r, own := b.refusals[row]
	if !own {
		r.code, r.why = b.operationOf(row).refusal()
		if len(d.plan.load.Key) > 0 {
			r.column = d.plan.columns[d.plan.keyLabel()].Name
		}
	}
	f := fault{row: row, column: indexOf(d.plan.load.Columns, r.column), stage: stageOf(r.code), code: r.code, why: r.why}
	label := r.column // that of a column which the file does not have
	if f.column != wholeRow {
		label = d.plan.label(f.column)
	}
	d.start(b, f)
	d.addFault(f, label)
	return d.finish()
}

func stageOf(code reject.Code) reject.Stage {
	switch code {
	case reject.UnknownReference:
		return reject.Lookup
	case reject.MissingFieldValue:
		return reject.CheckSchema
	case reject.InvalidFieldValue:
		return reject.Convert
	default:
		return reject.Write
	}
}

func (d *rejectDescriber) start(b *Batch, first fault) {
	row := first.row
	var origin rowOrigin
	if len(b.origins) > 0 {
		origin = b.origins[row]
	}
	d.parts = d.parts[:0]
	d.current = reject.Reject{
		Line:    b.sent.lines[row],
		Code:    first.code,
		Stage:   first.stage,
		Faults:  d.current.Faults[:0],
		Cells:   d.copy.cells(b.sent.row(row)),
		Numbers: b.sent.numbersOf(row),
		Object:  d.copy.text(b.sent.object(row)),
		Note:    d.note(origin, d.cellNotes(b, row)),
	}
	if first.column == wholeRow {
		return
	}
	d.current.Value = d.plan.columns[first.column].Value
	if field := d.plan.sourceField(first.column); field != noField {
		d.current.Value = d.current.Cells[field]
	}
}

func (d *rejectDescriber) addFault(f fault, label string) {
	listed := reject.Fault{Column: label, Code: f.code, Violation: *f.why}
	if f.column != wholeRow {
		listed.Position = d.plan.sourceField(f.column) + 1
	}
	d.current.Faults = append(d.current.Faults, listed)
	d.parts = append(d.parts, d.detail(label, f.why))
}

func (d *rejectDescriber) finish() *reject.Reject {
	d.current.Column = d.current.Faults[0].Column
	d.current.Detail = strings.Join(d.parts, ". ")
	return &d.current
}

func (d *rejectDescriber) detail(label string, why *reject.Violation) string {
	const most = 1000 // a custom validator may say something new each time
	parts := detailParts{label, why.Message, why.Hint}
	joined, known := d.details[parts]
	if known {
		return joined
	}
	joined = why.Error()
	if label != "" {
		joined = label + ": " + joined
	}
	if d.details == nil {
		d.details = make(map[detailParts]string)
	}
	if len(d.details) < most {
		parts.message = strings.Clone(parts.message)
		d.details[parts] = joined
	}
	return joined
}

// cellNotes lists the cells whose text alone would be read in another way when it comes back.
func (d *rejectDescriber) cellNotes(b *Batch, row int) (note rejectfile.Note) {
	header := &d.plan.load.Header
	cells := b.sent.row(row)
	for field, cell := range cells {
		if b.sent.isTime(row, field) && d.plan.transforms(field) {
			note.Times = append(note.Times, rejectfile.CellID(header.Names[field], cell))
		}
	}
	if header.JSON {
		return note
	}
	for field, isNumber := range b.sent.numbersOf(row) {
		if isNumber && strings.Contains(cells[field], ".") && d.plan.transforms(field) {
			note.Numbers = append(note.Numbers, rejectfile.CellID(header.Names[field], cells[field]))
		}
	}
	for _, n := range b.sent.notesOf(row, row+1) {
		if n.field >= 0 && n.fault != "" {
			note.Unreadable = append(note.Unreadable, rejectfile.CellID(header.Names[n.field], cells[n.field]))
		}
	}
	return note
}

// note adds where a row first came from to what is noted of its cells.
func (d *rejectDescriber) note(origin rowOrigin, note rejectfile.Note) string {
	if origin.load == "" && !note.HasCells() {
		return d.plan.originNote
	}
	note.Origin = d.plan.origin
	if origin.load != "" {
		note.Origin = origin.load
		note.Line = origin.line
	}
	return note.String()
}
