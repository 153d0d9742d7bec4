package plain

import "time"

// zoneOffsets finds the offset of a wall-clock time. time.Date cannot be used:
// it does not say which of a repeated hour it picks, or that an hour was skipped.
type zoneOffsets struct {
	zone *time.Location
	// quiet remembers the offsets of days with no change of clocks nearby.
	quiet *[1024]quietDay
}

type quietDay struct {
	number, offset int32 // number is never 0 for a real day
}

// at takes a wall-clock time as seconds since 1970. Of two instants, it gives the earlier one's offset.
func (z *zoneOffsets) at(wall int64) (offset int, exists bool) {
	const beforeYearOne = 720_000 * day
	number := (wall + beforeYearOne) / day
	if z.quiet == nil {
		z.quiet = new([1024]quietDay)
	}
	slot := &z.quiet[number%int64(len(z.quiet))]
	if int64(slot.number) == number {
		return int(slot.offset), true
	}
	midnight := number*day - beforeYearOne
	before := z.offset(midnight - day)
	after := z.offset(midnight + 2*day)
	if before == after {
		*slot = quietDay{int32(number), int32(before)}
		return before, true
	}
	for _, offset := range [...]int{max(before, after), min(before, after)} {
		if z.offset(wall-int64(offset)) == offset {
			return offset, true
		}
	}
	return 0, false
}

func (z *zoneOffsets) offset(instant int64) int {
	_, offset := time.Unix(instant, 0).In(z.zone).Zone()
	return offset
}
