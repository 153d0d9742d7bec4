package ftp_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	client "github.com/jlaffaye/ftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/ftp"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
	"github.com/flatfeed/flatfeed/source/sourcetest"
)

func open(t *testing.T, url, caFile string) source.Remote {
	location, err := ftp.Open(url, ftp.Config{CAFile: caFile, Retry: source.Retry{Backoff: 1}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = location.Close() })
	return location
}

func section(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

// listening counts the commands that hold a word.
func listening(s *testserver.FTP, word string) *atomic.Int64 {
	count := new(atomic.Int64)
	s.Heard = func(line string) {
		if strings.Contains(line, word) {
			count.Add(1)
		}
	}
	return count
}

func TestFTPSNeverFallsBack(t *testing.T) {
	for want, s := range map[string]*testserver.FTP{"does not offer TLS": {}, "ca_file": {TLS: true}} {
		logins := listening(s, testserver.User)
		_, err := open(t, "ftps://loader:"+testserver.Password+"@"+s.Start(t).Address, "").List(t.Context(), ".")
		assert.ErrorIs(t, err, fs.ErrPermission)
		assert.ErrorContains(t, err, want)
		assert.Zero(t, logins.Load())
	}
}

func TestNamesNeverBecomeCommands(t *testing.T) {
	s := new(testserver.FTP)
	smuggled := listening(s, "victim")
	ctx, location := t.Context(), open(t, s.Start(t).URL(), "")
	require.NoError(t, location.Put(ctx, "a.csv", section("a")))
	for _, name := range []string{"a\r\nDELE victim", "a\nDELE victim", "a\rDELE victim", "a\nDELE victim/b", "\xffvictim"} {
		_, listErr := location.List(ctx, name)
		_, statErr := location.Stat(ctx, name)
		_, openErr := location.Open(ctx, name)
		for _, err := range []error{
			listErr, statErr, openErr, location.Put(ctx, name, section("a")), location.Remove(ctx, name),
			location.Rename(ctx, name, "b.csv"), location.Rename(ctx, "a.csv", name),
		} {
			assert.ErrorIs(t, err, fs.ErrInvalid)
		}
	}
	assert.Zero(t, smuggled.Load())
	left, err := os.ReadDir(s.Home)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestTransfersThatEndEarlyWithSuccess(t *testing.T) {
	const content = "id\n1\n2\n3\n"
	for name, c := range map[string]struct {
		server *testserver.FTP
		want   error
	}{
		"plain":          {server: &testserver.FTP{}},
		"TLS":            {server: &testserver.FTP{TLS: true}},
		"with no resume": {&testserver.FTP{Old: true}, source.ErrUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.server.Start(t)
			location := open(t, s.URL(), s.CAFile)
			require.NoError(t, os.WriteFile(filepath.Join(s.Home, "a.csv"), []byte(content), 0o600))
			s.Limit.Store(5)
			assert.ErrorContains(t, location.Put(t.Context(), "a.csv", section("a longer file")), "stored 5 of 13 bytes")

			reader, err := location.Open(t.Context(), "a.csv")
			require.NoError(t, err)
			defer reader.Close()
			got, err := io.ReadAll(reader)
			assert.ErrorIs(t, err, c.want)
			assert.Equal(t, c.want == nil, string(got) == content)
		})
	}
}

func TestImplicitTLS(t *testing.T) {
	s := (&testserver.FTP{TLS: true, Implicit: true}).Start(t)
	location, err := ftp.Open(s.URL(), ftp.Config{CAFile: s.CAFile, ImplicitTLS: true})
	require.NoError(t, err)
	defer location.Close()
	require.NoError(t, location.Put(t.Context(), "a.csv", section("a")))
	assert.FileExists(t, filepath.Join(s.Home, "a.csv"))
}

func TestBlockedEPSVFallsBackToPASV(t *testing.T) {
	s := &testserver.FTP{BlockedEPSV: true}
	tries := listening(s, "EPSV")
	location, err := ftp.Open(s.Start(t).URL(), ftp.Config{Retry: source.Retry{Timeout: 700 * time.Millisecond, Backoff: 1}})
	require.NoError(t, err)
	defer location.Close()
	require.NoError(t, location.Put(t.Context(), "a.csv", section("a")))
	files, err := location.List(t.Context(), ".")
	require.NoError(t, err)
	assert.Len(t, files, 1)
	assert.EqualValues(t, 1, tries.Load())
}

func TestATruncatedListingIsNoListing(t *testing.T) {
	for _, facts := range []bool{false, true} {
		s := (&testserver.FTP{Truncated: true, MLSD: facts}).Start(t)
		_, err := open(t, s.URL(), "").List(t.Context(), ".")
		assert.ErrorContains(t, err, "truncated the listing")
	}
}

func TestLinksAreListedAsTheirTargets(t *testing.T) {
	s := (&testserver.FTP{MLSD: true}).Start(t)
	location := open(t, s.URL(), "")
	require.NoError(t, location.Put(t.Context(), "store/the file", section("id\n")))
	for name, target := range map[string]string{"a b.csv": "store/the file", "folder": "store", "broken.csv": "absent"} {
		if err := os.Symlink(target, filepath.Join(s.Home, name)); err != nil {
			t.Skip(err)
		}
	}
	want, err := location.Stat(t.Context(), "a b.csv")
	require.NoError(t, err)
	files, err := location.List(t.Context(), ".")
	require.NoError(t, err)
	assert.Equal(t, []source.FileInfo{want}, files)
}

func TestPaths(t *testing.T) {
	s := new(testserver.FTP).Start(t)
	require.NoError(t, open(t, s.URL()+"/in%20%231", "").Put(t.Context(), "a.csv", section("a")))
	assert.FileExists(t, filepath.Join(s.Home, "in #1", "a.csv"))
	_, err := open(t, s.URL()+"//in%20%231/", "").Stat(t.Context(), "a.csv")
	assert.NoError(t, err)
}

func TestOpenChecksCAFile(t *testing.T) {
	_, err := ftp.Open("ftp://127.0.0.1", ftp.Config{CAFile: "ca.pem"})
	assert.ErrorContains(t, err, "needs an ftps:// URL")
	_, err = ftp.Open("ftps://127.0.0.1", ftp.Config{CAFile: "ftp.go"})
	assert.ErrorContains(t, err, "holds no certificate")
}

func TestOwnClient(t *testing.T) {
	sourcetest.RunLocation(t, func(t *testing.T) source.Location {
		s := new(testserver.FTP).Start(t)
		location := ftp.New(func(ctx context.Context) (*client.ServerConn, error) {
			conn, err := client.Dial(s.Address, client.DialWithContext(ctx))
			if err != nil {
				return nil, err
			}
			return conn, conn.Login(testserver.User, testserver.Password)
		}, "in", source.Retry{})
		t.Cleanup(func() { _ = location.Close() })
		return location
	})
}
