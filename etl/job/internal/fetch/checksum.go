package fetch

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/flatfeed/flatfeed/source"
)

// maxChecksumFile bounds what is read of a checksum file, which may list many files.
const maxChecksumFile = 8 << 20

// ReadChecksums returns the text of a checksum file.
func ReadChecksums(ctx context.Context, location source.Location, name string) (string, error) {
	file, err := location.Open(ctx, name)
	if err != nil {
		return "", fmt.Errorf("fetching the checksum %s: %w", name, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxChecksumFile))
	if err != nil {
		return "", fmt.Errorf("fetching the checksum %s: %w", name, err)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}

// A checksum file's lines are a digest and maybe a name, or in the style of BSD the other way round.
const (
	gnuLine = `^\\?(?P<digest>[[:xdigit:]]{64}|[[:xdigit:]]{32})(?:\s+\*?(?P<name>.*))?$`
	bsdLine = `^[\w-]+ ?\((?P<name>.*)\) ?= (?P<digest>[[:xdigit:]]{64}|[[:xdigit:]]{32})$`
)

// digestFor returns, in lower case, the digest that a checksum file has for a name, or else its only one.
func digestFor(name, checksums string) string {
	styles := []*regexp.Regexp{regexp.MustCompile(gnuLine), regexp.MustCompile(bsdLine)}
	var all []string
	for line := range strings.Lines(checksums) {
		for _, style := range styles {
			parts := style.FindStringSubmatch(strings.TrimSpace(line))
			if parts == nil {
				continue
			}
			all = append(all, strings.ToLower(parts[style.SubexpIndex("digest")]))
			if path.Clean(parts[style.SubexpIndex("name")]) == path.Base(name) {
				return all[len(all)-1]
			}
		}
	}
	if len(all) != 1 {
		return ""
	}
	return all[0]
}

// A MismatchError says that a file and its checksum have both been fetched, and do not agree.
type MismatchError struct{ error }

// Check fails unless the content has the SHA-256 or MD5 digest that the text of a checksum file gives for it.
func (c *Content) Check(ctx context.Context, checksumFile, checksums string) error {
	want := digestFor(c.Info.Name, checksums)
	if want == "" {
		return MismatchError{fmt.Errorf("the checksum %s has no SHA-256 or MD5 digest for %s", checksumFile, c.Info.Name)}
	}
	whole, err := c.Hold(ctx)
	if err != nil {
		return err
	}
	digest := sha256.New()
	if len(want) == hex.EncodedLen(md5.Size) {
		digest = md5.New()
	}
	if _, err := io.Copy(digest, whole); err != nil {
		return err
	}
	if got := hex.EncodeToString(digest.Sum(nil)); got != want {
		return MismatchError{fmt.Errorf("%s has the digest %s, and its checksum %s says %s: one of them is cut, changed or stale", c.Info.Name, got, checksumFile, want)}
	}
	return nil
}
