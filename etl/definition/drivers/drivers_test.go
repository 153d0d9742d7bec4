package drivers_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/definition/drivers"
)

func parse(t *testing.T, set *drivers.Set, location, destination string) (*definition.Definition, error) {
	options := set.Options()
	options.Dir = t.TempDir()
	d, err := definition.Parse(fmt.Appendf(nil, `{name: a, location: %s, destination: %q,
files: [{name: t.xlsx, format: xlsx, loads: [{table: t, mode: REPLACE, columns: {tel: {transform: [{phone: BE}, {phone: {country_from: land}}]}}}]}]}`, location, destination), options)
	made, _ := os.ReadDir(options.Dir)
	assert.Empty(t, made)
	return d, err
}

// The names under .invalid never resolve, so a driver that connected would fail.
func TestEveryDriverIsThereAndNoneConnects(t *testing.T) {
	set := drivers.New()
	for _, location := range []string{
		`{url: "sftp://u:hunter2@host.invalid/in", host_key: "SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU"}`,
		`"ftp://u:hunter2@host.invalid/in"`, `"ftps://u:hunter2@host.invalid/in"`,
		`{url: "ftps://u:hunter2@host.invalid/in", implicit_tls: true}`,
		`{url: "https://host.invalid/in", headers: {Authorization: Bearer hunter2}}`, `"http://u:hunter2@host.invalid/in"`,
		`{url: "gs://bucket/in", endpoint: "https://host.invalid"}`,
		`{url: "s3://bucket/in", region: eu-west-1, endpoint: "https://host.invalid"}`,
		`{url: "azblob://container/in", connection_string: "AccountName=a;AccountKey=aGk=;EndpointSuffix=invalid"}`,
		`{url: "azfile://share/in", connection_string: "AccountName=a;AccountKey=aGk=;EndpointSuffix=invalid"}`,
	} {
		d, err := parse(t, set, location, "sqlite:a.db")
		require.NoError(t, err, location)
		assert.NotContains(t, fmt.Sprint(d.Job.Location), "hunter2")
	}
	for _, url := range []string{"postgres://u@host.invalid/db", "postgresql://u@host.invalid/db"} {
		first, err := parse(t, set, "in", url)
		require.NoError(t, err)
		second, err := parse(t, set, "in", url)
		require.NoError(t, err)
		assert.True(t, first.Job.Destination == second.Job.Destination, "jobs share a pool")
	}
	assert.NoError(t, set.Close())
}

func TestNoDriversMistakeShowsASecret(t *testing.T) {
	set := drivers.New()
	defer set.Close()
	for _, c := range [][2]string{
		{`"sftp://u:hunter2/x@host.invalid"`, "csv:out"}, {`"ftp://u:hunter2%zz@host.invalid"`, "csv:out"},
		{`{url: "sftp://u@host.invalid", key_file: none, passphrase: hunter2}`, "csv:out"},
		{`{url: "azblob://container", connection_string: hunter2}`, "csv:out"}, {`"s3://key:hunter2@bucket"`, "csv:out"},
		{"in", "postgres:u:hunter2@h"}, {"in", "sqlite://u:hunter2@h"}, {"in", "postgres://u:hunter2/x@host.invalid/db"}, {"in", "postgres://u@host.invalid:port/db?password=hunter2"},
	} {
		_, err := parse(t, set, c[0], c[1])
		require.Error(t, err, c)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
