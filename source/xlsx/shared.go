package xlsx

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/readahead"
	"github.com/flatfeed/flatfeed/source/internal/scratch"
)

const (
	// inMemory is how many bytes the first strings may take, with their offsets. The rest go to disk.
	inMemory = 16 << 20
	// pageSize is about how much is read from disk at once, and cachedPages how many of those a worker keeps.
	pageSize, cachedPages = 2 << 10, 512
)

// sharedStrings are the texts that cells refer to by number, as far as they have been loaded. A copy never changes.
// They come in the order of their first use, so those that are used again and again are mostly the ones in memory.
type sharedStrings struct {
	held string
	ends []uint32 // of each string in held

	file *io.SectionReader
	// pages has the start of each page, and then the end of the last. A page is strings, each after its length.
	pages []pageStart

	count, longest int
	unsound        bool
}

type pageStart struct {
	first  int
	offset int64
}

// A sharedLoader reads the shared strings no further than they are needed, on the goroutine that cuts the sheet.
type sharedLoader struct {
	sharedStrings
	// part is nil once it has been read to its end, or has failed with err.
	part *part
	err  error
	trim bool

	// ahead inflates the part beside its parsing, once readsAhead says that all of it is wanted.
	ahead      *readahead.Reader
	readsAhead atomic.Bool

	building strings.Builder
	spilled  scratch.File
	record   []byte // the last string written
}

func (l *sharedLoader) readAhead(content io.Reader) io.Reader {
	l.ahead = readahead.New(content, &l.readsAhead)
	return l.ahead
}

func (l *sharedLoader) close() error {
	if l.ahead != nil {
		_ = l.ahead.Close() // which only waits
		l.ahead = nil
	}
	return l.spilled.Close()
}

func (l *sharedLoader) complete() bool { return l.part == nil }

func (l *sharedLoader) loadAll() error {
	if !l.complete() {
		// The strings that are left are taken to be like the first ones.
		scale := 1.1 * float64(l.part.size-l.part.taken) / float64(max(l.part.taken, 1))
		l.building.Grow(int(min(scale*float64(l.building.Len()), inMemory)))
		l.ends = slices.Grow(l.ends, int(min(scale*float64(l.count), inMemory/4)))
		l.readsAhead.Store(true)
	}
	return l.loadTo(math.MaxInt)
}

// loadTo reads on until it has the string of a number and some more. Once strings go to disk, it reads them all.
func (l *sharedLoader) loadTo(wanted int) error {
	const more = 1000
	if l.complete() {
		return l.err
	}
	checked := l.building.Len()
	var addErr error
	paused, err := l.part.visit(func(s *scanner, found token) token {
		if s.name != "si" || found == closing {
			return found
		}
		var text string
		if found == opening {
			text, found = s.richText()
			if found != closing {
				return found
			}
		}
		addErr = l.add(text)
		if addErr != nil || (l.count-more > wanted && len(l.pages) == 0) {
			return done
		}
		return empty
	})
	l.held = l.building.String()
	l.unsound = l.unsound || !plain.IsText(l.held[checked:])
	l.err = cmp.Or(err, addErr)
	if l.err != nil {
		l.part = nil
		l.count = len(l.ends)
	} else if !paused {
		l.part = nil
		l.pages = append(l.pages, pageStart{l.count, l.spilled.Size()})
		l.file, l.err = l.spilled.Reader()
	}
	return l.err
}

func (l *sharedLoader) add(text string) error {
	if l.trim {
		text = frame.Trim(text)
	}
	l.count++
	l.longest = max(l.longest, len(text))
	if len(l.pages) == 0 && l.building.Len()+len(text)+4*len(l.ends) < inMemory {
		l.building.WriteString(text)
		l.ends = append(l.ends, uint32(l.building.Len()))
		return nil
	}
	size := l.spilled.Size()
	if len(l.pages) == 0 || size-l.pages[len(l.pages)-1].offset+int64(len(text)) > pageSize {
		l.pages = append(l.pages, pageStart{l.count - 1, size})
	}
	l.unsound = l.unsound || !plain.IsText(text)
	l.record = binary.AppendUvarint(l.record[:0], uint64(len(text)))
	l.record = append(l.record, text...)
	_, err := l.spilled.Write(l.record)
	return err
}

// A pageCache is one worker's copies of the pages that it used last.
type pageCache [cachedPages]struct {
	number  int // from 1
	content []byte
}

// get returns a string that is on disk as a copy, so that it does not hold on to its page.
func (t *sharedStrings) get(i int, cache *pageCache, copies *arena.Arena) (string, error) {
	if i < len(t.ends) {
		var start uint32
		if i > 0 {
			start = t.ends[i-1]
		}
		return t.held[start:t.ends[i]], nil
	}
	next, _ := slices.BinarySearchFunc(t.pages, i+1, func(page pageStart, first int) int { return page.first - first })
	start := t.pages[next-1]
	page := &cache[next%cachedPages]
	content := page.content
	if page.number != next {
		size := int(t.pages[next].offset - start.offset)
		content = slices.Grow(content[:0], size)[:size]
		page.number = 0
		if _, err := t.file.ReadAt(content, start.offset); err != nil {
			return "", fmt.Errorf("reading a temporary file: %w", err)
		}
		if size <= 2*pageSize {
			page.number = next
			page.content = content
		}
	}
	for n := start.first; ; n++ {
		length, width := binary.Uvarint(content)
		content = content[width:]
		if n == i {
			return copies.String(content[:length]), nil
		}
		content = content[length:]
	}
}
