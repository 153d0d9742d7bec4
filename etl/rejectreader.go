package etl

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/reject"
)

// A rejectReader turns the rows of a reject file back into rows as they were first sent.
type rejectReader struct {
	// own lists the fields that are the rows' own, and names has their headers.
	own   []int
	names []string
	// place has, by field, its position in own, or noField.
	place []int
	// These are the fields of the added columns. That of the table may be noField.
	reason, line, detail, table int

	thisTable   string
	otherTables []string
	json        bool
	// guarded says that cells which a spreadsheet would run have a ' before them.
	guarded             bool
	separatorsAndQuotes string
	// misfit, if set, is why the header does not fit this table. The first row for it fails the load so.
	misfit error
}

// A rowOrigin is the load that first refused a row, if that is known, and the row's line in that load's file.
type rowOrigin struct {
	load string
	line int64
}

func (p *Pipeline) newRejectReader(header Header) *rejectReader {
	r := &rejectReader{
		reason:              rejectfile.Index(header.Names, rejectfile.Reason),
		line:                rejectfile.Index(header.Names, rejectfile.Line),
		detail:              rejectfile.Index(header.Names, rejectfile.Detail),
		table:               rejectfile.Index(header.Names, rejectfile.Table),
		thisTable:           p.Table,
		otherTables:         p.OtherTables,
		json:                header.JSON,
		guarded:             !header.JSON && header.Sheet != rejectfile.Sheet,
		separatorsAndQuotes: cmp.Or(header.Separator, ",") + `"`,
	}
	added := []int{rejectfile.Index(header.Names, rejectfile.Column), r.reason, r.line, r.detail, r.table}
	for field, name := range header.Names {
		if slices.Contains(added, field) {
			r.place = append(r.place, noField)
			continue
		}
		if r.json {
			name = rejectfile.UnescapeKey(name)
		}
		r.place = append(r.place, len(r.own))
		r.own = append(r.own, field)
		r.names = append(r.names, r.unguard(name))
	}
	return r
}

// mayBeForOthers reports whether the input is a reject file whose rows may all be for other tables.
func (r *rejectReader) mayBeForOthers() bool {
	return r != nil && r.table != noField && len(r.otherTables) > 0
}

func (r *rejectReader) unguard(cell string) string {
	if r.guarded {
		return rejectfile.Unguard(cell)
	}
	return cell
}

// restore leaves a batch with the rows that are for this table, as they were first sent.
func (r *rejectReader) restore(b *Batch, spare *Rows) {
	split := b.sent
	b.sent = *spare
	*spare = split
	from := spare
	to := &b.sent
	to.reset(len(r.own))
	to.sound = from.sound
	to.skippedLines = from.skippedLines
	malformed := from.malformed
	for row := 0; ; row++ {
		for ; len(malformed) > 0 && malformed[0].before == row; malformed = malformed[1:] {
			to.Malformed(malformed[0].line, malformed[0].text, malformed[0].detail)
		}
		if row == len(from.lines) {
			return
		}
		if table := r.tableOf(from.row(row)); table != r.thisTable && slices.Contains(r.otherTables, table) {
			b.passed++
		} else {
			r.restoreRow(b, from, row)
		}
	}
}

// tableOf returns the table that a row is for. A row that names none is for all.
func (r *rejectReader) tableOf(sent []string) string {
	if r.table == noField || r.thisTable == "" || sent[r.table] == "" {
		return r.thisTable
	}
	return r.unguard(sent[r.table])
}

func (r *rejectReader) restoreRow(b *Batch, from *Rows, row int) {
	to := &b.sent
	sent := from.row(row)
	note := rejectfile.ParseNote(sent[r.detail])
	origin := rowOrigin{note.Origin, note.Line}
	if origin.line == 0 {
		origin.line, _ = strconv.ParseInt(sent[r.line], 10, 64) // a line that cannot be read is none
	}

	cells := to.Add(from.lines[row])
	for i, field := range r.own {
		cells[i] = r.unguard(sent[field])
	}
	if sent[r.reason] == string(reject.MalformedRow) && from.object(row) == "" && r.isStillMalformed(cells) {
		text := cells[0]
		to.Undo()
		to.Malformed(from.lines[row], text, r.stillMalformedDetail())
		to.malformed[len(to.malformed)-1].origin = origin
		return
	}
	if !r.json && !slices.ContainsFunc(cells, isFilled) {
		to.Undo() // its cells were wiped in a spreadsheet, to drop the row
		return
	}
	b.origins = append(b.origins, origin)
	r.copyNotes(to, from, row)
	r.applyNote(to, cells, note)
	if r.tableOf(sent) != r.thisTable {
		to.Fault(wholeRow, rejectfile.Table+" names no table that this file feeds")
	}
}

// copyNotes passes on what the reject file's own format says of a row's cells.
func (r *rejectReader) copyNotes(to, from *Rows, row int) {
	if object := from.object(row); object != "" {
		to.SetObject(object)
	}
	for field, place := range r.place {
		if place != noField && from.isNumber(row, field) {
			to.Number(place)
		}
		if place != noField && from.isTime(row, field) {
			to.Time(place)
		}
	}
	for _, n := range from.notesOf(row, row+1) {
		if n.field >= 0 && r.place[n.field] != noField {
			to.Fault(r.place[n.field], n.fault)
		}
	}
}

// applyNote says again what the first file's format said of the cells that have not been corrected.
func (r *rejectReader) applyNote(to *Rows, cells []string, note rejectfile.Note) {
	if !note.HasCells() {
		return
	}
	for field, cell := range cells {
		id := rejectfile.CellID(r.names[field], cell)
		if slices.Contains(note.Numbers, id) {
			to.Number(field)
		}
		if slices.Contains(note.Times, id) {
			to.Time(field)
		}
		if slices.Contains(note.Unreadable, id) {
			to.Fault(field, "had no value in the workbook, and has not been corrected; to load it as it is, empty "+rejectfile.Detail)
		}
	}
}

// isStillMalformed reports whether only the first cell is filled. Where there is no
// other, that cell has been corrected once it has no separator or quote in it.
func (r *rejectReader) isStillMalformed(cells []string) bool {
	if len(cells) == 1 && !r.json {
		return strings.ContainsAny(cells[0], r.separatorsAndQuotes)
	}
	return len(cells) > 0 && cells[0] != "" && !slices.ContainsFunc(cells[1:], isFilled)
}

func (r *rejectReader) stillMalformedDetail() string {
	if r.json {
		return "the line's whole text is still under its first key: put the corrected object in place of the line"
	}
	return "the row's whole text is still in its first cell: spread it over the columns"
}

func isFilled(cell string) bool { return cell != "" }

// RejectOrigin returns the [Pipeline.Origin] of the load that first refused the rows of a reject file. It is
// empty for any other input, of which it reads only the header. Rows from several origins are an error.
func RejectOrigin(ctx context.Context, source Source) (string, error) {
	reader, err := source.Open(ctx)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	header, err := reader.Header(Want{})
	if err != nil || !rejectfile.IsHeader(header.Names) {
		return "", err
	}
	detail := rejectfile.Index(header.Names, rejectfile.Detail)
	var origin string
	var rows Rows
	for {
		chunk, err := reader.Next(defaultChunkSize)
		if err != nil {
			return origin, unlessEnd(err)
		}
		rows.reset(len(header.Names))
		if err := chunk.Split(&rows); err != nil {
			return "", err
		}
		for row := range rows.lines {
			own := rejectfile.ParseNote(rows.row(row)[detail]).Origin
			if origin == "" {
				origin = strings.Clone(own)
			}
			if own != "" && own != origin {
				return "", errors.New("the reject file has rows of several runs, whose dates or variables may differ: load the rows of each run by themselves")
			}
		}
	}
}
