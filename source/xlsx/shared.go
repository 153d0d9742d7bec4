package xlsx

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/text/arena"
)

const (
	// inMemory is how many bytes the first strings may take, with their offsets. The rest go to disk.
	inMemory = 16 << 20
	// pageSize is about how much is read from disk at once, and cachedPages how many of those a worker keeps.
	pageSize, cachedPages = 2 << 10, 512
)

// sharedStrings are the texts that cells refer to by number. They come in the order
// of their first use, so those that are used again and again are mostly the ones in memory.
type sharedStrings struct {
	held strings.Builder
	ends []uint32 // of each string in held

	spilled fsutil.Spool
	file    *io.SectionReader
	// pages has the start of each page, and then the end of the last. A page is strings, each after its length.
	pages  []pageStart
	record []byte // the last string written

	count, longest int
	unsound        bool
}

type pageStart struct {
	first  int
	offset int64
}

func (b *book) loadShared(name string) error {
	p, err := b.openPart(name)
	if err != nil {
		return err
	}
	t := &b.shared
	t.held.Grow(int(min(p.size, inMemory)))
	var addErr error
	_, err = p.visit(func(s *scanner, found token) token {
		if s.name != "si" || found == closing {
			return found
		}
		var text string
		if found == opening {
			if text, found = s.richText(); found != closing {
				return found
			}
		}
		if addErr = t.add(text); addErr != nil {
			return done
		}
		return empty
	})
	switch {
	case err != nil:
		return err
	case addErr != nil:
		return addErr
	}
	t.unsound = t.unsound || !plain.IsText(t.held.String())
	t.pages = append(t.pages, pageStart{t.count, t.spilled.Size()})
	t.file, err = t.spilled.Reader()
	return err
}

func (t *sharedStrings) add(text string) error {
	t.count = t.count + 1
	t.longest = max(t.longest, len(text))
	if len(t.pages) == 0 && t.held.Len()+len(text)+4*len(t.ends) < inMemory {
		t.held.WriteString(text)
		t.ends = append(t.ends, uint32(t.held.Len()))
		return nil
	}
	if size := t.spilled.Size(); len(t.pages) == 0 || size-t.pages[len(t.pages)-1].offset+int64(len(text)) > pageSize {
		t.pages = append(t.pages, pageStart{t.count - 1, size})
	}
	t.unsound = t.unsound || !plain.IsText(text)
	t.record = append(binary.AppendUvarint(t.record[:0], uint64(len(text))), text...)
	_, err := t.spilled.Write(t.record)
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
		return t.held.String()[start:t.ends[i]], nil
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
