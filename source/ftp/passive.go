package ftp

import (
	"sync"

	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// A passiveMode chooses between EPSV and PASV. A firewall that knows only PASV lets the server accept EPSV,
// and then blocks the data connection. So a connection that dies before its data arrives makes the next try the other.
type passiveMode struct {
	mu      sync.Mutex
	usePASV bool
	// waiting has the lines that have asked for a data connection and not yet seen it work, and whether by PASV.
	waiting map[*remote.Line]bool
}

// choose reports whether a new connection is to use PASV.
func (m *passiveMode) choose() (usePASV bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for line, byPASV := range m.waiting {
		if line.IsCut() {
			m.usePASV = !byPASV
			delete(m.waiting, line)
		}
	}
	return m.usePASV
}

func (m *passiveMode) asked(line *remote.Line, byPASV bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.waiting == nil {
		m.waiting = make(map[*remote.Line]bool)
	}
	m.waiting[line] = byPASV
}

func (m *passiveMode) worked(line *remote.Line) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.waiting, line)
}
