package fsutil

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// inMemory is how much is held before a file is made, and how much is gathered for one write after that.
const inMemory = 512 << 10

// A Spool is written, then read any number of times, then closed. A large one
// lives in a temporary file that only this user can read. The zero value is empty.
type Spool struct {
	pending []byte
	file    *os.File
	linked  bool // the file still has a name to remove
	size    int64
}

// Write adds to the end.
func (s *Spool) Write(p []byte) (int, error) {
	if len(s.pending)+len(p) > inMemory {
		if err := s.flush(); err != nil {
			return 0, err
		}
	}
	s.pending = append(s.pending, p...)
	s.size += int64(len(p))
	return len(p), nil
}

func (s *Spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "flatfeed-*"); err != nil {
			return fmt.Errorf("making a temporary file: %w", err)
		}
		// Where an open file can be removed, even a killed process leaves nothing behind.
		s.linked = os.Remove(s.file.Name()) != nil
	}
	if _, err := s.file.Write(s.pending); err != nil {
		return fmt.Errorf("writing a temporary file: %w", err)
	}
	s.pending = s.pending[:0]
	return nil
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Reader returns all that was written. It is valid until the next Write or Close.
func (s *Spool) Reader() (*io.SectionReader, error) {
	if s.file == nil {
		return io.NewSectionReader(bytes.NewReader(s.pending), 0, s.size), nil
	}
	if err := s.flush(); err != nil {
		return nil, err
	}
	return io.NewSectionReader(s.file, 0, s.size), nil
}

// Close discards the content.
func (s *Spool) Close() (err error) {
	if s.file != nil {
		err = s.file.Close()
		if s.linked {
			err = errors.Join(err, os.Remove(s.file.Name()))
		}
	}
	*s = Spool{}
	return err
}
