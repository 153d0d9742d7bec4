package limits

// smallEnough is the size up to which a file may have grown any number of times.
const smallEnough = 32 << 20

// Growth bounds what a file may become in decompression.
type Growth struct {
	Size      int64
	Expansion int
}

// Check returns the error, if any, of size bytes that came out of packed.
func (g Growth) Check(size, packed int64) error {
	if size > g.Size {
		return TooLarge(g.Size)
	}
	if size > smallEnough && size/int64(g.Expansion) > packed {
		return Exceeded("max_expansion", "the file is %w of %d-fold expansion", ErrExceeded, g.Expansion)
	}
	return nil
}

// Rows returns how many rows of a width may be in a chunk of about size bytes. It is for
// formats in which an empty cell takes no bytes, since it does take memory.
func Rows(size, width int) int { return max(size/4/max(width, 1), 1) }
