package sftp_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
	"github.com/flatfeed/flatfeed/source/sftp"
	"github.com/flatfeed/flatfeed/source/sourcetest"
)

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func newKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	return key, signer
}

func list(t *testing.T, url string, config sftp.Config) error {
	location, err := sftp.Open(url, config)
	require.NoError(t, err)
	defer location.Close()
	_, err = location.List(t.Context(), ".")
	return err
}

func TestHostKey(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	s := new(testserver.SFTP).Start(t)
	_, other := newKey(t)
	first, second, wrong := s.HostKeys[0].PublicKey(), s.HostKeys[1].PublicKey(), other.PublicKey()
	known := func(key ssh.PublicKey) string { return knownhosts.Line([]string{s.Address}, key) + "\n" }
	for name, c := range map[string]struct {
		config  sftp.Config
		refusal string
	}{
		"the key":                      {config: sftp.Config{HostKey: s.HostKey()}},
		"its other key":                {config: sftp.Config{HostKey: string(ssh.MarshalAuthorizedKey(second))}},
		"a line from ssh-keyscan":      {config: sftp.Config{HostKey: known(first)}},
		"the fingerprint":              {config: sftp.Config{HostKey: ssh.FingerprintSHA256(first)}},
		"its other key's fingerprint":  {config: sftp.Config{HostKey: ssh.FingerprintSHA256(second)}},
		"known_hosts":                  {config: sftp.Config{KnownHosts: file(t, known(first))}},
		"its other key in known_hosts": {config: sftp.Config{KnownHosts: file(t, known(second))}},
		"a wrong key":                  {sftp.Config{HostKey: string(ssh.MarshalAuthorizedKey(wrong))}, "has changed"},
		"a wrong fingerprint":          {sftp.Config{HostKey: ssh.FingerprintSHA256(wrong)}, "has changed"},
		"changed in known_hosts":       {sftp.Config{KnownHosts: file(t, known(wrong))}, "has changed"},
		"revoked":                      {sftp.Config{KnownHosts: file(t, "@revoked "+known(first))}, "revoked"},
		"not in known_hosts":           {sftp.Config{KnownHosts: file(t, "")}, "unknown"},
		"no known_hosts at all":        {sftp.Config{}, "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			s.Passwords.Store(0)
			err := list(t, s.URL(), c.config)
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			assert.ErrorIs(t, err, fs.ErrPermission)
			assert.ErrorContains(t, err, c.refusal)
			assert.ErrorContains(t, err, ssh.FingerprintSHA256(first))
			assert.Zero(t, s.Passwords.Load(), "the password went to a server that is not trusted")
		})
	}
	require.NoError(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	require.NoError(t, os.Rename(file(t, known(first)), filepath.Join(home, ".ssh", "known_hosts")))
	assert.NoError(t, list(t, s.URL(), sftp.Config{}))
}

func TestHostCertificate(t *testing.T) {
	_, authority := newKey(t)
	_, host := newKey(t)
	certificate := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
	require.NoError(t, certificate.SignCert(rand.Reader, authority))
	signer, err := ssh.NewCertSigner(certificate, host)
	require.NoError(t, err)
	s := (&testserver.SFTP{HostKeys: []ssh.Signer{signer}}).Start(t)
	assert.NoError(t, list(t, s.URL(), sftp.Config{KnownHosts: file(t, "@cert-authority "+knownhosts.Line([]string{s.Address}, authority.PublicKey()))}))
}

func TestPasswordIsSentOnce(t *testing.T) {
	for _, onlyQuestions := range []bool{false, true} {
		s := (&testserver.SFTP{OnlyQuestions: onlyQuestions}).Start(t)
		assert.ErrorIs(t, list(t, "sftp://loader:wrong@"+s.Address, sftp.Config{HostKey: s.HostKey()}), fs.ErrPermission)
		assert.EqualValues(t, 1, s.Passwords.Load())
		assert.NoError(t, list(t, s.URL(), sftp.Config{HostKey: s.HostKey()}))
	}
}

func TestAWrongPasswordIsNotSentAgainByTheNextCall(t *testing.T) {
	s := (&testserver.SFTP{}).Start(t)
	location, err := sftp.Open("sftp://loader:wrong@"+s.Address, sftp.Config{HostKey: s.HostKey()})
	require.NoError(t, err)
	defer location.Close()
	for range 3 {
		_, err = location.List(t.Context(), ".")
		assert.ErrorIs(t, err, fs.ErrPermission)
	}
	assert.EqualValues(t, 1, s.Passwords.Load())
}

func TestKeyFile(t *testing.T) {
	key, signer := newKey(t)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("sesame"))
	require.NoError(t, err)
	s := (&testserver.SFTP{UserKey: signer.PublicKey()}).Start(t)
	url, config := "sftp://loader@"+s.Address, sftp.Config{HostKey: s.HostKey(), KeyFile: file(t, string(pem.EncodeToMemory(block)))}
	_, err = sftp.Open(url, config)
	assert.ErrorContains(t, err, "give its passphrase")
	config.Passphrase = "barley"
	_, err = sftp.Open(url, config)
	assert.ErrorContains(t, err, "does not unlock")
	config.Passphrase = "sesame"
	assert.NoError(t, list(t, url, config))
}

func TestKeyFileWithOpenSSH(t *testing.T) {
	u, err := url.Parse(testserver.Env(t, "FLATFEED_TEST_SFTP"))
	require.NoError(t, err)
	u.User = url.User(u.User.Username())
	assert.NoError(t, list(t, u.String(), sftp.Config{KeyFile: os.Getenv("FLATFEED_TEST_SFTP_KEY"), KnownHosts: os.Getenv("FLATFEED_TEST_SFTP_KNOWN_HOSTS")}))
}

func TestOpenChecksItsArguments(t *testing.T) {
	const url = "sftp://me:secret@127.0.0.1"
	for want, c := range map[string]struct {
		url    string
		config sftp.Config
	}{
		"needs a user":       {url: "sftp://127.0.0.1/in"},
		"needs a password":   {url: "sftp://me@127.0.0.1/in"},
		"needs key_file":     {url, sftp.Config{Passphrase: "secret"}},
		"not both":           {url, sftp.Config{HostKey: "a", KnownHosts: "b"}},
		"host_key must be":   {url, sftp.Config{HostKey: "SHA256:short"}},
		"not a private key":  {url, sftp.Config{KeyFile: file(t, "secret")}},
		"not the key itself": {url, sftp.Config{KeyFile: "-----BEGIN OPENSSH PRIVATE KEY-----\nsecret"}},
	} {
		_, err := sftp.Open(c.url, c.config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestDistantServer(t *testing.T) {
	content := make([]byte, 9<<20)
	_, _ = rand.Read(content)
	for _, oneChannel := range []bool{false, true} {
		s := (&testserver.SFTP{OneChannel: oneChannel, Version: "SSH-2.0-OpenSSH_8.0"}).Start(t)
		require.NoError(t, os.WriteFile(filepath.Join(s.Home, "a.csv"), content, 0o600))
		far := testserver.NewProxy(t, s.Address, 10*time.Millisecond)
		location, err := sftp.Open("sftp://loader:"+testserver.Password+"@"+far.Address, sftp.Config{HostKey: s.HostKey(), Retry: source.Retry{Backoff: 1}})
		require.NoError(t, err)
		defer location.Close()
		reader, err := location.Open(t.Context(), "a.csv")
		require.NoError(t, err)
		got, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.True(t, string(got) == string(content))
		if assert.Greater(t, s.Channels.Load(), int64(1)); oneChannel {
			assert.EqualValues(t, 2, far.Connections.Load(), "after one refusal it keeps to one channel")
		}
	}
}

func TestOnlyKeyExchange(t *testing.T) {
	for _, name := range []string{ssh.KeyExchangeDHGEXSHA256, ssh.KeyExchangeDH16SHA512, ssh.InsecureKeyExchangeDH14SHA1} {
		s := (&testserver.SFTP{KeyExchange: name}).Start(t)
		assert.NoError(t, list(t, s.URL(), sftp.Config{HostKey: s.HostKey()}), name)
	}
}

func TestFileTransferProducts(t *testing.T) {
	content := make([]byte, 3<<20+5)
	_, _ = rand.Read(content)
	zero := func(int64) int64 { return 0 }
	half := func(size int64) int64 { return size / 2 }
	for name, s := range map[string]*testserver.SFTP{
		"reads in order, of one open": {Product: &testserver.Product{InOrder: true, OneOpen: true}},
		"no stat":                     {Product: &testserver.Product{NoStat: true}},
		"a size of 0":                 {Product: &testserver.Product{Size: zero}},
		"a size that is too low":      {Product: &testserver.Product{Size: half}},
		"the same from OpenSSH":       {Product: &testserver.Product{Size: half}, Version: "SSH-2.0-OpenSSH_8.0"},
		"a mailbox":                   {Product: &testserver.Product{Mailbox: true}},
		"all of these":                {Product: &testserver.Product{InOrder: true, OneOpen: true, NoStat: true, Mailbox: true, Size: zero}},
	} {
		t.Run(name, func(t *testing.T) {
			s.Start(t)
			require.NoError(t, os.WriteFile(filepath.Join(s.Home, "a.csv"), content, 0o600))
			location, err := sftp.Open(s.URL(), sftp.Config{HostKey: s.HostKey(), Retry: source.Retry{Attempts: 1}})
			require.NoError(t, err)
			defer location.Close()
			_, err = location.Stat(t.Context(), "b.csv")
			assert.ErrorIs(t, err, fs.ErrNotExist)

			reader, err := location.Open(t.Context(), "a.csv")
			require.NoError(t, err)
			defer reader.Close()
			got, err := io.ReadAll(reader)
			require.NoError(t, err)
			assert.True(t, string(got) == string(content), "%d bytes came of %d", len(got), len(content))
		})
	}
}

func TestAServerThatReadsInOrderIsResumedFromTheStart(t *testing.T) {
	content := make([]byte, 1<<20)
	_, _ = rand.Read(content)
	s := (&testserver.SFTP{Product: &testserver.Product{InOrder: true, Size: func(int64) int64 { return 0 }}}).Start(t)
	require.NoError(t, os.WriteFile(filepath.Join(s.Home, "a.csv"), content, 0o600))
	proxy := testserver.NewProxy(t, s.Address, 0)
	proxy.Judge(func(traffic testserver.Traffic) testserver.Fate {
		if traffic.Down > 400<<10 && proxy.Connections.Load() == 1 {
			return testserver.Cut
		}
		return testserver.Pass
	})
	location, err := sftp.Open("sftp://loader:"+testserver.Password+"@"+proxy.Address, sftp.Config{HostKey: s.HostKey(), Retry: source.Retry{Backoff: 1}})
	require.NoError(t, err)
	defer location.Close()
	reader, err := location.Open(t.Context(), "a.csv")
	require.NoError(t, err)
	got, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.True(t, string(got) == string(content), "%d bytes came of %d", len(got), len(content))
}

func TestOwnClient(t *testing.T) {
	s := new(testserver.SFTP).Start(t)
	proxy := testserver.NewProxy(t, s.Address, 0)
	client, err := ssh.Dial("tcp", proxy.Address, &ssh.ClientConfig{
		User: testserver.User, Auth: []ssh.AuthMethod{ssh.Password(testserver.Password)},
		HostKeyCallback: ssh.FixedHostKey(s.HostKeys[0].PublicKey()), HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
	})
	require.NoError(t, err)
	defer client.Close()
	// Each check closes its location, and the next finds the client still open.
	sourcetest.RunLocation(t, func(t *testing.T) source.Location {
		location := sftp.New(client, rand.Text(), source.Retry{})
		context.AfterFunc(t.Context(), func() { _ = location.Close() })
		return location
	})

	proxy.Judge(func(testserver.Traffic) testserver.Fate { return testserver.Stall })
	_, err = sftp.New(client, ".", source.Retry{Timeout: 50 * time.Millisecond, Attempts: 1}).List(t.Context(), ".")
	assert.ErrorIs(t, err, source.ErrUnreachable)
}
