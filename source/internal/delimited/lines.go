package delimited

import "strings"

// countBreaks counts the line ends in text: LF, CRLF and CR.
func countBreaks(text string) int {
	n := strings.Count(text, "\n")
	for {
		i := strings.IndexByte(text, '\r')
		if i < 0 {
			return n
		}
		if text = text[i+1:]; text == "" || text[0] != '\n' {
			n++
		}
	}
}

// firstLine returns the length of the first line, and where the next starts.
func firstLine(text string) (end, next int) {
	if end = strings.IndexAny(text, "\r\n"); end < 0 {
		return len(text), len(text)
	}
	if strings.HasPrefix(text[end:], "\r\n") {
		return end, end + 2
	}
	return end, end + 1
}

// lastLineStart returns the position after the last line end in text, or 0.
func lastLineStart(text string) int {
	start := lastIndexByte(text, '\n') + 1
	return start + lastIndexByte(text[start:], '\r') + 1
}

// lastIndexByte goes back in blocks, since only the forward search of package strings is vectorised.
func lastIndexByte(text string, c byte) int {
	const block = 512
	for end := len(text); end > 0; end -= block {
		if strings.IndexByte(text[max(end-block, 0):end], c) >= 0 {
			return strings.LastIndexByte(text[:end], c)
		}
	}
	return -1
}

// trimBlank drops the spaces, separators and line ends at the end of text.
func (d *dialect) trimBlank(text string) string {
	for {
		if rest, ok := strings.CutSuffix(text, d.Separator); ok {
			text = rest
		} else if text != "" && d.class[text[len(text)-1]]&blank != 0 {
			text = text[:len(text)-1]
		} else {
			return text
		}
	}
}
