package parquet

import (
	"encoding/binary"
	"errors"
)

// unpack returns the number at a place among numbers of width bits each, which lies within packed.
func unpack(packed []byte, place, width int) uint64 {
	const window = 9 // bytes, since 64 bits may start in the middle of one
	bit := place * width
	rest := packed[bit/8:]
	if len(rest) < window {
		var padded [window]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	shift := bit % 8
	word := binary.LittleEndian.Uint64(rest)>>shift | uint64(rest[8])<<(64-shift)
	return word & (1<<width - 1)
}

// readHybrid fills numbers from runs, each of which is one number repeated or some that are packed.
func readHybrid(numbers []int32, runs []byte, width int) error {
	if width > 32 {
		return errors.New("its numbers are too wide")
	}
	for len(numbers) > 0 {
		header, n := binary.Uvarint(runs)
		if n <= 0 || header>>33 != 0 {
			return errShort
		}
		runs = runs[n:]
		isPacked := header&1 == 1
		count := int64(header >> 1)
		size := int64(width+7) / 8
		if isPacked {
			size = count * int64(width)
			count *= 8
		}
		run := numbers[:min(count, int64(len(numbers)))]
		numbers = numbers[len(run):]
		switch {
		case isPacked && len(run)*width <= len(runs)*8: // the last run may lack its padding
			for i := range run {
				run[i] = int32(unpack(runs, i, width))
			}
		case !isPacked && size <= int64(len(runs)):
			repeated := int32(unpack(runs, 0, int(size)*8))
			for i := range run {
				run[i] = repeated
			}
		default:
			return errShort
		}
		runs = runs[min(size, int64(len(runs))):]
	}
	return nil
}

// A varints reads numbers of varying length off a body. After a failure it gives zeros.
type varints struct {
	body   []byte
	failed bool
}

func (v *varints) unsigned() uint64 {
	number, n := binary.Uvarint(v.body)
	if n <= 0 {
		v.failed = true
		return 0
	}
	v.body = v.body[n:]
	return number
}

func (v *varints) signed() int64 {
	zigzag := v.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// readDeltas reads count numbers that are stored as their differences, in blocks
// of miniblocks. Where they have 32 bits, only the lower half of each counts.
func readDeltas(body []byte, count int) (numbers []int64, rest []byte, err error) {
	const largestBlock = 1 << 24
	in := varints{body: body}
	blockSize := in.unsigned()
	miniblocks := in.unsigned()
	total := in.unsigned()
	last := in.signed()
	if in.failed || total != uint64(count) || blockSize > largestBlock || miniblocks == 0 || blockSize/miniblocks == 0 {
		return nil, nil, errors.New("its differences have an impossible header")
	}
	perMiniblock := int(blockSize / miniblocks)
	numbers = append(make([]int64, 0, count), last)
	for len(numbers) < count {
		least := in.signed()
		if in.failed || uint64(len(in.body)) < miniblocks {
			return nil, nil, errShort
		}
		widths := in.body[:miniblocks]
		in.body = in.body[miniblocks:]
		for ; len(widths) > 0 && len(numbers) < count; widths = widths[1:] {
			width := int(widths[0])
			wanted := min(perMiniblock, count-len(numbers))
			if width > 64 || wanted*width > len(in.body)*8 {
				return nil, nil, errShort
			}
			for i := range wanted {
				last += least + int64(unpack(in.body, i, width))
				numbers = append(numbers, last)
			}
			in.body = in.body[min(perMiniblock*width/8, len(in.body)):]
		}
	}
	return numbers, in.body, nil
}
