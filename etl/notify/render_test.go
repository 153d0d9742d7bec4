package notify

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
)

var keep = flag.String("mails", "", "a folder in which to keep the sample mails, to look at")

func write(t *testing.T, r job.Record) content {
	t.Helper()
	l, err := newReport(r).render()
	require.NoError(t, err)
	return l
}

func TestLetters(t *testing.T) {
	const customers, tickets = "customers_20220831.csv", "tickets_20220831.csv"
	down := record(job.Failed)
	down.Failure = job.Failure{Error: "the database is not reachable", Transient: true}
	for name, c := range map[string]struct {
		record  job.Record
		subject string
		says    []string
	}{
		"success": {record(job.Success, loaded(customers, "customers"), loaded(tickets, "tickets")),
			"[SUCCESS] crm: 24,960 rows loaded", []string{"all is well", "2,170", "tickets", "2022-08-31"}},
		"warning": {record(job.Warning, loaded(tickets, "tickets"), withRejects(customers, "Date of birth")),
			"[WARNING] crm: 43 of 24,960 rows rejected",
			[]string{"24,917 other rows loaded.", "40 rows", "Date of birth: the value is not valid", "INVALID_FIELD_VALUE", "5f2c91ab.reject.csv", "Fax"}},
		"missing-required": {record(job.Failed, missing(customers, false), job.FileRecord{Name: tickets, Status: job.Skipped}),
			"[FAILED] crm: Required file customers_20220831.csv is missing", []string{"Nothing was loaded.", "Missing (required)"}},
		"missing-optional": {record(job.Success, loaded(customers, "customers"), missing(tickets, true)),
			"[SUCCESS] crm: 12,480 rows loaded, 1 optional file missing", []string{"Optional file tickets_20220831.csv is missing.", "If you expected"}},
		"failed": {record(job.Failed, loaded(customers, "customers"), failed(tickets, `the header does not fit: there is no column "id"`, false)),
			"[FAILED] crm: Could not load tickets_20220831.csv", []string{"12,480 other rows loaded", "the header does not fit", "deliver the file again"}},
		"down": {down, "[FAILED] crm: The run could not be completed", []string{"the database is not reachable", "can be reached"}},
		"left-behind": {record(job.Warning, job.FileRecord{Name: customers, Status: job.Warning, Failure: job.Failure{Error: "it was left behind"}}),
			"[WARNING] crm: File customers_20220831.csv needs attention", []string{"it was left behind", "Nothing was loaded."}},
		"skipped": {record(job.Skipped, job.FileRecord{Name: tickets, Status: job.Skipped}), "[SKIPPED] crm: Nothing new to load", nil},
	} {
		t.Run(name, func(t *testing.T) {
			l := write(t, c.record)
			assert.Equal(t, c.subject, l.subject)
			for _, body := range []string{l.text, l.html} {
				for _, words := range c.says {
					assert.Contains(t, body, words)
				}
				assert.NotContains(t, body, cell)
				assert.NotContains(t, body, "ZgotmplZ", "the template refused a value of our own")
			}
			if *keep != "" {
				require.NoError(t, os.WriteFile(filepath.Join(*keep, name+".html"), []byte(l.html), 0o666))
				require.NoError(t, os.WriteFile(filepath.Join(*keep, name+".txt"), []byte(l.subject+"\n\n"+l.text), 0o666))
			}
		})
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "<img src=x>\r\nBcc: x@example.com\u202e=?utf-8?q?a?=.csv"
	r := record(job.Failed, failed(name, name, false), withRejects(name, name), missing(name, true))
	r.Job = name
	l := write(t, r)
	assert.NotContains(t, l.html, "<img")
	assert.Contains(t, l.html, "&lt;img src=x&gt;")
	assert.False(t, strings.ContainsAny(l.subject, "\r\n\u202e"))
	assert.NotContains(t, l.subject, "=?")
	assert.NotContains(t, l.text, "\nBcc")
	assert.NotContains(t, l.text+l.html, "\u202e")
}

func TestALongRecordShowsItsWorst(t *testing.T) {
	r := record(job.Failed)
	for i := range 5000 {
		r.Files = append(r.Files, loaded(fmt.Sprint(i, ".csv"), "t"))
	}
	r.Files = append(r.Files, failed("last.csv", strings.Repeat("é", 1<<20), false))
	l := write(t, r)
	assert.Less(t, strings.Index(l.text, "File last.csv"), strings.Index(l.text, "File 0.csv"))
	assert.Contains(t, l.text, "File last.csv")
	assert.Contains(t, l.text, "4,981 more files")
	assert.Less(t, len(l.html), 50_000)
}
