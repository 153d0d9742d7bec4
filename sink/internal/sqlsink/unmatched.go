package sqlsink

import "slices"

// suspects has a bit, by its hash, for each stored row that no row of the file was the same as.
// Some other rows share those bits. It is small enough to stay in the processor's cache, as the slots are not.
type suspects []uint64

func (s suspects) bit(rowHash uint32) (word *uint64, mask uint64) {
	return &s[uint64(rowHash)*uint64(len(s))>>32], 1 << (rowHash % 64)
}

// mayHave is true too for a row that the snapshot had no room for.
func (s suspects) mayHave(key listedKey) bool {
	word, mask := s.bit(uint32(key.rowHash))
	return *word&mask != 0 || key.rowHash == 0
}

func (s *snapshot) findSuspects() suspects {
	found := make(suspects, len(s.slots)/16+1)
	for i := range s.slots {
		if slot := &s.slots[i]; slot.tag&(used|matched) == used {
			word, mask := found.bit(slot.row[0])
			*word |= mask
		}
	}
	return found
}

// listUnmatched adds to a list the stored keys for which no row of the file was the same.
func (s *snapshot) listUnmatched(stored, unmatched *keyList) error {
	if s.slots == nil {
		return stored.each(func(key []byte) error {
			unmatched.add(key, 0)
			return nil
		})
	}
	s.store()
	suspected := s.findSuspects()
	return stored.inBlocks(func(block []listedKey) error {
		block = slices.DeleteFunc(block, func(key listedKey) bool { return !suspected.mayHave(key) })
		for keys := range slices.Chunk(block, probesAtOnce) {
			for _, key := range keys {
				s.probes = append(s.probes, s.probe(key.cells, key.rowHash))
			}
			for i, p := range s.fetch() {
				if !s.wasMatched(p) {
					unmatched.add(keys[i].cells, 0)
				}
			}
		}
		return nil
	})
}

// wasMatched reports whether a row of the file was the same as a stored row.
func (s *snapshot) wasMatched(p probe) bool {
	for ; s.slots[p.at].tag != 0; p.at = s.next(p.at) {
		if found := &s.slots[p.at]; found.row == p.want.row && found.tag&matched != 0 {
			return true
		}
	}
	return false
}
