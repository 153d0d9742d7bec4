package reject

import "io"

// A Format is a kind of reject file other than text. Package xlsx has that of workbooks.
type Format interface {
	// Extension ends the files' names. It has no dot.
	Extension() string
	// NewEncoder starts one file. It returns nil for a feed whose rejects are to stay text.
	NewEncoder(feed Feed) Encoder
}

// An Encoder makes one reject file of a [Format].
type Encoder interface {
	// AppendRow appends a reject to b. It reports false if the format cannot
	// hold that exactly, and the whole file is then written as text.
	AppendRow(b []byte, r *Reject) (_ []byte, ok bool)
	// WriteFile writes the file, given all that AppendRow has made.
	WriteFile(w io.Writer, rows io.Reader) error
}
