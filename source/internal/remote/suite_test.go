package remote_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/sourcetest"
)

func TestSuite(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		sourcetest.RunLocation(t, func(t *testing.T) source.Location { return s.open(t, way{retry: quick}) })
	})
}

// The folders are those that .ci/servers makes, which belong to another user.
func TestRights(t *testing.T) {
	for _, name := range []string{"OpenSSH", "vsftpd", "vsftpd-TLS"} {
		t.Run(name, func(t *testing.T) {
			ctx, home := t.Context(), servers[name](t).open(t, way{folder: "."})
			for folder, want := range map[string]error{"closed": fs.ErrPermission, "closed/in": fs.ErrPermission, "unlisted": fs.ErrPermission, "absent/in": fs.ErrNotExist} {
				_, err := home.List(ctx, folder)
				isOnly(t, err, want)
			}
			for file, want := range map[string]error{"closed/a.csv": fs.ErrPermission, "read-only/private.csv": fs.ErrPermission, "read-only/absent.csv": fs.ErrNotExist} {
				_, err := read(t, home, file)
				isOnly(t, err, want)
			}
			isOnly(t, home.Put(ctx, "read-only/new.csv", section("a")), fs.ErrPermission)
			isOnly(t, home.Put(ctx, "read-only/new/new.csv", section("a")), fs.ErrPermission)
			isOnly(t, home.Rename(ctx, "read-only/open.csv", "read-only/open.csv.ok"), fs.ErrPermission)
			isOnly(t, home.Remove(ctx, "read-only/open.csv"), fs.ErrPermission)
			holds(t, home, "read-only/open.csv", "id\n")
		})
	}
}

// The links are those that .ci/servers makes.
func TestLinks(t *testing.T) {
	for _, name := range []string{"OpenSSH", "vsftpd", "ProFTPD", "Pure-FTPd"} {
		t.Run(name, func(t *testing.T) {
			home := servers[name](t).open(t, way{folder: "."})
			want, err := home.Stat(t.Context(), "links/to file.csv")
			require.NoError(t, err)
			assert.EqualValues(t, len("id\n"), want.Size)
			files, err := home.List(t.Context(), "links")
			require.NoError(t, err)
			assert.Equal(t, []source.FileInfo{want}, files)
			folders, err := home.(source.FolderLister).Folders(t.Context(), "links")
			require.NoError(t, err)
			assert.Equal(t, []string{"links/real"}, folders)
		})
	}
}

// The folder has more files than .ci/servers lets Pure-FTPd list.
func TestTruncatedListing(t *testing.T) {
	_, err := servers["Pure-FTPd"](t).open(t, way{folder: "."}).List(t.Context(), "crowded")
	assert.ErrorContains(t, err, "truncated the listing")
}

// isOnly checks that an error is of one kind, and says so in words.
func isOnly(t *testing.T, err, want error) {
	t.Helper()
	for kind, words := range map[error]string{fs.ErrNotExist: "not there", fs.ErrPermission: "not allowed", source.ErrUnreachable: "not reachable"} {
		if errors.Is(want, kind) {
			assert.ErrorIs(t, err, kind)
			assert.ErrorContains(t, err, words)
		} else {
			assert.NotErrorIs(t, err, kind)
		}
	}
}
