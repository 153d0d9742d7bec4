//go:build !linux

package source

// renameNew renames a file unless the new name is taken.
func renameNew(from, to string) error { return claimAndRename(from, to) }
