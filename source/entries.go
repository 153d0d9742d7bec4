package source

import (
	"context"
	"errors"
	"io"
	"slices"
)

// errListed ends the unwrapping of a file of which only the entries are wanted.
var errListed = errors.New("the archive has been listed")

// Entries returns the names of the files in a zip or tar archive, which may lie inside other wrappers.
// It returns none for a file that is no such archive.
func Entries(ctx context.Context, info FileInfo, content *io.SectionReader, options ...Option) ([]string, error) {
	settings, err := settle(options)
	if err != nil {
		return nil, invalid(err)
	}
	layers := &streams{origin: newOrigin(ctx, io.NewSectionReader(content, 0, content.Size()), content.Size())}
	defer func() { _ = layers.close() }() // only temporary copies are at stake
	u := newUnwrapper(info.Name, settings, layers)
	if !slices.ContainsFunc(u.ahead.wrappers, hasEntries) {
		return nil, nil
	}
	u.listOnly = true
	_, err = u.parser(ctx)
	if errors.Is(err, errListed) {
		return u.entries, nil
	}
	return nil, inFile(info.Name, err)
}
