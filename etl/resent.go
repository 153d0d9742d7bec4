package etl

import (
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/reject"
)

// resent turns the rows of a reject file back into rows as they were first sent.
type resent struct {
	own []int // the fields that are the rows' own
	// place has, by field, its position in own, or noField.
	place               []int
	reason, table       int
	thisTable           string
	otherTables         []string
	guarded             bool
	separatorsAndQuotes string
	stillDetail         string
	// misfit, if set, is why the header does not fit this table. The first row for it fails the load so.
	misfit error
}

func (p *Pipeline) newResent(header Header) (r *resent, ownNames []string) {
	r = &resent{
		reason: rejectfile.Index(header.Names, rejectfile.Reason), table: rejectfile.Index(header.Names, rejectfile.Table),
		thisTable: p.Table, otherTables: p.OtherTables, guarded: !header.JSON, separatorsAndQuotes: header.Separator + `"`,
	}
	r.stillDetail = "the row's whole text is still in its first cell: spread it over the columns"
	if header.JSON {
		r.stillDetail = "the line's whole text is still under its first key: put the corrected object in place of the line"
	}
	var added []int
	for _, column := range rejectfile.Columns(true) {
		added = append(added, rejectfile.Index(header.Names, column))
	}
	for field, name := range header.Names {
		if slices.Contains(added, field) {
			r.place = append(r.place, noField)
			continue
		}
		r.place, r.own, ownNames = append(r.place, len(r.own)), append(r.own, field), append(ownNames, r.unguard(name))
	}
	return r, ownNames
}

func (r *resent) unguard(cell string) string {
	if r.guarded {
		return rejectfile.Unguard(cell)
	}
	return cell
}

// restore copies the rows that are for this table, and returns how many were for another.
func (r *resent) restore(to, from *Rows) (passed int64) {
	to.reset(len(r.own))
	to.sound = from.sound
	notes := from.notes
	malformed := from.malformed
	for row := 0; ; row++ {
		for ; len(malformed) > 0 && malformed[0].before == row; malformed = malformed[1:] {
			to.Malformed(malformed[0].line, malformed[0].text, malformed[0].detail)
		}
		if row == len(from.lines) {
			return passed
		}
		n := 0
		for n < len(notes) && notes[n].row == row {
			n++
		}
		if table := r.tableOf(from.row(row)); table != r.thisTable && slices.Contains(r.otherTables, table) {
			passed++
		} else {
			r.restoreRow(to, from, row, notes[:n])
		}
		notes = notes[n:]
	}
}

// tableOf returns the table that a row is for. A row that names none is for all.
func (r *resent) tableOf(sent []string) string {
	if r.table < 0 || r.thisTable == "" || sent[r.table] == "" {
		return r.thisTable
	}
	return r.unguard(sent[r.table])
}

func (r *resent) restoreRow(to, from *Rows, row int, notes []note) {
	sent := from.row(row)
	line := from.lines[row]
	cells := to.Add(line)
	for i, field := range r.own {
		cells[i] = r.unguard(sent[field])
	}
	if sent[r.reason] == string(reject.MalformedRow) && from.object(row) == "" {
		if text, still := r.stillMalformed(cells); still {
			to.Undo()
			to.Malformed(line, text, r.stillDetail)
			return
		}
	}
	if r.guarded && !slices.ContainsFunc(cells, isFilled) {
		to.Undo() // its cells were wiped in a spreadsheet, to drop the row
		return
	}
	if object := from.object(row); object != "" {
		to.SetObject(object)
	}
	for _, n := range notes {
		if field := r.place[n.field]; field != noField {
			to.Fault(field, n.fault)
		}
	}
	if r.tableOf(sent) != r.thisTable {
		to.Fault(wholeRow, rejectfile.Table+" names no table that this file feeds")
	}
}

// stillMalformed reports whether only the first cell is filled. Where there is no
// other, that cell has been corrected once it has no separator or quote in it.
func (r *resent) stillMalformed(cells []string) (text string, still bool) {
	if len(cells) == 1 && r.guarded {
		return cells[0], strings.ContainsAny(cells[0], r.separatorsAndQuotes)
	}
	return cells[0], cells[0] != "" && !slices.ContainsFunc(cells[1:], isFilled)
}

func isFilled(cell string) bool { return cell != "" }
