package lines

import "strings"

// Count counts the line ends in text: LF, CRLF and CR.
func Count(text string) int {
	n := strings.Count(text, "\n")
	for {
		i := strings.IndexByte(text, '\r')
		if i < 0 {
			return n
		}
		text = text[i+1:]
		if text == "" || text[0] != '\n' {
			n++
		}
	}
}

// First returns the length of the first line, and where the next starts.
func First(text string) (end, next int) {
	end = strings.IndexAny(text, "\r\n")
	if end < 0 {
		return len(text), len(text)
	}
	if strings.HasPrefix(text[end:], "\r\n") {
		return end, end + 2
	}
	return end, end + 1
}

// LastStart returns the position after the last line end in text, or 0.
func LastStart(text string) int {
	start := LastIndexByte(text, '\n') + 1
	return start + LastIndexByte(text[start:], '\r') + 1
}

// LastIndexByte goes back in blocks, since only the forward search of package strings is vectorised.
func LastIndexByte(text string, c byte) int {
	const block = 512
	for end := len(text); end > 0; end -= block {
		if strings.IndexByte(text[max(end-block, 0):end], c) >= 0 {
			return strings.LastIndexByte(text[:end], c)
		}
	}
	return -1
}

// A Syntax says where the rows of a text start. Each text that it is given starts with a row.
type Syntax interface {
	// Cut returns the length of whole rows at the start of text: about size bytes, or one row if that is
	// longer. Unless the text is the last of the file, it is 0 if the first row is not all there.
	Cut(text string, size int, last bool) int
	// RowStart returns where the row starts that has the byte at a position.
	RowStart(text string, at int) int
	// TrimBlank drops the blank lines at the end of text, and what is blank of the last other line.
	TrimBlank(text string) string
}

// oneLine is the syntax of text in which each line is a row.
type oneLine struct{}

func (oneLine) Cut(text string, size int, last bool) int {
	if last && len(text) <= size {
		return len(text)
	}
	// A CR at the end may be half of a CRLF.
	if n := LastStart(strings.TrimSuffix(text[:min(size, len(text))], "\r")); n > 0 {
		return n
	}
	if end, next := First(text); last || next < len(text) || strings.HasSuffix(text[end:], "\n") {
		return next
	}
	return 0
}

func (oneLine) RowStart(text string, at int) int { return LastStart(text[:at]) }
func (oneLine) TrimBlank(text string) string     { return strings.TrimRight(text, " \t\r\n") }
