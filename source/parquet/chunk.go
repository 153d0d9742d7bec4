package parquet

import (
	"runtime"
	"slices"
	"sync"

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
	width := len(c.reader.fields)
	room := cellRoom.Get().(*[]string)
	defer cellRoom.Put(room)
	*room = slices.Grow((*room)[:0], c.rows*width)[:c.rows*width]
	defer clear(*room)
	if err := c.gather(*room); err != nil {
		return err
	}

	f := c.reader.file
	var total int64
	line := c.first
	for cells := range slices.Chunk(*room, width) {
		size := 0
		for _, cell := range cells {
			size += len(cell)
		}
		if size > f.limits.Line {
			return limits.Line(line, f.limits.Line)
		}
		copy(rows.Add(line), cells)
		for _, field := range c.reader.numbers {
			if cells[field] != "" && isFinite(cells[field]) {
				rows.Number(field)
			}
		}
		for _, field := range c.reader.times {
			rows.Time(field)
		}
		if !sound {
			faultBinary(rows, cells)
		}
		total += int64(size + width)
		line++
	}
	rows.CutFrom("") // the cells have been checked
	if f.text.Add(total) > f.limits.Size {
		return limits.TooLarge(f.limits.Size)
	}
	return nil
}

// cellRoom holds the cells of a chunk between gathering them and handing them over.
var cellRoom = sync.Pool{New: func() any { return new([]string) }}

// gather fills in the cells of all rows. It goes a column at a time, since a page is seldom in the processor's cache.
func (c *chunk) gather(cells []string) error {
	width := len(c.reader.fields)
	nested := assembler{cursors: c.cursors, most: c.reader.file.limits.Line}
	for i, field := range c.reader.fields {
		if field.isFlat() {
			c.cursors[field.firstLeaf].spans[0].fill(cells[i:], width)
			continue
		}
		for row := range c.rows {
			line := c.first + int64(row)
			cell := nested.cell(field)
			if len(cell) > nested.most {
				return limits.Line(line, nested.most)
			}
			if nested.broken {
				return corrupt("the columns of row %d do not fit each other", line)
			}
			cells[row*width+i] = cell
		}
	}
	return nil
}

// fill puts the span's values in every stride'th cell.
func (s span) fill(cells []string, stride int) {
	v := s.page.values
	if s.page.places == nil {
		for i := range s.to - s.from {
			cells[i*stride] = v.at(s.from + i)
		}
		return
	}
	var firstBytes byte
	for i, place := range s.page.places[s.from:s.to] {
		if place == noValue {
			continue
		}
		cell := v.at(int(place))
		cells[i*stride] = cell
		if cell != "" {
			firstBytes |= cell[0]
		}
	}
	// A dictionary's values lie anywhere in it. Here the processor fetches many at once, where a step would wait for each.
	runtime.KeepAlive(firstBytes)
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
