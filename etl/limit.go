package etl

import "strconv"

// A Limit is a number of rows, or a share of them. The zero value is no limit.
type Limit struct {
	amount     float64
	set, share bool
}

// AtMost is a limit of so many rows.
func AtMost(rows int64) Limit { return Limit{amount: float64(rows), set: true} }

// Percent is a limit of so many in a hundred rows.
func Percent(percent float64) Limit { return Limit{amount: percent, set: true, share: true} }

// String returns the limit as a definition spells it: 10, 5%, or nothing.
func (l Limit) String() string {
	if !l.set {
		return ""
	}
	s := strconv.FormatFloat(l.amount, 'f', -1, 64)
	if l.share {
		s += "%"
	}
	return s
}

func (l Limit) isValid() bool { return l.amount >= 0 && (!l.share || l.amount <= 100) }

func (l Limit) passedBy(rows, all int64) bool {
	if l.share {
		// Dividing rounds as the percentage did, so that exactly 0.7% is not past 0.7%.
		return rows > 0 && float64(rows*100)/float64(all) > l.amount
	}
	return l.set && float64(rows) > l.amount
}
