package parquet

import (
	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/internal/plain"
)

// A chunk is some rows of one row group. A row's line is its position in the file.
type chunk struct {
	reader *reader
	first  int64
	rows   int
	// cursors has one for each leaf.
	cursors []cursor
}

// Split implements [etl.Chunk].
func (c *chunk) Split(rows *etl.Rows) error {
	sound, err := c.load()
	if err != nil {
		return err
	}
	f := c.reader.file
	nested := assembler{cursors: c.cursors, most: f.limits.Line}
	var total int64
	for row := range c.rows {
		line := c.first + int64(row)
		cells := rows.Add(line)
		size := 0
		for i, field := range c.reader.fields {
			if field.shape != primitive || field.repeated {
				cells[i] = nested.cell(field)
			} else {
				cells[i] = c.plainCell(rows, i, row)
			}
			size += len(cells[i])
			if size > f.limits.Line {
				return limits.Line(line, f.limits.Line)
			}
		}
		if nested.broken {
			return corrupt("the columns of row %d do not fit each other", line)
		}
		if !sound {
			faultBinary(rows, cells)
		}
		total += int64(size + len(cells))
	}
	rows.CutFrom("") // the cells have been checked
	if f.text.Add(total) > f.limits.Size {
		return limits.TooLarge(f.limits.Size)
	}
	return nil
}

// plainCell returns the cell of a field that is one column and in no list.
func (c *chunk) plainCell(rows *etl.Rows, field, row int) string {
	leaf := c.reader.fields[field]
	s := &c.cursors[leaf.firstLeaf].spans[0]
	cell := s.page.value(s.from + row)
	if leaf.kind.class == number && cell != "" && isFinite(cell) {
		rows.Number(field)
	}
	return cell
}

func faultBinary(rows *etl.Rows, cells []string) {
	for i, cell := range cells {
		if !plain.IsText(cell) {
			rows.Fault(i, "has binary data or a NUL, which is not text: have it written as hexadecimal, or leave the column out")
		}
	}
}

// load decodes the chunk's pages, and reports whether all their values are text. Workers with neighbouring
// chunks need the same pages, so each first takes those that no other has begun, and only then waits.
func (c *chunk) load() (sound bool, err error) {
	for _, cursor := range c.cursors {
		for _, s := range cursor.spans {
			if s.page.claimed.CompareAndSwap(false, true) {
				_ = s.page.load() // the error is met again below, in the columns' order
			}
		}
	}
	sound = true
	for _, cursor := range c.cursors {
		for _, s := range cursor.spans {
			if err := s.page.load(); err != nil {
				return false, err
			}
			sound = sound && s.page.values.sound
		}
	}
	return sound, nil
}
