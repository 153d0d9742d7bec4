package sftp

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// trust says which host key is the right one.
type trust struct {
	fingerprint string
	key         ssh.PublicKey // nil if only its fingerprint was given
	knownHosts  string
}

func newTrust(config Config) (trust, error) {
	given := strings.TrimSpace(config.HostKey)
	if given == "" {
		return trust{knownHosts: config.KnownHosts}, nil
	}
	if config.KnownHosts != "" {
		return trust{}, errors.New("give host_key or known_hosts, not both")
	}
	if digest, ok := strings.CutPrefix(strings.TrimRight(given, "="), "SHA256:"); ok {
		if sum, err := base64.RawStdEncoding.DecodeString(digest); err == nil && len(sum) == sha256.Size {
			return trust{fingerprint: "SHA256:" + digest}, nil
		}
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(given))
	if err != nil {
		return trust{}, errors.New(`host_key must be a public key ("ssh-ed25519 AAAA...") or its fingerprint ("SHA256:...")`)
	}
	return trust{fingerprint: ssh.FingerprintSHA256(key), key: key}, nil
}

type hostKeyError struct {
	key    ssh.PublicKey
	reason string
}

func (e *hostKeyError) Error() string {
	return fmt.Sprintf("the server's host key (%s %s) %s", e.key.Type(), ssh.FingerprintSHA256(e.key), e.reason)
}

const askFirst = ": ask the server's owner whether that fingerprint is right, and if so give it as host_key"

// load returns the check, and the kinds of key to ask for, best first.
func (t trust) load(server string) (ssh.HostKeyCallback, []string, error) {
	if t.fingerprint != "" {
		return func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if ssh.FingerprintSHA256(key) != t.fingerprint {
				return &hostKeyError{key, "has changed, or is not the one in host_key" + askFirst}
			}
			return nil
		}, preferring(t.key), nil
	}
	files, err := t.files()
	if err != nil {
		return nil, nil, err
	}
	known, err := knownhosts.New(files...)
	if err != nil {
		return nil, nil, fmt.Errorf("known_hosts: %w", err)
	}
	return func(host string, address net.Addr, key ssh.PublicKey) error {
		err := known(host, address, key)
		switch unknown, ok := errors.AsType[*knownhosts.KeyError](err); {
		case err == nil:
			return nil
		case !ok:
			return &hostKeyError{key, "is refused by known_hosts: " + err.Error()}
		case len(unknown.Want) > 0:
			return &hostKeyError{key, fmt.Sprintf("has changed from the one in known_hosts (%s, line %d)%s", unknown.Want[0].Filename, unknown.Want[0].Line, askFirst)}
		}
		return &hostKeyError{key, "is unknown, as known_hosts does not have it" + askFirst}
	}, knownAlgorithms(known, server), nil
}

// files returns the known_hosts files. A user who has none knows no host.
func (t trust) files() ([]string, error) {
	if t.knownHosts != "" {
		return []string{t.knownHosts}, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, nil
	}
	path := filepath.Join(home, ".ssh", "known_hosts")
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return []string{path}, err
}

// knownAlgorithms asks first for the kinds of key that are on file, since a server that
// showed another kind would look like an impostor. The file tells them when shown a wrong key.
func knownAlgorithms(known ssh.HostKeyCallback, server string) []string {
	wrong, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var keys []ssh.PublicKey
	if refusal, ok := errors.AsType[*knownhosts.KeyError](known(server, &net.TCPAddr{}, wrong)); ok {
		for _, want := range refusal.Want {
			if isAuthority(want) {
				return nil // package ssh's own order, which has certificates first
			}
			keys = append(keys, want.Key)
		}
	}
	return preferring(keys...)
}

func isAuthority(known knownhosts.KnownKey) bool {
	text, _ := os.ReadFile(known.Filename)
	lines := bytes.Split(text, []byte("\n"))
	return known.Line <= len(lines) && bytes.HasPrefix(bytes.TrimSpace(lines[known.Line-1]), []byte("@cert-authority"))
}

// preferring lists the host key algorithms in OpenSSH's order, but with those of the keys first.
func preferring(keys ...ssh.PublicKey) []string {
	var first, rest []string
	for _, name := range []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	} {
		if slices.ContainsFunc(keys, func(key ssh.PublicKey) bool { return key != nil && signsFor(name, key) }) {
			first = append(first, name)
		} else {
			rest = append(rest, name)
		}
	}
	return append(first, rest...)
}

func signsFor(algorithm string, key ssh.PublicKey) bool {
	return algorithm == key.Type() || (key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-"))
}
