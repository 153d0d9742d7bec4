package rejectfile

import (
	"hash/crc32"
	"strconv"
	"strings"
)

const (
	noteStart = " [ref"
	noteEnd   = "]"
)

// A Note is what a reject file must remember of a row, and its cells cannot hold.
// It ends the row's reject_detail, as in "[ref o:kfpa l:7 n:bdjgmcea]".
type Note struct {
	// Origin stands for the load that first refused the row.
	Origin string
	// Line is the row's line in that load's file. It is 0 where reject_line has it.
	Line int64
	// Numbers has the [CellID] of each cell that a workbook stored as a number.
	Numbers []string
	// Times has the same for dates and times.
	Times []string
	// Unreadable has the [CellID] of each cell that had no value to load, such as #N/A.
	Unreadable []string
}

// HasCells reports whether the note says anything of a cell.
func (n Note) HasCells() bool { return len(n.Numbers)+len(n.Times)+len(n.Unreadable) > 0 }

// CellID tells a cell from others of its row, and from what it becomes once it is corrected.
func CellID(header, cell string) string {
	sum := crc32.ChecksumIEEE([]byte(header + "\x00" + cell))
	var letters [8]byte
	for i := range letters {
		letters[i] = 'a' + byte(sum>>(4*i)&15)
	}
	return string(letters[:])
}

// String returns the text to append to a detail, which is empty if there is nothing to remember.
func (n Note) String() string {
	var parts string
	if n.Origin != "" {
		parts += " o:" + n.Origin
	}
	if n.Line != 0 {
		parts += " l:" + strconv.FormatInt(n.Line, 10)
	}
	for _, id := range n.Numbers {
		parts += " n:" + id
	}
	for _, id := range n.Times {
		parts += " t:" + id
	}
	for _, id := range n.Unreadable {
		parts += " u:" + id
	}
	if parts == "" {
		return ""
	}
	return noteStart + parts + noteEnd
}

// ParseNote reads the note that ends a detail. It returns the zero Note if there is none.
func ParseNote(detail string) Note {
	var n Note
	detail, closed := strings.CutSuffix(strings.TrimSpace(detail), noteEnd)
	start := strings.LastIndex(detail, noteStart)
	if !closed || start < 0 {
		return n
	}
	for part := range strings.FieldsSeq(detail[start+len(noteStart):]) {
		switch kind, value, _ := strings.Cut(part, ":"); kind {
		case "o":
			n.Origin = value
		case "l":
			n.Line, _ = strconv.ParseInt(value, 10, 64) // a line that cannot be read is none
		case "n":
			n.Numbers = append(n.Numbers, value)
		case "t":
			n.Times = append(n.Times, value)
		case "u":
			n.Unreadable = append(n.Unreadable, value)
		}
	}
	return n
}
