package pgp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/pgp"
)

const (
	passphrase = "open sesame"
	people     = "id,name\n1,Zoë\n2,Ben\n"
)

// A gnuPG is the program, with a home of its own in which "curve" and "rsa" have keys.
type gnuPG struct {
	t    *testing.T
	home string
}

func newGnuPG(t *testing.T) gnuPG {
	if _, err := exec.LookPath("gpg"); err != nil && os.Getenv("FLATFEED_TEST_SERVERS") != "required" {
		t.Skip("GnuPG is not installed")
	}
	home, err := os.MkdirTemp("", "gpg") // the agent's socket needs a short path
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run()
		_ = os.RemoveAll(home)
	})
	require.NoError(t, os.WriteFile(filepath.Join(home, "gpg-agent.conf"), []byte("s2k-count 65536\n"), 0o600))
	g := gnuPG{t, home}
	g.run("", "--quick-generate-key", "curve@example.com", "future-default", "default", "never")
	g.run("", "--quick-generate-key", "rsa@example.com", "rsa2048", "sign,encr", "never")
	return g
}

func (g gnuPG) run(input string, args ...string) string {
	g.t.Helper()
	common := []string{"--homedir", g.home, "--batch", "--pinentry-mode", "loopback", "--passphrase", passphrase, "--s2k-count", "65536"}
	command := exec.CommandContext(g.t.Context(), "gpg", append(common, args...)...)
	var problems strings.Builder
	command.Stdin = strings.NewReader(input)
	command.Stderr = &problems
	out, err := command.Output()
	require.NoError(g.t, err, problems.String())
	return string(out)
}

func (g gnuPG) file(content string) string {
	path := filepath.Join(g.t.TempDir(), "keys")
	require.NoError(g.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, config pgp.Config, name string, content io.Reader, options ...source.Option) readtest.Reading {
	wrapper, err := pgp.New(config)
	require.NoError(t, err)
	return readtest.Read(source.Reader(name, content, append(options, source.Wrappers(wrapper))...))
}

func TestWithGnuPG(t *testing.T) {
	g := newGnuPG(t)
	curve := pgp.Config{KeyFile: g.file(g.run("", "--export-secret-subkeys", "curve@")), Passphrase: passphrase}
	both := pgp.Config{KeyFile: g.file(g.run("", "-a", "--export-secret-keys", "curve@") + g.run("", "-a", "--export-secret-keys", "rsa@")), Passphrase: passphrase}
	fromRSA := both
	fromRSA.SignedBy = g.file(g.run("", "-a", "--export", "rsa@"))
	sealed := g.run(people+strings.Repeat("3,Cy\n", 20_000), "-e", "-z", "0", "-r", "curve@")

	t.Run("sound files", func(t *testing.T) {
		for _, c := range []struct {
			name, content string
			config        pgp.Config
		}{
			{"t.csv.gpg", g.run(people, "-e", "-r", "curve@"), curve},
			{"t.csv.PGP", g.run(people, "-e", "-r", "rsa@", "--compress-algo", "bzip2") + "\n", both},
			{"t.asc", "Here it is:\n" + g.run(people, "-ea", "-r", "rsa@", "-r", "curve@"), curve},
			{"t.gpg", g.run(people, "-e", "--throw-keyids", "-r", "curve@"), both},
			{"t.gpg", g.run(people, "-es", "-r", "curve@", "-u", "rsa@"), curve},
			{"t.zip.gpg", g.run(readtest.Zip("p.csv", people), "-es", "-r", "curve@", "-u", "rsa@"), fromRSA},
			{"t.asc", g.run(people, "-sat", "-u", "rsa@"), pgp.Config{SignedBy: fromRSA.SignedBy}},
			{"t.gpg", g.run(people, "-c"), pgp.Config{Passphrase: passphrase}},
			{"t.csv", people, curve},
		} {
			got := load(t, c.config, c.name, strings.NewReader(c.content))
			require.NoError(t, got.Err, c.name)
			assert.Equal(t, []string{"2:1|Zoë", "3:2|Ben"}, got.Rows, c.name)
		}
	})

	t.Run("refusals name the cause", func(t *testing.T) {
		rsaID := regexp.MustCompile(`(?m)^pub(?::[^:]*){3}:(\w+)`).FindStringSubmatch(g.run("", "--with-colons", "-k", "rsa@"))[1]
		armoured := g.run(people, "-ea", "-r", "curve@")
		signed := g.run(people, "-s", "-z", "0", "-u", "rsa@")
		for i, c := range []struct {
			name, content, want string
			config              pgp.Config
		}{
			{"t.gpg", g.run(people, "-e", "-r", "rsa@"), "encrypted for key " + rsaID, curve},
			{"t.gpg", sealed[:len(sealed)-1] + string([]byte{^sealed[len(sealed)-1]}), "corrupt", curve},
			{"t.gpg", sealed[:len(sealed)-10], "cut short", curve},
			{"t.gpg", sealed[:len(sealed)/2], "cut short", curve},
			{"t.gpg", sealed[:40], "cut short", curve},
			{"t.asc", armoured[:len(armoured)-70], "cut short", curve},
			{"t.gpg", sealed + sealed, "goes on after", curve},
			{"t.asc", armoured + armoured, "goes on after", curve},
			{"t.gpg", people, "not in the OpenPGP format", curve},
			{"t.csv", sealed, "encrypted or signed with OpenPGP", curve},
			{"t.gpg", sealed, "not signed", fromRSA},
			{"t.csv", people, "not signed", fromRSA},
			{"t.gpg", g.run(people, "-es", "-r", "curve@", "-u", "curve@"), "not in signed_by", fromRSA},
			{"t.gpg", strings.Replace(signed, "Ben", "Bea", 1), "signature does not hold", fromRSA},
			{"t.gpg", signed[:strings.Index(signed, "Ben")+4], "signature does not hold", fromRSA},
			{"t.asc", g.run(people, "--clearsign", "-u", "rsa@"), "SIGNED MESSAGE", fromRSA},
		} {
			got := load(t, c.config, c.name, strings.NewReader(c.content))
			assert.ErrorContains(t, got.Err, c.want, i)
		}
	})

	t.Run("the end is checked though the rows stop before it", func(t *testing.T) {
		got := load(t, curve, "t.gpg", strings.NewReader(sealed[:len(sealed)-10]), source.StopAt("^2"))
		assert.ErrorContains(t, got.Err, "cut short")
	})

	t.Run("a failed download is not a damaged file", func(t *testing.T) {
		lost := errors.New("connection lost")
		for _, n := range []int{600, len(sealed) - 100, len(sealed)} {
			err := load(t, curve, "t.gpg", io.MultiReader(strings.NewReader(sealed[:n]), iotest.ErrReader(lost))).Err
			require.ErrorIs(t, err, lost, n)
			failed, _ := errors.AsType[*etl.Error](err)
			assert.Equal(t, etl.Retrieve, failed.Phase)
		}
	})

	t.Run("no plain text reaches the disk", func(t *testing.T) {
		folder := t.TempDir()
		t.Setenv("TMPDIR", folder)
		wrapper, err := pgp.New(curve)
		require.NoError(t, err)
		content := g.run(strings.Repeat(`{"name":"confidential"}`+"\n", 50_000), "-e", "-r", "curve@")
		reader, err := source.Reader("t.jsonl.gpg", strings.NewReader(content), source.Wrappers(wrapper)).Open(t.Context())
		require.NoError(t, err)
		defer reader.Close()
		_, err = reader.Header(etl.Want{Others: true}) // which takes a first pass, from a temporary copy
		require.NoError(t, err)
		copies := openFilesIn(t, folder)
		require.Len(t, copies, 1)
		assert.Greater(t, len(copies[0]), 1<<20)
		assert.False(t, strings.Contains(copies[0], "confidential"))
	})

	t.Run("keys are checked at once", func(t *testing.T) {
		for want, config := range map[string]pgp.Config{
			"give its passphrase":   {KeyFile: curve.KeyFile},
			"does not unlock":       {KeyFile: curve.KeyFile, Passphrase: "secret barley"},
			"holds a public key":    {KeyFile: fromRSA.SignedBy},
			"does not hold OpenPGP": {SignedBy: g.file("secret barley")},
			"not the key itself":    {KeyFile: "-----BEGIN PGP PRIVATE KEY BLOCK-----\nsecret barley"},
			"needs key_file":        {},
		} {
			_, err := pgp.New(config)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "barley")
		}
	})
}

// A wrong passphrase decrypts a file to noise, and now and then to noise that starts like a packet.
func TestEveryWrongPassphraseIsNamed(t *testing.T) {
	sealed, err := os.ReadFile("testdata/passphrase.csv.asc")
	require.NoError(t, err)
	require.NoError(t, load(t, pgp.Config{Passphrase: passphrase}, "t.asc", bytes.NewReader(sealed)).Err)
	for i := range 1000 {
		got := load(t, pgp.Config{Passphrase: fmt.Sprint("barley ", i)}, "t.asc", bytes.NewReader(sealed))
		assert.ErrorContains(t, got.Err, "passphrase other than", i)
	}
}

// openFilesIn returns the content of the files in a folder that the process has open, though they have lost their names.
func openFilesIn(t *testing.T, folder string) (contents []string) {
	const descriptors = "/proc/self/fd"
	entries, err := os.ReadDir(descriptors)
	if err != nil {
		t.Skip(err)
	}
	for _, entry := range entries {
		path := fmt.Sprint(descriptors, "/", entry.Name())
		if target, _ := os.Readlink(path); strings.HasPrefix(target, folder) {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			contents = append(contents, string(content))
		}
	}
	return contents
}
