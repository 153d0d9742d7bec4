package sink

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/internal/keyset"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// removalsAtOnce is how many rows a sync gives to one call of Apply.
const removalsAtOnce = 2000

// A keyedSync finds and removes the rows of a store that a file lacks, in bounded memory.
type keyedSync struct {
	store  StoreTx
	lister Lister
	load   *etl.Load

	// present has the file's keys.
	present keyset.Set
	// gained counts the rows that the load has created, or taken the mark from.
	gained int64
	absent rowSpool
}

// add notes keys of the file. A store may spell a key in its own way, so that of each stored row is noted too.
func (s *keyedSync) add(keys []Key, stored [][]etl.Value) error {
	for i, key := range keys {
		if err := s.present.Add(string(key)); err != nil {
			return err
		}
		if stored[i] == nil {
			continue
		}
		spelled, _ := keyAt(stored[i], s.load.Key)
		if spelled == key {
			continue
		}
		if err := s.present.Add(string(spelled)); err != nil {
			return err
		}
	}
	return nil
}

func (s *keyedSync) addRejected(ctx context.Context, rejected [][]etl.Value) error {
	if len(rejected) == 0 {
		return nil
	}
	var keys []Key
	asked := make(map[Key]bool, len(rejected))
	for _, values := range rejected {
		if key := KeyOf(values...); !asked[key] {
			asked[key] = true
			keys = append(keys, key)
		}
	}
	found, err := s.store.Find(ctx, keys)
	if err != nil {
		return err
	}
	stored := make([][]etl.Value, len(keys))
	for i, key := range keys {
		row, ok := found[key]
		if !ok {
			continue
		}
		if err := checkWidth("Find", row, s.load); err != nil {
			return err
		}
		stored[i] = row
	}
	return s.add(keys, stored)
}

// count follows a step that the store has carried out.
func (s *keyedSync) count(step window.Step) {
	if step.Old == nil || !isRemovable(s.load, step.Old) {
		s.gained++
	}
}

func (s *keyedSync) findAbsent(ctx context.Context) (etl.Removal, error) {
	removal := etl.Removal{InScope: -s.gained, Apply: s.remove}
	err := s.lister.List(ctx, func(row []etl.Value) error {
		if err := checkWidth("List", row, s.load); err != nil {
			return err
		}
		if !isRemovable(s.load, row) {
			return nil
		}
		removal.InScope++
		key, _ := keyAt(row, s.load.Key)
		present, err := s.present.Has(string(key))
		if present || err != nil {
			return err
		}
		removal.Rows++
		return s.absent.add(row)
	})
	return removal, err
}

// remove offers refused rows again for as long as others go, since a parent may have come before its children.
func (s *keyedSync) remove(ctx context.Context) error {
	defer s.forgetRows()
	for s.absent.rows > 0 {
		offered := s.absent
		s.absent = rowSpool{}
		var last lastRefusal
		err := offered.read(len(s.load.Columns), removalsAtOnce, func(rows [][]etl.Value) error {
			return s.offer(ctx, rows, &last)
		})
		offered.content.Close()
		if err != nil {
			return err
		}
		if s.absent.rows == offered.rows {
			return fmt.Errorf("the store refused to remove rows that the file lacks (%s: %s): mark keeps such rows", last.code, last.detail)
		}
	}
	return nil
}

// offer has the store remove rows, and puts those that it refuses back among the absent ones.
func (s *keyedSync) offer(ctx context.Context, rows [][]etl.Value, last *lastRefusal) error {
	failure := errStoppedShort
	err := s.store.Apply(ctx, func(yield func(Change) bool) {
		for _, row := range rows {
			last.refused = false
			if !yield(s.removalOf(row, last)) {
				return
			}
			if !last.refused {
				continue
			}
			if err := s.absent.add(row); err != nil {
				failure = err
				return
			}
		}
		failure = nil
	})
	if err != nil {
		return err
	}
	return failure
}

func (s *keyedSync) removalOf(row []etl.Value, last *lastRefusal) Change {
	change := Change{Outcome: etl.Deleted, Row: row, refuser: last}
	change.Key, _ = keyAt(row, s.load.Key)
	if mark := s.load.Mark; mark != nil {
		change.Outcome = etl.Updated
		for _, write := range mark.Writes {
			row[write.Column] = write.Value
		}
	}
	return change
}

// A lastRefusal is why a store last refused to remove a row, and whether that was the last row offered.
type lastRefusal struct {
	refused bool
	code    reject.Code
	detail  string
}

func (r *lastRefusal) Reject(_ int, code reject.Code, _, detail string) {
	*r = lastRefusal{refused: true, code: code, detail: detail}
}

// forgetKeys and forgetRows may be called on nil. What they close is only scratch, so a failure to do so harms no load.

func (s *keyedSync) forgetKeys() {
	if s != nil {
		s.present.Close()
	}
}

func (s *keyedSync) forgetRows() {
	if s != nil {
		s.absent.content.Close()
	}
}

// A rowSpool holds rows in memory, or in a temporary file once they are many. Each value follows its length.
type rowSpool struct {
	content fsutil.Spool
	rows    int
	encoded []byte
}

func (s *rowSpool) add(row []etl.Value) error {
	s.encoded = s.encoded[:0]
	for _, v := range row {
		s.encoded = binary.AppendUvarint(s.encoded, uint64(len(v)))
		s.encoded = append(s.encoded, v...)
	}
	s.rows++
	_, err := s.content.Write(s.encoded)
	return err
}

// read hands the rows to take, in pages of at most a size.
func (s *rowSpool) read(width, size int, take func(rows [][]etl.Value) error) error {
	content, err := s.content.Reader()
	if err != nil {
		return err
	}
	reader := bufio.NewReader(content)
	for left := s.rows; left > 0; left -= size {
		page := make([][]etl.Value, min(left, size))
		for i := range page {
			page[i], err = readRow(reader, width)
			if err != nil {
				return fmt.Errorf("reading a temporary file: %w", err)
			}
		}
		if err := take(page); err != nil {
			return err
		}
	}
	return nil
}

func readRow(reader *bufio.Reader, width int) ([]etl.Value, error) {
	row := make([]etl.Value, width)
	for i := range row {
		length, err := binary.ReadUvarint(reader)
		if err != nil {
			return nil, err
		}
		text := make([]byte, length)
		if _, err := io.ReadFull(reader, text); err != nil {
			return nil, err
		}
		row[i] = etl.Value(text)
	}
	return row, nil
}
