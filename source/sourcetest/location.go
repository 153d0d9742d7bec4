package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flatfeed/flatfeed/source"
)

// RunLocation tests a kind of [source.Location]. It calls newLocation once for each
// check, for a location that has no files; its own folder need not be there yet.
func RunLocation(t *testing.T, newLocation func(t *testing.T) source.Location) {
	for _, c := range locationChecks() {
		t.Run(c.name, func(t *testing.T) {
			if err := c.run(t.Context(), newLocation(t)); err != nil {
				t.Error(err)
			}
		})
	}
}

type locationCheck struct {
	name  string
	check func(*probe)
}

func (c locationCheck) run(ctx context.Context, location source.Location) error {
	p := &probe{ctx: ctx, at: location}
	c.check(p)
	return errors.Join(p.faults[:min(len(p.faults), 10)]...)
}

// A probe uses a location, and notes each answer that breaks the contract.
type probe struct {
	ctx    context.Context
	at     source.Location
	faults []error
}

func (p *probe) failf(format string, args ...any) {
	p.faults = append(p.faults, fmt.Errorf(format, args...))
}

// gives reports whether err is want, which may be nil.
func (p *probe) gives(want, err error, call string) bool {
	if !errors.Is(err, want) {
		p.failf("%s gave the error %v, want %v", call, err, want)
	}
	return errors.Is(err, want)
}

func section(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

// noise is content in which a misplaced block shows, and so does a changed line end.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return string(content)
}

func (p *probe) put(name, content string) {
	p.gives(nil, p.at.Put(p.ctx, name, section(content)), "Put of "+name)
}

func (p *probe) read(name string) (string, error) {
	reader, err := p.at.Open(p.ctx, name)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(reader)
	return string(content), errors.Join(err, reader.Close())
}

func (p *probe) holds(name, want string) {
	if got, err := p.read(name); p.gives(nil, err, "reading "+name) && got != want {
		p.failf("%s has %d bytes that are not the %d that were put", name, len(got), len(want))
	}
}

// lists checks a folder's files, and returns them in name order.
func (p *probe) lists(folder string, want ...string) []source.FileInfo {
	files, err := p.at.List(p.ctx, folder)
	if len(want) > 0 || !errors.Is(err, fs.ErrNotExist) {
		p.gives(nil, err, "List of "+folder)
	}
	slices.SortFunc(files, func(a, b source.FileInfo) int { return strings.Compare(a.Name, b.Name) })
	var got []string
	for _, file := range files {
		got = append(got, file.Name)
	}
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		p.failf("List of %s gave %d files (%.300s), want %d (%.300s)", folder, len(got), strings.Join(got, ", "), len(want), strings.Join(want, ", "))
	}
	return files
}
