package profile

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// A rank is how surely a column is meant to be the key, the surest first.
type rank int

const (
	namedKey   rank = iota // it is called id
	firstNamed             // it comes first, and is called something like order_id
	first                  // it comes first
	named                  // it is called something like order_id
	other
)

// counterWords name a column that numbers the rows of its file, and starts again in the next.
const counterWords = "row rownum rowid line index idx seq sequence pos position rank lfd"

// A candidate is a column in which no value has yet been seen to repeat.
type candidate struct {
	column int
	rank   rank
	values *distinct
	// Codes have a digit or no small letter, and no space or mark of a time or a fraction. width is that of all values, or -1.
	codes bool
	width int
}

func candidates(columns []Column) []*candidate {
	const most = 16
	var all []*candidate
	for i, column := range columns {
		c := &candidate{column: i, rank: other, codes: true}
		words := words(column.Header)
		isNamed := hasAny(words[len(words)-1:], "id key uuid guid code number nr no num ref reference sku isbn ean") || words[0] == "id"
		switch {
		case column.Header == "", hasAny(words, counterWords): // a row number that the exporting program added
			continue
		case len(words) == 1 && hasAny(words, "id key uuid guid"):
			c.rank = namedKey
		case i == 0 && isNamed:
			c.rank = firstNamed
		case i == 0:
			c.rank = first
		case isNamed && !hasAny(words, addressWords):
			c.rank = named
		}
		all = append(all, c)
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(a.rank, b.rank) })
	all = all[:min(len(all), most)]
	for _, c := range all {
		c.values = &distinct{seed: maphash.MakeSeed(), runLength: 1 << 15}
	}
	return all
}

func (c *candidate) see(v etl.Value) error {
	if c.values == nil {
		return nil
	}
	text := string(v)
	if c.rank == first || c.rank == other {
		c.codes = c.codes && len(text) <= 40 && !strings.ContainsAny(text, " :,.") && (strings.ContainsAny(text, digits) || strings.ToUpper(text) == text)
	}
	c.width = cmp.Or(c.width, len(text))
	if c.width != len(text) {
		c.width = -1
	}
	// A key is an index entry, which PostgreSQL limits to a third of a page.
	if !v.IsSet() || !c.codes || c.values.repeated || len(text) > 255 || (c.rank == other && c.width < 0) {
		c.drop()
		return nil
	}
	return c.values.add(text)
}

func (c *candidate) drop() {
	if c.values != nil {
		_ = c.values.runs.Close() // only a temporary file is at stake
		c.values = nil
	}
}

// key takes no column whose values may differ only by chance: under a wrong key, rows overwrite each other.
func (s *survey) key() (string, error) {
	const enough = 100
	rows := s.Result.Created
	for _, c := range s.candidates {
		column := s.Columns[c.column]
		isText := column.Type == ""
		isWhole := column.Type == etl.Integer && len(column.Steps) == 0
		isCounter := s.guesses[c.column].countsRows() && !hasAny(words(column.Header), "id key")
		switch {
		case c.values == nil && c.rank <= firstNamed && rows < enough:
			return "", nil // the rows are parts of something else, and too few to tell what else is unique
		case c.values == nil, rows == 0, !isText && !isWhole, isCounter:
		case c.rank == first && (rows < 2 || column.Note != "" || (isWhole && !s.guesses[c.column].rising)):
		case c.rank == other && (rows < enough || !isText || column.Note != ""):
		default:
			if differ, err := c.values.differ(); differ || err != nil {
				return column.Name, err
			}
			if c.rank <= firstNamed && rows < enough {
				return "", nil
			}
		}
	}
	return "", nil
}

// distinct finds out whether texts all differ, from sorted runs of their hashes in a
// temporary file. Two texts of one hash count as a repeat, which only costs a proposal.
type distinct struct {
	seed      maphash.Seed
	runLength int
	run       []uint64
	runs      fsutil.Spool
	repeated  bool
}

const hashSize = 8

func (d *distinct) add(text string) error {
	d.run = append(d.run, maphash.String(d.seed, text))
	if len(d.run) < d.runLength {
		return nil
	}
	return d.flush()
}

func repeats(hashes []uint64) bool {
	slices.Sort(hashes)
	return len(slices.Compact(hashes)) < len(hashes)
}

func (d *distinct) flush() error {
	d.repeated = d.repeated || repeats(d.run)
	if d.repeated {
		return nil
	}
	err := binary.Write(&d.runs, binary.NativeEndian, d.run)
	d.run = d.run[:0]
	return err
}

// differ merges the runs a slice of the hashes' range at a time. Hashes are
// spread evenly, so each slice has about the same number, whatever the texts.
func (d *distinct) differ() (bool, error) {
	if err := d.flush(); err != nil || d.repeated {
		return false, err
	}
	file, err := d.runs.Reader()
	if err != nil {
		return false, err
	}
	runSize := int64(d.runLength) * hashSize
	var next []int64 // where each run's unread hashes start
	for start := int64(0); start < file.Size(); start += runSize {
		next = append(next, start)
	}
	const runsPerSlice = 16
	count := uint64(len(next)/runsPerSlice + 1)
	buffer := make([]byte, (uint64(d.runLength)/count+1)*hashSize)
	for slice := range count {
		d.run = d.run[:0]
		for run := range next {
			end := min(int64(run+1)*runSize, file.Size())
			unread := io.NewSectionReader(file, next[run], end-next[run])
			inSlice := func(hash uint64) bool { return hash>>32*count>>32 == slice }
			if err := d.take(unread, buffer, &next[run], inSlice); err != nil {
				return false, err
			}
		}
		if repeats(d.run) {
			return false, nil
		}
	}
	return true, nil
}

// take reads hashes for as long as they are wanted, and moves next past them.
func (d *distinct) take(run *io.SectionReader, buffer []byte, next *int64, wanted func(uint64) bool) error {
	for left := run.Size(); left > 0; left -= int64(len(buffer)) {
		buffer = buffer[:min(left, int64(len(buffer)))]
		if _, err := io.ReadFull(run, buffer); err != nil {
			return err
		}
		for b := range slices.Chunk(buffer, hashSize) {
			hash := binary.NativeEndian.Uint64(b)
			if !wanted(hash) {
				return nil
			}
			d.run = append(d.run, hash)
			*next += hashSize
		}
	}
	return nil
}
