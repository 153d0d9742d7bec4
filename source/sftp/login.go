package sftp

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// A login is all that it takes to get an SSH connection.
type login struct {
	server, user, password string
	key                    ssh.Signer
	trust                  trust
}

func newLogin(address remote.Address, config Config) (l *login, err error) {
	l = &login{server: address.Server("22"), user: address.User, password: address.Password}
	switch {
	case l.user == "":
		return nil, errors.New("the URL needs a user, as in sftp://user@host/path")
	case config.KeyFile != "":
		if l.key, err = readKey(config.KeyFile, config.Passphrase); err != nil {
			return nil, err
		}
	case config.Passphrase != "":
		return nil, errors.New("passphrase needs key_file; a password goes in the URL")
	case l.password == "":
		return nil, errors.New("SFTP needs a password in the URL, or key_file")
	}
	l.trust, err = newTrust(config)
	return l, err
}

func (l *login) connect(line *remote.Line) (*ssh.Client, error) {
	check, algorithms, err := l.trust.load(l.server)
	if err != nil {
		return nil, remote.As(nil, err)
	}
	client, err := l.handshake(line, check, algorithms)
	// A fingerprint does not say which of the server's keys it is of, and a handshake shows only one.
	for last := err; l.trust.fingerprint != "" && l.trust.key == nil; {
		wrong, ok := errors.AsType[*hostKeyError](last)
		if !ok {
			break
		}
		algorithms = slices.DeleteFunc(algorithms, func(name string) bool { return signsFor(name, wrong.key) })
		if len(algorithms) == 0 {
			break
		}
		client, last = l.handshake(line, check, algorithms)
		_, wrongAgain := errors.AsType[*hostKeyError](last)
		if _, noOther := errors.AsType[*ssh.AlgorithmNegotiationError](last); !wrongAgain && !noOther {
			return client, last
		}
	}
	return client, err
}

func (l *login) handshake(line *remote.Line, check ssh.HostKeyCallback, algorithms []string) (*ssh.Client, error) {
	socket, err := line.Dial(l.server)
	if err != nil {
		return nil, err
	}
	conn, channels, requests, err := ssh.NewClientConn(buffered{socket, bufio.NewReaderSize(socket, 256<<10)}, l.server, &ssh.ClientConfig{
		Config: ssh.Config{KeyExchanges: keyExchanges()},
		User:   l.user, Auth: l.methods(), HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(host string, address net.Addr, key ssh.PublicKey) error {
			line.Beat()
			return check(host, address, key)
		},
	})
	if err != nil {
		return nil, explainHandshake(err)
	}
	line.Beat()
	go answer(conn, requests)
	none := make(chan *ssh.Request)
	close(none)
	return ssh.NewClient(conn, channels, none), nil
}

// keyExchanges adds to the library's default the two that are sound but slow, which are all that some servers offer.
func keyExchanges() []string {
	return append(ssh.SupportedAlgorithms().KeyExchanges, ssh.InsecureKeyExchangeDH14SHA1)
}

// answer declines the server's own requests. OpenSSH holds its next packet until TCP has acknowledged
// the one that lists its host keys, which with nothing to send takes 40 ms; so something is sent.
func answer(conn ssh.Conn, requests <-chan *ssh.Request) {
	for request := range requests {
		_ = request.Reply(false, nil)
		if request.Type == "hostkeys-00@openssh.com" {
			_, _, _ = conn.SendRequest("keepalive@openssh.com", false, nil)
		}
	}
}

// buffered spares system calls: package ssh makes two for each packet of 32 KiB.
type buffered struct {
	net.Conn
	in *bufio.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.in.Read(p) }

var errRefused = errors.New("the server refused the user, password or key")

// methods sends the password once, by whichever way the server asks for it: each failure brings a lock-out nearer.
func (l *login) methods() (methods []ssh.AuthMethod) {
	if l.key != nil {
		methods = append(methods, ssh.PublicKeys(l.key))
	}
	if l.password == "" {
		return methods
	}
	sent := false
	password := func() (string, error) {
		if sent {
			return "", errRefused
		}
		sent = true
		return l.password, nil
	}
	return append(methods, ssh.PasswordCallback(password),
		ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) (answers []string, err error) {
			answers = make([]string, len(questions))
			for i := 0; i < len(answers) && err == nil; i++ {
				answers[i], err = password()
			}
			return answers, err
		}))
}

func explainHandshake(err error) error {
	if wrong, ok := errors.AsType[*hostKeyError](err); ok {
		return remote.As(fs.ErrPermission, wrong)
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return remote.As(nil, err)
	}
	// Package ssh has no type for a refusal, nor for a server that hangs up with one.
	text := strings.ToLower(err.Error())
	if errors.Is(err, errRefused) || strings.Contains(text, "authenticat") || strings.Contains(text, "unexpected message type 51") {
		return remote.Refused(errRefused.Error()+" (authentication failed)", err)
	}
	return remote.As(source.ErrUnreachable, err)
}

func readKey(path, passphrase string) (ssh.Signer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		if strings.Contains(path, "PRIVATE KEY") {
			return nil, errors.New("key_file is the path of a key, not the key itself")
		}
		return nil, fmt.Errorf("key_file: %w", err)
	}
	key, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if passphrase == "" {
			return nil, fmt.Errorf("key_file %s is locked: give its passphrase", path)
		}
		if key, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase)); err != nil {
			return nil, fmt.Errorf("passphrase does not unlock key_file %s: %w", path, err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("key_file %s is not a private key in OpenSSH or PEM form: %w", path, err)
	}
	return key, nil
}
