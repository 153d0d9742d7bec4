package delimited

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
)

// A trailer is a file's last line, once it has been seen.
type trailer struct {
	line  int64
	count string
}

// withoutTrailer holds back the last line that is not blank, since it may be the
// trailer. At the end of the file it has to be.
func (r *Reader) withoutTrailer(text string, last bool) (string, error) {
	start := lastLineStart(r.dialect.trimBlank(text))
	rows := text[:start]
	if (!last && len(text)-start <= r.MaxLine+len("\r\n")) || r.trailer.line > 0 {
		return rows, nil
	}
	line := r.line + int64(countBreaks(rows))
	if !last {
		if start > 0 {
			return rows, nil
		}
		return "", limits.Line(line, r.MaxLine)
	}
	end, _ := firstLine(text[start:])
	found := strings.TrimSpace(text[start : start+end])
	groups := r.Trailer.FindStringSubmatch(found)
	if groups == nil {
		// A spreadsheet fills the line up with separators.
		groups = r.Trailer.FindStringSubmatch(r.dialect.trimBlank(found))
	}
	if groups == nil {
		return "", fmt.Errorf("line %d: the last line does not match trailer, so the file may have been cut short", line)
	}
	r.trailer.line = line
	if i := r.Trailer.SubexpIndex("count"); i >= 0 {
		r.trailer.count = groups[i]
	}
	return rows, nil
}

// Finish implements [etl.Finisher]: it holds the trailer's count against the rows read.
func (r *Reader) Finish(rows int64) error {
	if r.trailer.count == "" {
		return nil
	}
	count, err := strconv.ParseInt(strings.TrimSpace(r.trailer.count), 10, 64)
	if err != nil {
		return fmt.Errorf("line %d: the count in the trailer is not a whole number", r.trailer.line)
	}
	if count != rows {
		return fmt.Errorf("line %d: the trailer counts %d rows, and the file has %d", r.trailer.line, count, rows)
	}
	return nil
}
