package metrics_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/etl/telemetry/metrics"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

type unreachable struct{}

func (unreachable) Open(context.Context, string, etl.Access) (etl.Conn, error) {
	return nil, errors.New("connection refused")
}

// scrape returns the metrics of five jobs at 07:00 on 1 January 2000, each in the state that its name says.
func scrape(t *testing.T) (text string) {
	synctest.Test(t, func(t *testing.T) {
		runner := &schedule.Runner{}
		exporter, err := metrics.New(runner)
		require.NoError(t, err)
		var inbox source.MemoryDir
		inbox.Set("a.csv", "id\n1\n", time.Now())
		for name, change := range map[string]func(*schedule.Task){
			"well":   func(*schedule.Task) {},
			"failed": func(t *schedule.Task) { t.Job.Files[0].Name = "absent.csv" },
			"down":   func(t *schedule.Task) { t.Job.Destination = unreachable{} },
			"late":   func(t *schedule.Task) { t.Plan = schedule.Plan{Deadline: &schedule.Deadline{At: "06:00"}} },
			"owing":  func(t *schedule.Task) { t.Job.Recipients = func(job.Record) []string { return []string{"email"} } },
		} {
			task := schedule.Task{Plan: schedule.Plan{At: "02:00"}, Job: job.Job{
				Name: name, Location: &inbox, Destination: &sink.MemoryDestination{}, Tracer: exporter.Tracer(),
				Files: []job.File{{Name: "a.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append}}}},
			}}
			change(&task)
			require.NoError(t, runner.Set(task))
		}
		ctx, cancel := context.WithTimeout(t.Context(), 7*time.Hour)
		defer cancel()
		require.NoError(t, runner.Run(ctx))
		w := httptest.NewRecorder()
		exporter.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		require.Equal(t, http.StatusOK, w.Code)
		text = w.Body.String()
	})
	return text
}

func TestAScrape(t *testing.T) {
	text := scrape(t)
	for _, line := range []string{
		`flatfeed_executions_total{flatfeed_job="failed",flatfeed_status="FAILED"} 1`,
		`flatfeed_files_total{flatfeed_job="failed",flatfeed_status="MISSING"} 1`,
		`flatfeed_execution_duration_seconds_count{flatfeed_job="well",flatfeed_status="SUCCESS"} 1`,
		`flatfeed_job_last_success_timestamp_seconds{flatfeed_job="well"} 9.46692e+08`,
		`flatfeed_job_last_success_timestamp_seconds{flatfeed_job="failed"} 0`,
		`flatfeed_job_next_run_timestamp_seconds{flatfeed_job="well"} 9.467784e+08`,
		`flatfeed_notifications_owed{flatfeed_job="owing"} 1`,
		`flatfeed_job_up{flatfeed_job="down"} 0`,
	} {
		assert.Contains(t, text, line+"\n")
	}
	manual, err := os.ReadFile("../../../docs/monitoring.md")
	require.NoError(t, err)
	for _, metric := range regexp.MustCompile(`# TYPE (\S+)`).FindAllStringSubmatch(text, -1) {
		assert.True(t, strings.HasPrefix(metric[1], "flatfeed_") && strings.Contains(string(manual), "`"+metric[1]+"`"), "the manual lacks %s", metric[1])
	}
	rules, err := os.ReadFile("alerts.yml")
	require.NoError(t, err)
	assert.True(t, strings.Contains(strings.ReplaceAll(string(manual), "\r", ""), strings.ReplaceAll(string(rules), "\r", "")), "the manual has other rules than alerts.yml")
}

func promtool(t *testing.T, input string, args ...string) {
	path, err := exec.LookPath("promtool")
	if err != nil && os.Getenv("FLATFEED_TEST_SERVERS") != "required" {
		t.Skip("this needs promtool")
	}
	command := exec.CommandContext(t.Context(), path, args...)
	command.Stdin = strings.NewReader(input)
	said, err := command.CombinedOutput()
	require.NoError(t, err, "%s", said)
}

// The rules are run on a real scrape, held for two hours.
func TestAlertRules(t *testing.T) {
	text := scrape(t)
	promtool(t, text, "check", "metrics")
	promtool(t, "", "check", "rules", "alerts.yml")

	type object = map[string]any
	var series []object
	for _, sample := range regexp.MustCompile(`(?m)^(flatfeed_\S+) (\d+)$`).FindAllStringSubmatch(text, -1) {
		series = append(series, object{"series": sample[1], "values": sample[2] + "+0x120"})
	}
	var firing []object
	for _, alert := range [][2]string{
		{"FlatfeedJobFailing", "failed"}, {"FlatfeedJobFailing", "down"}, {"FlatfeedJobFailing", "late"},
		{"FlatfeedJobLate", "late"}, {"FlatfeedNotificationsOwed", "owing"},
	} {
		firing = append(firing, object{"labels": fmt.Sprintf(`ALERTS{alertname=%q,alertstate="firing",flatfeed_job=%q}`, alert[0], alert[1]), "value": 1})
	}
	rules, err := filepath.Abs("alerts.yml")
	require.NoError(t, err)
	test, err := json.Marshal(object{"rule_files": []string{rules}, "tests": []object{{
		"interval":     "1m",
		"input_series": series,
		"promql_expr_test": []object{
			{"expr": `ALERTS{alertstate="firing"}`, "eval_time": "10m", "exp_samples": []object{}},
			{"expr": `ALERTS{alertstate="firing"}`, "eval_time": "2h", "exp_samples": firing},
		},
	}}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "test.yml")
	require.NoError(t, os.WriteFile(path, test, 0o600))
	promtool(t, "", "test", "rules", path)
}
