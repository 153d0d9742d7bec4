// Package borrow marks the encoders and formulas that keep no text of a row once they return.
// A load in which all of them have the mark may fill the same memory with one chunk after another.
package borrow

// Only is embedded by a type that keeps no text that it is given, nor any part of it.
type Only struct{}

func (Only) borrows() {}

// Marked reports whether a value embeds [Only].
func Marked(value any) bool {
	_, marked := value.(interface{ borrows() })
	return marked
}
