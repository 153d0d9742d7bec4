package testserver

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// SFTP serves a temporary folder as the user's home. Its options are set before Start.
type SFTP struct {
	// UserKey may log in, besides [Password].
	UserKey ssh.PublicKey
	// OnlyQuestions asks for the password by keyboard-interactive alone.
	OnlyQuestions bool
	// OneChannel hangs up on a client that opens a second channel.
	OneChannel bool
	// Version, if set, is what the server calls itself.
	Version string
	// KeyExchange, if set, is the only one that the server offers.
	KeyExchange string
	// Product, if set, answers in place of an ordinary server.
	Product *Product

	Address, Home string
	// HostKeys are an Ed25519 and an ECDSA key.
	HostKeys []ssh.Signer
	// Passwords and Channels count those that clients have sent and opened.
	Passwords, Channels atomic.Int64
}

// Start serves until the test ends.
func (s *SFTP) Start(t testing.TB) *SFTP {
	s.Home = t.TempDir()
	_, edwards, _ := ed25519.GenerateKey(nil)
	s.HostKeys = append([]ssh.Signer{must(ssh.NewSignerFromKey(edwards)), must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))}, s.HostKeys...)
	refused := errors.New("refused")
	byPassword := func(conn ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		s.Passwords.Add(1)
		if conn.User() != User || string(password) != Password {
			return nil, refused
		}
		return nil, nil
	}
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if s.UserKey == nil || !bytes.Equal(key.Marshal(), s.UserKey.Marshal()) {
				return nil, refused
			}
			return nil, nil
		},
		KeyboardInteractiveCallback: func(conn ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			if err != nil {
				return nil, err
			}
			return byPassword(conn, []byte(answers[0]))
		},
	}
	config.ServerVersion = s.Version
	if s.KeyExchange != "" {
		config.KeyExchanges = []string{s.KeyExchange}
	}
	if s.Product != nil {
		s.Product.home = s.Home
	}
	if !s.OnlyQuestions {
		config.PasswordCallback = byPassword
	}
	for _, key := range s.HostKeys {
		config.AddHostKey(key)
	}
	s.Address = serve(t, func(conn net.Conn) { s.session(conn, config) })
	return s
}

// URL returns the home folder, with the password.
func (s *SFTP) URL() string { return "sftp://" + User + ":" + Password + "@" + s.Address + "/~" }

// HostKey returns the first host key, as a known_hosts file spells it.
func (s *SFTP) HostKey() string { return string(ssh.MarshalAuthorizedKey(s.HostKeys[0].PublicKey())) }

func (s *SFTP) session(conn net.Conn, config *ssh.ServerConfig) {
	_, offers, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	var running sync.WaitGroup
	defer running.Wait()
	opened := 0
	for offer := range offers {
		opened++
		if s.OneChannel && opened > 1 {
			_ = conn.Close()
		}
		channel, requests, err := offer.Accept()
		if err != nil {
			continue
		}
		s.Channels.Add(1)
		running.Go(func() {
			defer channel.Close()
			if request, ok := <-requests; ok && request.Reply(request.Type == "subsystem", nil) == nil {
				go ssh.DiscardRequests(requests)
				_ = s.answer(channel)
			}
		})
	}
}

func (s *SFTP) answer(channel ssh.Channel) error {
	if s.Product != nil {
		return s.Product.serve(channel)
	}
	return must(sftp.NewServer(channel, sftp.WithServerWorkingDirectory(s.Home))).Serve()
}
