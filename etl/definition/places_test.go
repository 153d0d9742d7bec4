package definition_test

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/definition"
)

func TestEnvironment(t *testing.T) {
	h := newHost(t)
	h.env = map[string]string{"PASSWORD": "p/w#1@ %zz%41", "DB": "postgres://u:a%2Fb@h/${PASSWORD}"}
	d := h.parse(over("name: ${DB}\nlocation: sftp://u:${PASSWORD}@h/in\ndestination: ${DB}\nrejects: {location: '$${DB}'}"))
	u, err := url.Parse(h.remotes[0][0])
	require.NoError(t, err)
	password, _ := u.User.Password()
	assert.Equal(t, []string{"h", "p/w#1@ %zzA"}, []string{u.Host, password})
	assert.Equal(t, []string{h.env["DB"]}, h.addresses, "a variable's value is taken as it is")
	assert.Equal(t, "${DB}", d.Job.Name, "only places and notify are filled in")
	assert.Equal(t, filepath.Join(h.Dir, "${DB}"), d.RejectFolder())
}

func TestNoMistakeShowsASecret(t *testing.T) {
	for _, text := range []string{
		"location: gopher://u:hunter2@h", "location: sftp:/u:hunter2@h", "location: ' sftp://u:hunter2@h'", "location: ${SECRET}://h://",
		"location: AccountName=a;AccountKey=hunter2", "location: ['sftp://u:hunter2@h']", "location: {sftp://u:hunter2@h}",
		"location: {url: 'sftp://h', passphrase:hunter2}", "location: {url: 'sftp://h', passphrase: a,hunter2}",
		"location: {url: 'sftp://h', passphrase: *hunter2}", "location: {url: 'sftp://h', passphrase: !hunter2 }", "location: sftp://u:${hunter2@h",
		"destination: mysql://u:hunter2@h", "destination: host=h password=hunter2", "destination: ${SECRET}",
		"notify: {email: {smtp: 'http://u:hunter2@h', from: a@b.example, to: a@b.example}}",
		"notify: {email: {smtp: 'smtp://h', from: '${SECRET}', to: a@b.example}}",
		"notify: {webhooks: [{url: 'ftp://h/hunter2', secret: '${SECRET}'}]}", "notify: {webhooks: [{url: 'https://h', secret: hunter2!}]}",
		"notify: {webhooks: ['https://h/hunter2']}",
	} {
		h := newHost(t)
		h.env["SECRET"] = "hunter2."
		assert.NotContains(t, fmt.Sprint(h.mistakes(over(text))), "hunter2", text)
	}
}

const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"

// restricted returns a host that has registered what its job crm uses, and that job.
func restricted(t *testing.T) (*host, *definition.Definition) {
	h := newHost(t)
	h.env["HOOK"] = "https://example.com/private"
	crm := h.parse(over(`name: crm
location: sftp://u:hunter2@h/in
notify:
  email: {smtp: "smtp://mail.example", from: etl@example.com, to: [a@example.com, b@example.com]}
  webhooks: [{url: "${HOOK}", secret: ` + secret + `}]`))
	h.Restricted, h.Registry, h.remotes, h.addresses = true, definition.RegistryOf(crm), nil, nil
	h.LookupEnv = func(name string) (string, bool) {
		t.Errorf("the variable %s was read", name)
		return "", false
	}
	t.Cleanup(func() { assert.Empty(t, append(h.addresses, make([]string, len(h.remotes))...), "a driver was called") })
	return h, crm
}

func TestRestrictedUsesWhatIsRegistered(t *testing.T) {
	h, crm := restricted(t)
	for _, text := range []string{"location: crm\ndestination: crm\nrejects: {location: crm}", "location: {url: 'sftp://u:hunter2@h/in'}"} {
		d := h.parse(over(text + "\nnotify: {email: {smtp: crm, to: b@example.com}, webhooks: [{url: crm}]}"))
		assert.Same(t, crm.Job.Location, d.Job.Location)
		assert.Same(t, crm.Job.Destination, d.Job.Destination)
		assert.Equal(t, crm.Job.Rejects.Location, d.Job.Rejects.Location)
		assert.Equal(t, crm.Notify.Webhooks, d.Notify.Webhooks)
		assert.Equal(t, []any{"smtp://mail.example", "etl@example.com", []string{"b@example.com"}}, []any{d.Notify.Email.SMTP, d.Notify.Email.From, d.Notify.Email.To})
	}
}

func TestRestrictedReachesNothingElse(t *testing.T) {
	file := func(keys string) string { return "files: [{" + keys + ", loads: [{table: t, mode: APPEND}]}]" }
	for _, text := range []string{
		"location: .", "location: crm/..", "location: rejects", "location: sftp://other.example", "location: ${HOOK}",
		"location: {url: crm, key_file: id}", "location: {url: crm, endpoint: 'http://other.example'}",
		"destination: sqlite:other.db", "destination: csv:out", "destination: postgres://other.example/db",
		"rejects: {location: other}", "rejects: {location: {url: crm, ca_file: ca.pem}}", "after: {move: ../out}",
		"notify: {email: {smtp: 'smtp://other.example', from: etl@example.com, to: a@example.com}}",
		"notify: {email: {smtp: crm, to: c@example.com}}", "notify: {email: {smtp: crm, from: c@example.com}}",
		"notify: {webhooks: [{url: 'https://other.example', secret: " + secret + "}]}", "notify: {webhooks: [{url: '${HOOK}'}]}",
		"notify: {webhooks: [{url: crm, secret: '${HOOK}'}]}", "vars: {a: '${HOOK}'}", "timezone: ../other",
		"notify: {email: {smtp: crm, ca_file: ca.pem}}", "notify: {email: {smtp: crm, oauth2: {token_url: 'https://other.example', client_id: a}}}",
		"location: https://other.example", "location: {url: crm, headers: {Host: other.example}}", "location: {url: crm, credentials_file: key.json}",
		file("name: t.csv, pgp: {key_file: us.key}"), file("name: t.csv, pgp: {signed_by: them.pub}"), file("name: t.csv, pgp: {passphrase: '${HOOK}'}"),
		file("glob: '../*.csv'"), file("name: t.csv, marker: ../done"), file("name: t.csv, marker: ./../../done"),
		"files: [{name: t.csv, loads: [{table: t, mode: APPEND, columns: {v: {lookup: {table: flatfeed_ledger, by: a, take: b}}}}]}]",
		"files: [{name: t.csv, loads: [{table: t, mode: APPEND, checks: [" + strings.Repeat("{rule: a + a + a + a + a > 1}, ", 1000) + "]}]}]",
		file("name: ../t.csv"), file("name: t.csv, folder: .."), file("name: t.csv, folder: '{{foreach:item}}', foreach: [a/../..]"),
		"vars: {f: ../t.csv}\n" + file("name: '{f}'"), "files: [{name: t.csv, loads: [{table: flatfeed_ledger, mode: REPLACE}]}]",
	} {
		t.Run(text[:min(len(text), 80)], func(t *testing.T) {
			h, _ := restricted(t)
			if text[:len("location")] != "location" {
				text += "\nlocation: crm"
			}
			mistakes := h.mistakes(over(text))
			assert.NotContains(t, fmt.Sprint(mistakes), "hunter2")
			assert.NotContains(t, fmt.Sprint(mistakes), "private")
		})
	}
	h, _ := restricted(t)
	h.Registry.Rejects = nil
	assert.Contains(t, h.mistakes(over("location: crm"))[0].Message, "rejects", "the default folder is not registered")
}

func TestRegistryDropsASpellingOfTwoPlaces(t *testing.T) {
	a, b := newHost(t), newHost(t)
	registry := definition.RegistryOf(a.parse(over("name: a\nlocation: in\ndestination: postgres://h/db")), b.parse(over("name: b\nlocation: in\ndestination: postgres://h/db")))
	assert.NotContains(t, registry.Locations, "in")
	assert.NotEqual(t, registry.Locations["a"], registry.Locations["b"])
	assert.Contains(t, registry.Destinations, "postgres://h/db")
}

func TestRestrictedRaisesNoLimit(t *testing.T) {
	for key, values := range map[string][2]string{
		"max_size": {"20GiB", "21GiB"}, "max_line": {"8MiB", "9MiB"}, "max_columns": {"16384", "16385"},
		"max_depth": {"100", "101"}, "max_entries": {"10000", "10001"}, "max_expansion": {"500", "501"},
	} {
		with := func(value string) string {
			return over("location: crm\nfiles: [{name: t.csv, limits: {" + key + ": " + value + "}, loads: [{table: t, mode: APPEND}]}]")
		}
		h, _ := restricted(t)
		h.parse(with(values[0]))
		assert.Contains(t, fmt.Sprint(h.mistakes(with(values[1]))), key+" cannot be raised")
	}
}
