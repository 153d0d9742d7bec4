package textbuf

// A block is the memory of one read.
type block struct {
	bytes []byte
	// holders counts the buffer, while its text is in the block, the loans that have not been returned, and each Take.
	holders int
}

// A Loan stands for text whose memory may be filled again once it is returned. The zero Loan stands for none.
type Loan struct {
	buffer *Buffer
	block  *block
}

// Return says that nothing holds any of the text. It is called once at most, and never beside a method of the buffer.
func (l Loan) Return() {
	if l.buffer != nil {
		l.buffer.recycling = true
		l.buffer.release(l.block)
	}
}

// newBlock returns a block of at least a size, which the buffer holds.
func (b *Buffer) newBlock(size int) *block {
	for len(b.spare) > 0 {
		last := len(b.spare) - 1
		spare := b.spare[last]
		b.spare[last] = nil
		b.spare = b.spare[:last]
		if len(spare.bytes) >= size {
			spare.holders = 1
			return spare
		}
	}
	fresh := &block{bytes: make([]byte, size), holders: 1}
	if !b.recycling {
		fresh.holders++ // for whoever has peeked at the start of the file
	}
	return fresh
}

func (b *Buffer) release(held *block) {
	if held == nil {
		return
	}
	held.holders--
	if held.holders == 0 {
		b.spare = append(b.spare, held)
	}
}
