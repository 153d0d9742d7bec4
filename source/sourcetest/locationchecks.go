package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/source"
)

func locationChecks() []locationCheck {
	return []locationCheck{
		{"content stays exact", (*probe).exactContent},
		{"List gives one folder's files", (*probe).oneFolder},
		{"List and Stat agree", (*probe).listAndStat},
		{"List goes past 1000", (*probe).manyFiles},
		{"awkward names", (*probe).awkwardNames},
		{"what is not there", (*probe).absent},
		{"names stay inside", (*probe).namesStayInside},
		{"no half file is seen", (*probe).noHalfFile},
		{"a failed Put changes nothing", (*probe).failedPut},
		{"Rename moves", (*probe).renames},
		{"Rename never overwrites", (*probe).neverOverwrites},
		{"a reader never mixes versions", (*probe).oneVersion},
		{"a reader may be left", (*probe).leftReaders},
		{"a context ends every call", (*probe).cancelled},
	}
}

func (p *probe) exactContent() {
	for _, size := range []int{5<<20 + 3, 0, 1, 32 << 10} { // each replaces the one before
		content := noise(size)
		p.put("a.csv", content)
		p.holds("a.csv", content)
	}
	p.lists(".", "a.csv")
}

func (p *probe) oneFolder() {
	for _, name := range []string{"a.csv", "in/b.csv", "in/deep/er/c.csv", "inner/d.csv", "in.csv"} {
		p.put(name, name)
	}
	p.lists(".", "a.csv", "in.csv")
	p.lists("in", "in/b.csv")
	p.lists("in/deep")
	p.lists("in/deep/er", "in/deep/er/c.csv")
	p.listsFolders(".", "in", "inner")
	p.listsFolders("in", "in/deep")
	p.listsFolders("inner")
}

func (p *probe) listsFolders(folder string, want ...string) {
	lister, ok := p.at.(source.FolderLister)
	if !ok {
		return
	}
	got, err := lister.Folders(p.ctx, folder)
	slices.Sort(got)
	if p.gives(nil, err, "Folders of "+folder) && !slices.Equal(got, want) {
		p.failf("Folders of %s gave %q, want %q", folder, got, want)
	}
}

func (p *probe) listAndStat() {
	p.put("in/a.csv", "12345")
	for _, listed := range p.lists("in", "in/a.csv") {
		stated, err := p.at.Stat(p.ctx, listed.Name)
		p.gives(nil, err, "Stat")
		if stated.Name != listed.Name || stated.Size != 5 || listed.Size != 5 || !stated.ModTime.Equal(listed.ModTime) {
			p.failf("for a file of 5 bytes, List gave %v and Stat gave %v", listed, stated)
		}
		if time.Since(listed.ModTime).Abs() > 15*time.Minute {
			p.failf("a new file has the time %v", listed.ModTime)
		}
	}
}

func (p *probe) manyFiles() {
	names := make([]string, 1010)
	for i := range names {
		names[i] = fmt.Sprintf("many/%04d.csv", i)
	}
	failures := make([]error, 4)
	var writers sync.WaitGroup
	for w := range failures {
		writers.Go(func() {
			for i := w; i < len(names) && failures[w] == nil; i += len(failures) {
				failures[w] = p.at.Put(p.ctx, names[i], section("x"))
			}
		})
	}
	writers.Wait()
	if p.gives(nil, errors.Join(failures...), "Put from several goroutines") {
		p.lists("many", names...)
	}
}

func (p *probe) awkwardNames() {
	for _, word := range []string{"two  words", " first", "Zoë à 東京", "100%", "a%20b", "a%2Fb", "#1", "a+b", "a&b=c;d", "[x]{y}", "-la", "it's"} {
		name := word + "/" + word + ".csv"
		moved := word + "/done/" + word + ".ok"
		p.put(name, word)
		p.lists(word, name)
		p.gives(nil, p.at.Rename(p.ctx, name, moved), "Rename of "+name)
		p.holds(moved, word)
		p.lists(word)
		p.gives(nil, p.at.Remove(p.ctx, moved), "Remove of "+moved)
		p.lists(word + "/done")
	}
}

// eachCall gives a file's name to every method but Put and List.
func (p *probe) eachCall(ctx context.Context, name string, want error) {
	_, err := p.at.Stat(ctx, name)
	p.gives(want, err, "Stat of "+name)
	reader, err := p.at.Open(ctx, name)
	p.gives(want, err, "Open of "+name)
	if err == nil {
		_ = reader.Close()
	}
	p.gives(want, p.at.Rename(ctx, name, "renamed.csv"), "Rename of "+name)
	p.gives(want, p.at.Remove(ctx, name), "Remove of "+name)
}

func (p *probe) absent() {
	p.put("in/a.csv", "a")
	for _, name := range []string{"b.csv", "in/a", "nowhere/at/all.csv", "in"} {
		p.eachCall(p.ctx, name, fs.ErrNotExist)
	}
	p.lists("nowhere/at")
	p.lists("in", "in/a.csv")
}

func (p *probe) namesStayInside() {
	p.put("a.csv", "a")
	for _, name := range []string{"../a.csv", "in/../../a.csv", `..\a.csv`, "/a.csv", "in//a.csv", ""} {
		p.eachCall(p.ctx, name, fs.ErrInvalid)
		_, err := p.at.List(p.ctx, name)
		p.gives(fs.ErrInvalid, err, "List of "+name)
		p.gives(fs.ErrInvalid, p.at.Put(p.ctx, name, section("b")), "Put of "+name)
		p.gives(fs.ErrInvalid, p.at.Rename(p.ctx, "a.csv", name), "Rename to "+name)
	}
	p.holds("a.csv", "a")
}

// halfway is content that calls reached before it gives any of its second half.
type halfway struct {
	*strings.Reader
	reached func() error
}

func (h halfway) ReadAt(b []byte, offset int64) (int, error) {
	if offset+int64(len(b)) > h.Size()/2 {
		if err := h.reached(); err != nil {
			return 0, err
		}
	}
	return h.Reader.ReadAt(b, offset)
}

func (p *probe) putUntil(name, content string, reached func() error) error {
	return p.at.Put(p.ctx, name, io.NewSectionReader(halfway{strings.NewReader(content), reached}, 0, int64(len(content))))
}

func (p *probe) noHalfFile() {
	p.put("a.csv", "old")
	content := noise(1 << 20)
	look := sync.OnceValue(func() error {
		p.holds("a.csv", "old")
		return nil
	})
	p.gives(nil, p.putUntil("a.csv", content, look), "Put")
	p.holds("a.csv", content)
}

func (p *probe) failedPut() {
	p.put("a.csv", "old")
	if p.putUntil("a.csv", noise(1<<20), func() error { return errors.New("a bad disk") }) == nil {
		p.failf("Put succeeded with content that could not be read")
	}
	if p.at.Put(p.ctx, "b.csv", io.NewSectionReader(strings.NewReader("short"), 0, 100)) == nil {
		p.failf("Put succeeded with content that is shorter than its size")
	}
	p.holds("a.csv", "old")
	p.lists(".", "a.csv")
}

func (p *probe) renames() {
	p.put("a.csv", "a")
	p.gives(nil, p.at.Rename(p.ctx, "a.csv", "a.csv.ok"), "Rename")
	p.lists(".", "a.csv.ok")
	p.gives(nil, p.at.Rename(p.ctx, "a.csv.ok", "done/2022/a.csv"), "Rename into a new folder")
	p.lists(".")
	p.holds("done/2022/a.csv", "a")
}

func (p *probe) neverOverwrites() {
	p.put("a.csv", "a")
	p.put("b.csv", "b")
	p.gives(fs.ErrExist, p.at.Rename(p.ctx, "a.csv", "b.csv"), "Rename to a taken name")
	p.gives(fs.ErrExist, p.at.Rename(p.ctx, "a.csv", "a.csv"), "Rename to its own name")
	p.holds("a.csv", "a")
	p.holds("b.csv", "b")
}

// begin opens a file and reads its first byte.
func (p *probe) begin(ctx context.Context, name string) (io.ReadCloser, bool) {
	reader, err := p.at.Open(ctx, name)
	if !p.gives(nil, err, "Open") {
		return nil, false
	}
	_, err = io.ReadFull(reader, make([]byte, 1))
	p.gives(nil, err, "Read")
	return reader, true
}

func (p *probe) oneVersion() {
	old := noise(1 << 20)
	p.put("a.csv", old)
	if reader, ok := p.begin(p.ctx, "a.csv"); ok {
		defer reader.Close()
		if p.at.Put(p.ctx, "a.csv", section(noise(1<<20+1))) != nil {
			return // some systems keep an open file from being replaced
		}
		if rest, err := io.ReadAll(reader); err != nil {
			p.gives(source.ErrChanged, err, "reading a file that was replaced")
		} else if string(rest) != old[1:] {
			p.failf("a file that was replaced while it was read ended without an error, and is not the one that was opened")
		}
	}
}

func (p *probe) leftReaders() {
	content := noise(1 << 20)
	p.put("a.csv", content)
	if reader, ok := p.begin(p.ctx, "a.csv"); ok {
		p.holds("a.csv", content)
		p.gives(nil, reader.Close(), "Close before the end")
	}
	p.holds("a.csv", content)
}

func (p *probe) cancelled() {
	p.put("a.csv", noise(1<<20))
	ctx, cancel := context.WithCancel(p.ctx)
	reader, ok := p.begin(ctx, "a.csv")
	cancel()
	if ok {
		_, err := io.ReadAll(reader)
		p.gives(context.Canceled, err, "Read")
		_ = reader.Close()
	}
	p.eachCall(ctx, "a.csv", context.Canceled)
	_, err := p.at.List(ctx, ".")
	p.gives(context.Canceled, err, "List")
	p.gives(context.Canceled, p.at.Put(ctx, "b.csv", section("b")), "Put")
	p.lists(".", "a.csv")
}
