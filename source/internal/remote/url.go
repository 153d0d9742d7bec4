package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// An Address is a location's URL, taken apart.
type Address struct {
	Scheme, User, Password string
	// Host is a server, with any port, or else a bucket, container or share.
	Host string
	// Path is decoded, and has lost the slash that follows the host.
	Path string
	// Label is the URL without its password.
	Label string
}

// Parse reads a URL with one of the schemes. Its errors repeat no part of it: where
// a password holds a character that it should not, any part may be the password.
func Parse(raw string, schemes ...string) (Address, error) {
	scheme, rest, _ := strings.Cut(raw, "://")
	if !slices.Contains(schemes, strings.ToLower(scheme)) {
		return Address{}, fmt.Errorf("the URL must start with %s://", strings.Join(schemes, ":// or "))
	}
	_, folder, _ := strings.Cut(rest, "/")
	u, err := url.Parse(raw)
	if err != nil || strings.ContainsAny(rest, "?#") || strings.Contains(folder, "@") {
		return Address{}, errors.New("the URL cannot be read: in a password or a folder, write % as %25, # as %23, ? as %3F and @ as %40, and in a password / as %2F and a space as %20")
	}
	if u.Hostname() == "" {
		return Address{}, errors.New("the URL names nothing after ://")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16); err != nil || port == 0 {
		return Address{}, errors.New("the URL's port must be from 1 to 65535")
	}
	a := Address{Scheme: u.Scheme, User: u.User.Username(), Host: u.Host, Path: strings.TrimPrefix(u.Path, "/")}
	a.Password, _ = u.User.Password()
	if strings.ContainsAny(a.User+a.Password+a.Path, "\r\n\x00") {
		return Address{}, errors.New("the URL holds a line break or a NUL")
	}
	a.Label = a.Scheme + "://"
	if a.User != "" {
		a.Label += url.User(a.User).String() + "@"
	}
	a.Label += u.Host + u.Path
	return a, nil
}

// ParseBucket is [Parse] for a URL whose host is a bucket, a container or a share.
func ParseBucket(raw string, schemes ...string) (Address, error) {
	a, err := Parse(raw, schemes...)
	if err == nil && (a.User != "" || a.Password != "" || strings.Contains(a.Host, ":")) {
		return Address{}, fmt.Errorf("an %s:// URL takes no user, password or port", a.Scheme)
	}
	return a, err
}

// Server returns the host with a port, which is the given one if the URL has none.
func (a Address) Server(port string) string {
	u := url.URL{Host: a.Host}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

// Key cleans a path within a bucket or share: it has no slash at either end, and the root is empty.
func Key(folder string) string { return path.Clean("/" + folder)[1:] }

// Prefix returns what the keys of a folder's files start with.
func Prefix(folder string) string { return strings.TrimPrefix(Key(folder)+"/", "/") }

// NameIn returns the name of a listed key, or of the folder that it is the prefix of, in the folder with a prefix.
func NameIn(prefix, key string) string {
	return strings.TrimSuffix(strings.TrimPrefix(key, prefix), "/")
}
