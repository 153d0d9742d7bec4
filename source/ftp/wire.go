package ftp

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

const (
	// longestReply is how much of a reply is kept.
	longestReply = 4 << 10
	// blockedAfter is how long a data connection may take to open after EPSV.
	blockedAfter = 5 * time.Second
)

// A wire is the control connection. It watches the exchange, for what the library does not pass on.
type wire struct {
	net.Conn
	in     io.Reader
	line   *remote.Line
	secure *tls.Config // nil for plain FTP
	mode   *passiveMode
	// choseOldMode says that PASV is used because EPSV has failed, and lastPASV that it asked for the last data connection.
	choseOldMode, lastPASV bool

	// verb is that of the last command, and reply the start of all that has been heard since.
	verb  string
	reply []byte
	// listing, if not nil, gets a copy of what data connections bring.
	listing *bytes.Buffer
}

func (w *wire) Write(p []byte) (int, error) {
	w.verb = string(p[:min(len(p), len("EPSV"))])
	w.reply = w.reply[:0]
	if w.verb == "EPSV" || w.verb == "PASV" {
		w.lastPASV = w.verb == "PASV"
		w.mode.asked(w.line, w.lastPASV)
	}
	return w.Conn.Write(p)
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	w.reply = append(w.reply, p[:min(n, longestReply-len(w.reply))]...)
	if w.choseOldMode && w.verb == "PASV" && bytes.HasPrefix(w.reply, []byte("5")) {
		return 0, remote.As(source.ErrUnreachable, errors.New("no data connection came by EPSV, and the server refuses PASV"))
	}
	return n, err
}

// heard reports whether the reply to the last command has some words, which are in lower case.
func (w *wire) heard(words string) bool { return bytes.Contains(bytes.ToLower(w.reply), []byte(words)) }

func (w *wire) dialData(address string) (net.Conn, error) {
	var limit time.Duration
	if !w.lastPASV {
		limit = blockedAfter
	}
	socket, err := w.line.DialWithin(address, limit)
	if err != nil {
		return nil, err
	}
	if w.secure == nil {
		return &data{Conn: socket, in: w.line.Reader(socket), control: w}, nil
	}
	encrypted := tls.Client(socket, w.secure)
	return &secureData{data: data{Conn: encrypted, in: w.line.Reader(encrypted), control: w}, encrypted: encrypted}, nil
}

type data struct {
	net.Conn
	in      io.Reader
	control *wire
	working bool
}

func (d *data) Read(p []byte) (int, error) {
	n, err := d.in.Read(p)
	if n > 0 {
		d.noteWorking()
	}
	if d.control.listing != nil {
		d.control.listing.Write(p[:n])
	}
	return n, err
}

func (d *data) noteWorking() {
	if !d.working {
		d.working = true
		d.control.mode.worked(d.control.line)
	}
}

// noteClosed counts a connection that carried nothing as one that worked, unless it was given up on, or never reached the server.
func (d *data) noteClosed() {
	if !d.control.line.IsCut() && !bytes.HasPrefix(d.control.reply, []byte("425")) {
		d.noteWorking()
	}
}

func (d *data) Close() error {
	d.noteClosed()
	return d.Conn.Close()
}

type secureData struct {
	data
	encrypted *tls.Conn
	sending   bool
}

// Handshake is what the library calls in place of Write for an empty file.
func (d *secureData) Handshake() error {
	d.sending = true
	return d.encrypted.Handshake()
}

func (d *secureData) Write(p []byte) (int, error) {
	d.sending = true
	return d.encrypted.Write(p)
}

// Close lets the server finish an upload. In TLS 1.3 it has sent session tickets, and
// closing with those unread would reset the connection and lose the end of the file.
func (d *secureData) Close() error {
	d.noteClosed()
	if d.sending && d.encrypted.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, d.in)
	}
	_ = d.encrypted.Close() // it fails if the server has closed first; the control connection tells how the transfer went
	return nil
}
