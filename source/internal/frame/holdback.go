package frame

import (
	"iter"
	"slices"
)

// A Holdback is a queue of the pieces of a file, which keeps the last of them until
// it is known whether the file ends there. Sizes are in any one unit, such as bytes or lines.
type Holdback[T any] struct {
	// Keep is how much it keeps, back from the last that is not blank.
	Keep int

	held []piece[T]
	// blank pieces have no rows, so they need not wait for their turn.
	blank         []T
	end, filledTo int64
}

type piece[T any] struct {
	value      T
	start, end int64
}

// Push adds a piece of a size, of which all past filled is blank.
func (h *Holdback[T]) Push(value T, size, filled int) {
	start := h.end
	h.end += int64(size)
	if filled == 0 {
		h.blank = append(h.blank, value)
		return
	}
	h.filledTo = start + int64(filled)
	h.held = append(h.held, piece[T]{value, start, h.end})
}

// Pop returns a piece that need not be kept. Once the file has ended, none need be.
func (h *Holdback[T]) Pop(ended bool) (value T, ok bool) {
	switch {
	case len(h.held) > 0 && (ended || h.Keep == 0 || h.held[0].end <= h.filledTo-int64(h.Keep)):
		value = h.held[0].value
		h.held = slices.Delete(h.held, 0, 1)
	case len(h.blank) > 0:
		value = h.blank[0]
		h.blank = slices.Delete(h.blank, 0, 1)
	default:
		return value, false
	}
	return value, true
}

// Backward gives the pieces that are kept, from the last, each with the place in it where what is kept
// starts. That is negative if it starts in an earlier one, and is the same place however the file was cut.
func (h *Holdback[T]) Backward() iter.Seq2[*T, int] {
	return func(yield func(*T, int) bool) {
		for i := range slices.Backward(h.held) {
			p := &h.held[i]
			if !yield(&p.value, int(h.filledTo-int64(h.Keep)-p.start)) {
				return
			}
		}
	}
}
