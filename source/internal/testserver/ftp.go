package testserver

import (
	"cmp"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/textproto"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// FTP serves a temporary folder, with the habits of different servers. Its options are set before Start.
type FTP struct {
	// TLS demands explicit TLS on every connection.
	TLS bool
	// Implicit starts with TLS, which it also needs to be set.
	Implicit bool
	// BlockedEPSV accepts EPSV, and then sends nothing over the data connection.
	BlockedEPSV bool
	// Truncated says, after each listing, that it is not whole.
	Truncated bool
	// MLSD offers listings with facts.
	MLSD bool
	// Old knows no REST, will not rename over a file, and hangs up on a command that is sent before the last one's answer.
	Old bool
	// Limit, when set, ends each transfer after so many bytes, and reports success.
	Limit atomic.Int64
	// Heard is called with each command.
	Heard func(line string)

	Address, Home, CAFile string
	tls                   *tls.Config
}

// Start serves until the test ends.
func (s *FTP) Start(t testing.TB) *FTP {
	s.Home = t.TempDir()
	if s.TLS {
		lender := httptest.NewUnstartedServer(nil) // for its certificate, which is good for 127.0.0.1
		lender.StartTLS()
		lender.Close()
		s.tls = &tls.Config{Certificates: lender.TLS.Certificates}
		s.CAFile = filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.Address = serve(t, func(conn net.Conn) {
		if s.Implicit {
			conn = tls.Server(conn, s.tls)
		}
		(&ftpSession{FTP: s, conn: conn, secure: s.Implicit, text: textproto.NewConn(conn), folder: "/"}).run()
	})
	return s
}

// URL returns the folder, with the password.
func (s *FTP) URL() string {
	if s.TLS {
		return "ftps://" + User + ":" + Password + "@" + s.Address
	}
	return "ftp://" + User + ":" + Password + "@" + s.Address
}

type ftpSession struct {
	*FTP
	conn                        net.Conn
	text                        *textproto.Conn
	secure, protected, loggedIn bool
	folder, renaming            string
	offset                      int64
	passive                     net.Listener
	blocked                     bool
}

func (s *ftpSession) run() {
	defer s.dropPassive()
	for answer := "220 Ready"; s.text.PrintfLine("%s", answer) == nil; {
		if strings.HasPrefix(answer, "234") {
			s.text = textproto.NewConn(tls.Server(s.conn, s.tls))
			s.secure = true
		}
		line, err := s.text.ReadLine()
		if err != nil || (s.Old && s.text.R.Buffered() > 0) {
			return
		}
		if s.Heard != nil {
			s.Heard(line)
		}
		verb, argument, _ := strings.Cut(line, " ")
		if answer = s.setUp(verb, argument); answer == "" {
			answer = s.act(verb, argument)
		}
	}
}

func (s *ftpSession) dropPassive() {
	if s.passive != nil {
		_ = s.passive.Close()
	}
}

func (s *ftpSession) setUp(verb, argument string) string {
	switch {
	case verb == "AUTH" && s.TLS:
		return "234 Go ahead"
	case s.TLS && !s.secure:
		return "530 Use TLS"
	case verb == "USER":
		return "331 Password?"
	case verb == "PASS" && argument == Password:
		s.loggedIn = true
		return "230 Welcome"
	case !s.loggedIn:
		return "530 Not logged in with " + argument // as careless as a server can be
	case verb == "FEAT" && s.MLSD:
		return "211-Features\r\n MLST type*;size*;modify*;\r\n MDTM\r\n211 End"
	case verb == "FEAT" && !s.Old:
		return "211-Features\r\n MDTM\r\n211 End"
	case verb == "TYPE", verb == "PBSZ", verb == "PROT":
		s.protected = s.protected || verb+argument == "PROTP"
		return "200 Fine"
	case verb == "PWD":
		return `257 "` + s.folder + `"`
	case verb == "REST" && !s.Old:
		s.offset, _ = strconv.ParseInt(argument, 10, 64)
		return "350 Noted"
	case verb == "EPSV", verb == "PASV":
		s.dropPassive()
		s.passive = listen()
		port := s.passive.Addr().(*net.TCPAddr).Port
		s.blocked = s.BlockedEPSV && verb == "EPSV"
		if verb == "PASV" {
			return fmt.Sprintf("227 Passive (127,0,0,1,%d,%d)", port>>8, port&255)
		}
		return fmt.Sprintf("229 Passive (|||%d|)", port)
	}
	return ""
}

const (
	ftpRefusal = "550 No"
	ftpTime    = "20060102150405.000"
)

func either(done bool, answer string) string {
	if !done {
		return ftpRefusal
	}
	return answer
}

func (s *ftpSession) act(verb, name string) string {
	if !path.IsAbs(name) {
		name = path.Join(s.folder, name)
	}
	local := filepath.Join(s.Home, filepath.FromSlash(path.Clean(name)))
	info, err := os.Stat(local)
	isFile := err == nil && !info.IsDir()
	isFolder := err == nil && info.IsDir()
	switch {
	case verb == "CWD" && isFolder:
		s.folder = name
		return "250 Entered"
	case verb == "SIZE" && isFile:
		return fmt.Sprint("213 ", info.Size())
	case verb == "MDTM" && isFile:
		return "213 " + info.ModTime().UTC().Format(ftpTime)
	case verb == "RNFR" && isFile:
		s.renaming = local
		return "350 To?"
	case verb == "RNTO":
		return either((!s.Old || !isFile) && os.Rename(s.renaming, local) == nil, "250 Renamed")
	case verb == "DELE":
		return either(isFile && os.Remove(local) == nil, "250 Deleted")
	case verb == "MKD":
		return either(os.Mkdir(local, 0o777) == nil, "257 Made")
	case verb == "NLST", verb == "MLSD" && s.MLSD:
		return s.list(local, verb == "MLSD")
	case verb == "RETR" && isFile, verb == "STOR":
		return s.copyFile(local, verb == "STOR")
	case strings.Contains("CWD SIZE MDTM RNFR RETR", verb):
		return ftpRefusal
	}
	return "502 Unknown"
}

func (s *ftpSession) list(local string, facts bool) string {
	entries, err := os.ReadDir(local)
	if err != nil || (s.Old && len(entries) == 0) {
		return ftpRefusal
	}
	var lines []byte
	for _, entry := range entries {
		if info, err := entry.Info(); facts && err == nil {
			kind := map[bool]string{false: "file", true: "dir"}[info.IsDir()]
			if target, err := os.Readlink(filepath.Join(local, entry.Name())); err == nil {
				kind = "OS.unix=slink:" + target
			}
			lines = fmt.Appendf(lines, "type=%s;size=%d;modify=%s; ", kind, info.Size(), info.ModTime().UTC().Format(ftpTime))
		}
		lines = append(lines, entry.Name()+"\r\n"...)
	}
	answer := s.transfer(func(data net.Conn) (int64, error) { return io.Copy(data, strings.NewReader(string(lines))) })
	if s.Truncated {
		return "226-Options: -a\r\n226 Output truncated to 2 matches"
	}
	return answer
}

func (s *ftpSession) copyFile(local string, store bool) string {
	open := os.Open
	offset := s.offset
	limit := cmp.Or(s.Limit.Load(), 1<<50)
	s.offset = 0
	if store {
		open = os.Create
	}
	file, err := open(local)
	if err != nil {
		return ftpRefusal
	}
	defer file.Close()
	return s.transfer(func(data net.Conn) (int64, error) {
		if !store {
			return io.Copy(data, io.NewSectionReader(file, offset, limit))
		}
		if n, err := io.Copy(file, io.LimitReader(data, limit)); err != nil {
			return n, err
		}
		return io.Copy(io.Discard, data)
	})
}

func (s *ftpSession) transfer(move func(data net.Conn) (int64, error)) string {
	if s.passive == nil || (s.TLS && !s.protected) {
		return "522 No data connection of the right kind"
	}
	if s.blocked {
		_, _ = s.text.ReadLine() // until the client gives up
		return "425 No data connection"
	}
	defer s.dropPassive()
	_ = s.text.PrintfLine("150 Here it comes")
	_ = s.passive.(*net.TCPListener).SetDeadline(time.Now().Add(5 * time.Second))
	data, err := s.passive.Accept()
	if err != nil {
		return "425 No data connection"
	}
	if s.TLS {
		encrypted := tls.Server(data, s.tls)
		data = encrypted
		if encrypted.Handshake() != nil || !encrypted.ConnectionState().DidResume {
			_ = data.Close()
			return "522 The TLS session must be reused"
		}
	}
	defer data.Close()
	if _, err := move(data); err != nil {
		return "426 Aborted"
	}
	return "226 Done"
}
