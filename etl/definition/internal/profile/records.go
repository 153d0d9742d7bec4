package profile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Records are the codes that start the lines of a file, where they may say what kind of record each line is.
type Records struct {
	kinds map[string]*recordKind
	// mixed says that some line starts with no code, or that there are too many.
	mixed bool
}

type recordKind struct {
	// rows counts those of its lines that are sound rows.
	lines, rows         int64
	firstLine, lastLine int64
}

func newRecords() Records { return Records{kinds: make(map[string]*recordKind)} }

func (r *Records) see(code string, line int64, rejected bool) {
	const mostKinds, longestCode = 12, 7
	if r.mixed {
		return
	}
	kind := r.kinds[code]
	if kind == nil {
		r.mixed = len(r.kinds) == mostKinds || code == "" || len(code) > longestCode || strings.Trim(code, digits+"ABCDEFGHIJKLMNOPQRSTUVWXYZ") != ""
		kind = &recordKind{firstLine: line}
		r.kinds[strings.Clone(code)] = kind
	}
	kind.lastLine = line
	kind.lines++
	if !rejected {
		kind.rows++
	}
}

// merge adds the records of other lines of the same file.
func (r *Records) merge(other *Records) {
	r.mixed = r.mixed || other.mixed
	for code, more := range other.kinds {
		if kind := r.kinds[code]; kind != nil {
			more.lines += kind.lines
			more.rows += kind.rows
			more.firstLine = min(more.firstLine, kind.firstLine)
			more.lastLine = max(more.lastLine, kind.lastLine)
		}
		r.kinds[code] = more
	}
}

// Coded reports whether every line starts with one of a few codes.
func (r *Records) Coded() bool { return !r.mixed && len(r.kinds) > 0 }

// Main returns the code that most lines have, and those of the other lines. It finds none unless the file opens
// with a header record, and that or a trailer record shows the codes to be more than the values of a column.
func (r *Records) Main() (main string, others []string) {
	if !r.Coded() {
		return "", nil
	}
	codes := slices.SortedFunc(maps.Keys(r.kinds), func(a, b string) int { return cmp.Compare(r.kinds[a].firstLine, r.kinds[b].firstLine) })
	first := codes[0]
	last := slices.MaxFunc(codes, func(a, b string) int { return cmp.Compare(r.kinds[a].lastLine, r.kinds[b].lastLine) })
	isOnce := func(code, pattern string) bool {
		return r.kinds[code].lines == 1 && regexp.MustCompile(pattern).MatchString(code)
	}
	closes := isOnce(last, `^(T|TR|TRL|TLR|TRAILER|F|FTR|FOOTER|Z|EOF|END|9+|90+)$`)
	if !isOnce(first, `^(H|HD|HDR|HEAD|HEADER|0+|0*1)$`) || (!closes && (r.kinds[first].rows > 0 || isDigits(first))) {
		return "", nil
	}
	inner := slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return code == first || (closes && code == last) })
	loaded := slices.DeleteFunc(slices.Clone(inner), func(code string) bool { return r.kinds[code].rows == 0 })
	if len(inner) == 0 || len(loaded) > 1 { // several kinds with the same fields are one table
		return "", nil
	}
	main = slices.MaxFunc(inner, func(a, b string) int { return cmp.Compare(r.kinds[a].lines, r.kinds[b].lines) })
	return main, slices.DeleteFunc(codes, func(code string) bool { return code == main })
}
