package profile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/reject"
)

// mostRejects is how many of each sort are kept.
const mostRejects = 50

// Breaks reports whether a row was rejected under one of some rules.
func Breaks(r reject.Reject, rules ...string) bool {
	return len(r.Faults) > 0 && slices.Contains(rules, r.Faults[0].Rule)
}

// IsAside reports whether a reject is no broken row, but a total, a note, a title or the start of another table.
func IsAside(r reject.Reject) bool {
	return Breaks(r, "footer", "subtotal", "note", "title", "other_table") || IsLeading(r)
}

// IsLeading reports whether a reject is a title above the rows of a file that has no header. A malformed one may be a broken row.
func IsLeading(r reject.Reject) bool { return Breaks(r, "preamble") && r.Code == reject.NotData }

// A rejectSurvey is the output that keeps what a [Profile] says of rejects.
type rejectSurvey struct {
	// last are the last rejects, and asides the first that are no rows.
	last, asides              []reject.Reject
	shortRows, firstShortLine int64
	records                   Records
}

func (s *rejectSurvey) Begin(context.Context, reject.Feed) (reject.Writer, error) { return s, nil }
func (s *rejectSurvey) Commit(context.Context) ([]string, error)                  { return nil, nil }
func (s *rejectSurvey) Abort()                                                    {}

func (s *rejectSurvey) Write(r *reject.Reject) error {
	kept := r.Clone()
	s.last = append(s.last[max(len(s.last)+1-mostRejects, 0):], kept)
	if IsAside(kept) && len(s.asides) < mostRejects {
		s.asides = append(s.asides, kept)
	}
	if Breaks(kept, "short_row") {
		s.shortRows++
		s.firstShortLine = cmp.Or(s.firstShortLine, kept.Line)
	}
	// A malformed row is all in its first cell.
	code := strings.TrimPrefix(kept.Cells[0], `"`)
	if end := strings.IndexAny(code, "\",;|\t~^"); end >= 0 {
		code = code[:end]
	}
	s.records.see(code, kept.Line, true)
	return nil
}

// report adds the rejects to a profile that has the rows.
func (s *rejectSurvey) report(p *Profile) {
	for _, r := range s.asides {
		if r.Line < p.LastLine {
			p.Asides = append(p.Asides, r)
		} else if r.Line < s.last[0].Line {
			p.Tail = append(p.Tail, r)
		}
	}
	p.Tail = append(p.Tail, slices.DeleteFunc(s.last, func(r reject.Reject) bool { return r.Line < p.LastLine })...)
	p.ShortRows = s.shortRows
	p.FirstShortLine = s.firstShortLine
	p.Records.merge(&s.records)
}
