package notify

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

var keep = flag.String("mails", "", "a folder in which to keep the sample mails, to look at")

func write(t *testing.T, r job.Record) content {
	t.Helper()
	l, err := newReport(r, Settings{
		Reload: func(name string) string { return "flatfeed run /etc/flatfeed/crm.yaml --file /srv/rejects/" + name },
		Rerun: func(o job.Options) string {
			return "flatfeed run /etc/flatfeed/crm.yaml --date " + o.Date.Format(time.DateOnly) +
				map[bool]string{true: " --force"}[o.Force] + map[bool]string{true: " --accept-header"}[o.AcceptHeader]
		},
	}).render()
	require.NoError(t, err)
	return l
}

func TestLetters(t *testing.T) {
	const customers, tickets = "customers_20220831.csv", "tickets_20220831.csv"
	down := record(job.Failed)
	down.Failure = job.Failure{Error: "the database is not reachable", Transient: true}
	killed := record(job.Failed, loaded(customers, "customers"))
	killed.Error = "the process ended before the execution did"
	late := record(job.Failed, missing(customers, false))
	late.Deadline = late.StartedAt
	late.Files[0].Error = "the deadline has passed, and customers_20220831.csv.done is not in inbox"
	unchecked := record(job.Failed)
	unchecked.Deadline = unchecked.StartedAt
	unchecked.Error = "connection refused"
	guarded := func(setting string) job.Record {
		file := failed(tickets, "a guard held it back", false)
		file.Setting = setting
		return record(job.Failed, file)
	}
	unsure := counted(customers, "customers", etl.Sync, etl.Counters{Unchanged: 9})
	unsure.Status, unsure.Loads[0].Status, unsure.Loads[0].Error = job.Warning, job.Warning, "nothing was removed, since a key could not be read"
	unstored := record(job.Warning, loaded(customers, "customers"))
	unstored.Error = "the loads stand, but the record could not be stored"
	for name, c := range map[string]struct {
		record  job.Record
		subject string
		says    []string
	}{
		"success": {record(job.Success, loaded(customers, "customers"), loaded(tickets, "tickets")),
			"[SUCCESS] crm: 24,960 rows loaded", []string{"Nothing.", "2,170", "tickets", "2022-08-31"}},
		"warning": {record(job.Warning, loaded(tickets, "tickets"), withRejects(customers, "Date of birth")),
			"[WARNING] crm: 43 of 24,960 rows rejected",
			[]string{"24,917 rows loaded.", "--file /srv/rejects/crm/customers_20220831", "40 rows", "Date of birth: the value is not valid", "INVALID_FIELD_VALUE", "5f2c91ab.reject.csv", "Fax"}},
		"missing-required": {record(job.Failed, missing(customers, false), job.FileRecord{Name: tickets, Status: job.Skipped}),
			"[FAILED] crm: Required file customers_20220831.csv is missing", []string{"Nothing was loaded.", "Missing (required)"}},
		"missing-optional": {record(job.Success, loaded(customers, "customers"), missing(tickets, true)),
			"[SUCCESS] crm: 12,480 rows loaded, 1 optional file missing", []string{"Optional file tickets_20220831.csv is missing.", "If you expected"}},
		"failed": {record(job.Failed, loaded(customers, "customers"), failed(tickets, `the header does not fit: there is no column "id"`, false)),
			"[FAILED] crm: Could not load tickets_20220831.csv", []string{"12,480 rows loaded", "the header does not fit", "deliver it again"}},
		"down": {down, "[FAILED] crm: The run could not be completed", []string{"the database is not reachable", "cannot be reached"}},
		"left-behind": {record(job.Warning, job.FileRecord{Name: customers, Status: job.Warning, Failure: job.Failure{Error: "it was left behind", Setting: "date"}, Date: "2022-08-29"}),
			"[WARNING] crm: File customers_20220831.csv needs attention", []string{"it was left behind", "--date 2022-08-29", "Nothing was loaded."}},
		"shrank": {record(job.Success, counted(customers, "customers", etl.Replace, etl.Counters{Cleared: 10000, Created: 1000})),
			"[SUCCESS] crm: Table customers shrank by 9,000 rows", []string{"1,000 rows loaded.", "max_removed"}},
		"refilled": {record(job.Success, counted("a.csv", "t", etl.Replace, etl.Counters{Cleared: 10, Created: 4}), counted("b.csv", "t", etl.Append, etl.Counters{Created: 6})),
			"[SUCCESS] crm: 10 rows loaded", []string{"Nothing."}},
		"synced": {record(job.Success, counted(customers, "customers", etl.Sync, etl.Counters{Created: 7, Unchanged: 90, Removed: 5})),
			"[SUCCESS] crm: 97 rows loaded", []string{"5 stored rows removed"}},
		"deleted": {record(job.Success, counted(customers, "customers", etl.Delete, etl.Counters{Deleted: 5})),
			"[SUCCESS] crm: Table customers shrank by 5 rows", []string{"5 rows deleted."}},
		"unsure": {record(job.Warning, unsure), "[WARNING] crm: File customers_20220831.csv needs attention", []string{"nothing was removed", "9 rows loaded."}},
		"warned": {record(job.Warning, withWarnings("orders.csv")),
			"[WARNING] crm: Warnings for 3 rows", []string{"line 12", "must be under 10000", "2 more rows", "80 rows loaded.", "20 rows skipped."}},
		"two-reject-files": {record(job.Warning, withRejects("a.csv", "born"), withRejects("b.csv", "born")),
			"[WARNING] crm: 86 of 24,960 rows rejected", []string{"--file /srv/rejects/crm/"}},
		"pushed":    {record(job.Warning, withRejects(pushedName, "born")), "[WARNING] crm: 43 of 12,480 rows rejected", []string{"push them again"}},
		"deadline":  {late, "[FAILED] crm: The deadline of 2022-08-31 02:00 UTC was missed", []string{"customers_20220831.csv has not loaded.", ".done is not in inbox"}},
		"unchecked": {unchecked, "[FAILED] crm: The deadline of 2022-08-31 02:00 UTC could not be checked", []string{"connection refused"}},
		"killed":    {killed, "[FAILED] crm: The run could not be completed", []string{"the process ended", "At least 12,480 rows loaded."}},
		"unstored":  {unstored, "[WARNING] crm: Note: the loads stand, but the record could not be stored", []string{"nothing to load again"}},
		"force":     {guarded("force"), "[FAILED] crm: Could not load tickets_20220831.csv", []string{"--date 2022-08-31 --force"}},
		"header":    {guarded("accept_header"), "[FAILED] crm: Could not load tickets_20220831.csv", []string{"--date 2022-08-31 --accept-header"}},
		"skipped":   {record(job.Skipped, job.FileRecord{Name: tickets, Status: job.Skipped}), "[SKIPPED] crm: Nothing new to load", nil},
	} {
		t.Run(name, func(t *testing.T) {
			l := write(t, c.record)
			assert.Equal(t, c.subject, l.subject)
			for _, body := range []string{l.text, l.html} {
				for _, words := range c.says {
					assert.Contains(t, body, words)
				}
				assert.NotContains(t, body, cell)
				assert.Equal(t, slices.Contains([]string{"success", "skipped", "refilled", "synced", "deleted"}, name), strings.Contains(body, "Nothing."), "whether there is nothing to do")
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

func TestAMailNamesAFileThatWaitsForItsMarker(t *testing.T) {
	r := record(job.Success, loaded("a.csv", "customers"))
	r.Waiting = []string{"b.csv is there, but its marker b.csv.done is not"}
	s := newSummary(r, Settings{})
	assert.Contains(t, s.Facts, "Not loaded yet: b.csv is there, but its marker b.csv.done is not.")
	assert.Contains(t, s.Steps[0].Text, "marker")
}
