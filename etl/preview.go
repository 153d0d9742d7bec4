package etl

import (
	"context"
	"errors"
	"slices"

	"github.com/flatfeed/flatfeed/reject"
)

// A Preview is the start of an input, as a pipeline would read it. As JSON it is fit for the person who sent the file.
type Preview struct {
	// Sheets are those of a workbook, and Sheet is the one that was read.
	Sheets []string `json:"sheets,omitempty"`
	Sheet  string   `json:"sheet,omitempty"`
	// Headers are the file's, as it spells them, and HeaderLine is their line, or 0.
	Headers    []string `json:"headers"`
	HeaderLine int64    `json:"header_line"`
	// Columns are those that a file may fill.
	Columns []PreviewColumn `json:"columns"`
	Rows    []PreviewRow    `json:"rows"`
	// HeaderError is why a load would fail for its header. The rows then have no faults but of their form.
	HeaderError *HeaderError `json:"header_error,omitempty"`
}

// A PreviewColumn says which header a column takes, or which it might.
type PreviewColumn struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Required says that a row cannot be created without it.
	Required bool `json:"required"`
	// Takes is the header that fills it, or the zero Pick.
	Takes Pick `json:"takes,omitzero"`
	// Suggestions are, for a column that takes none, the free headers that it may be
	// meant for, the likeliest first. A load uses one only if [Pipeline.Mapping] picks it.
	Suggestions []Pick `json:"suggestions,omitempty"`
}

// A PreviewRow is a row as it was sent, with what validation finds in it.
// What only the table can tell, such as a key that is taken, needs a dry run.
type PreviewRow struct {
	Line     int64          `json:"line"`
	Cells    []string       `json:"cells"`
	Faults   []reject.Fault `json:"faults,omitempty"`
	Warnings []reject.Fault `json:"warnings,omitempty"`
	// Skipped says that the pipeline's Skip drops the row.
	Skipped bool `json:"skipped,omitempty"`
}

// Preview reads the header and at most so many rows, and writes nothing. The Sink may
// be nil. A header that does not fit is no error here: the preview has it, so that a mapping can mend it.
func (p Pipeline) Preview(ctx context.Context, rows int) (Preview, error) {
	p.setDefaults()
	s, err := p.describe(ctx)
	if err != nil {
		return Preview{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	reader, err := p.Source.Open(ctx)
	if err != nil {
		stop()
		return Preview{}, during(Validation, err)
	}
	defer reader.Close()
	defer stop()
	want := p.want(s)
	want.AllFields = false // which would take a pass over the whole input
	header, err := reader.Header(want)
	preview := Preview{Sheets: header.Sheets, Sheet: header.Sheet, HeaderLine: header.Line, Rows: []PreviewRow{}}
	if err != nil {
		return preview, inFile(header.File, err)
	}
	absent, _ := survey(reader)
	pl, err := p.plan(s, header, absent)
	if pl == nil || (err != nil && !errors.As(err, &preview.HeaderError)) {
		return preview, inFile(header.File, err)
	}
	preview.Headers = pl.load.Header.Names
	if err := p.previewRows(ctx, &preview, pl, reader, rows); err != nil {
		return preview, inFile(header.File, err)
	}
	unseen := make([]bool, len(preview.Headers))
	absent, _ = survey(reader)
	for field := range unseen {
		unseen[field] = pl.isAbsent(absent, field)
	}
	preview.Columns = p.previewColumns(s, pl, preview.Rows, unseen)
	preview.dropFields(unseen)
	return preview, nil
}

// dropFields takes out the headers that a [Surveyor] lists only because they were wanted.
func (p *Preview) dropFields(unseen []bool) {
	// positions has the new position of each old one. Both count from 1.
	positions := make([]int, len(unseen)+1)
	var seen []int
	for field := range unseen {
		if !unseen[field] {
			seen = append(seen, field)
			positions[field+1] = len(seen)
		}
	}
	only := func(all []string) []string {
		if len(all) != len(unseen) { // the one cell of a malformed row
			return all
		}
		kept := make([]string, len(seen))
		for i, field := range seen {
			kept[i] = all[field]
		}
		return kept
	}
	p.Headers = only(p.Headers)
	for i := range p.Rows {
		row := &p.Rows[i]
		row.Cells = only(row.Cells)
		for _, faults := range [][]reject.Fault{row.Faults, row.Warnings} {
			for j := range faults {
				faults[j].Position = positions[faults[j].Position]
			}
		}
	}
	for i := range p.Columns {
		column := &p.Columns[i]
		column.Takes.Position = positions[column.Takes.Position]
		for j := range column.Suggestions {
			column.Suggestions[j].Position = positions[column.Suggestions[j].Position]
		}
	}
}

func (p *Pipeline) previewRows(ctx context.Context, preview *Preview, pl *plan, reader Reader, rows int) error {
	const chunkSize = 16 << 10
	judge := p
	if preview.HeaderError != nil {
		judge = &Pipeline{Zone: p.Zone}
		pl = &plan{load: Load{Header: pl.load.Header}, sentWidth: pl.sentWidth, rejectFile: pl.rejectFile, operation: noColumn}
	}
	w, err := judge.newWorker(ctx, pl, nil)
	if err != nil {
		return err
	}
	f := &flow{reader: reader, plan: pl}
	for len(preview.Rows) < rows {
		b, err := f.next(nil, chunkSize)
		if err != nil {
			return unlessEnd(err)
		}
		if err := w.process(b); err != nil {
			return err
		}
		preview.Rows = append(preview.Rows, previewBatch(b)...)
		preview.Rows = preview.Rows[:min(rows, len(preview.Rows))]
	}
	return nil
}

func previewBatch(b *Batch) (rows []PreviewRow) {
	describe := rejectDescriber{plan: b.plan}
	faultsOf := func(all []fault, row int) []reject.Fault {
		own, _ := cutRow(all, row)
		if len(own) == 0 {
			return nil
		}
		return slices.Clone(describe.invalid(b, own).Faults)
	}
	for i := range b.sent.malformed {
		r := describe.malformed(&b.sent.malformed[i]).Clone()
		rows = append(rows, PreviewRow{Line: r.Line, Cells: r.Cells, Faults: r.Faults})
	}
	for row, line := range b.sent.lines {
		rows = append(rows, PreviewRow{
			Line:     line,
			Cells:    slices.Clone(b.sent.row(row)),
			Faults:   faultsOf(b.faults, row),
			Warnings: faultsOf(b.warnings, row),
			Skipped:  b.outcomes[row] == dropped,
		})
	}
	slices.SortStableFunc(rows, func(a, b PreviewRow) int { return int(a.Line - b.Line) })
	return rows
}

func (p *Pipeline) previewColumns(s *shape, pl *plan, rows []PreviewRow, unseen []bool) []PreviewColumn {
	headers := pl.load.Header.Names
	taken := slices.Clone(unseen)
	for i := range pl.columns {
		if field := pl.columns[i].field; field != noField {
			taken[field] = true
		}
	}
	restricted := p.OnlyListed || (p.Mapping != nil && len(p.Columns) > 0)
	// A table that is made from headers has gained some.
	all := slices.Clone(s.Columns)
	for _, column := range pl.load.Table.Columns {
		if s.Index(column.Name) < 0 {
			all = append(all, column)
		}
	}
	columns := []PreviewColumn{}
	for i := range all {
		column := &all[i]
		if !s.canPick(column, restricted) || column.Name == operationColumn {
			continue
		}
		shown := PreviewColumn{Name: column.Name, Type: column.Type, Required: (column.Key || column.Required) && !column.HasDefault}
		field := noField
		if planned := pl.index(column.Name); planned != noColumn {
			field = pl.sourceField(planned)
		}
		if field != noField && !unseen[field] {
			shown.Takes = Pick{headers[field], field + 1}
		} else {
			shown.Suggestions = suggest(column, headers, taken, rows)
		}
		columns = append(columns, shown)
	}
	return columns
}
