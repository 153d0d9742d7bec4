package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
)

const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"

// A receiver is a transport that stands for every webhook, so that no test opens a socket or waits in real time.
type receiver struct {
	t      *testing.T
	answer func(r *http.Request, call int) (int, error)
	header http.Header

	mu    sync.Mutex
	calls []call
}

type call struct {
	at       time.Time
	host, id string
	event    event
	body     []byte
}

func (h *receiver) RoundTrip(r *http.Request) (*http.Response, error) {
	c := call{at: time.Now(), host: r.URL.Host, id: r.Header.Get("webhook-id")}
	c.body, _ = io.ReadAll(r.Body)
	verifier, _ := standardwebhooks.NewWebhook(secret)
	assert.NoError(h.t, verifier.Verify(c.body, r.Header))
	assert.NoError(h.t, json.Unmarshal(c.body, &c.event))
	h.mu.Lock()
	h.calls = append(h.calls, c)
	n := len(h.calls)
	h.mu.Unlock()
	status, err := h.answer(r, n)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: status, Header: h.header, Body: http.NoBody}, nil
}

func hooked(t *testing.T, answer func(*http.Request, int) (int, error), urls ...string) (*Sender, *receiver, func(job.Record)) {
	h := &receiver{t: t, answer: answer}
	sender := &Sender{Transport: h}
	var settings Settings
	for _, url := range urls {
		settings.Webhooks = append(settings.Webhooks, Webhook{url, secret})
	}
	observe, err := sender.Observer(settings)
	require.NoError(t, err)
	return sender, h, func(r job.Record) { observe(t.Context(), r) }
}

func always(status int) func(*http.Request, int) (int, error) {
	return func(*http.Request, int) (int, error) { return status, nil }
}

func TestStartComesBeforeFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, h, observe := hooked(t, func(*http.Request, int) (int, error) {
			time.Sleep(time.Second)
			return http.StatusNoContent, nil
		}, "https://hook.test/")
		began := time.Now()
		observe(record(job.Running))
		observe(record(job.Warning, withRejects("a.csv", "born")))
		assert.Zero(t, time.Since(began), "the execution waited")
		require.NoError(t, sender.Close(t.Context()))

		require.Len(t, h.calls, 2)
		assert.Equal(t, "execution.started", h.calls[0].event.Type)
		assert.Equal(t, "execution.finished", h.calls[1].event.Type)
		assert.Equal(t, time.Second, h.calls[1].at.Sub(h.calls[0].at))
		assert.EqualValues(t, 43, h.calls[1].event.Data.Files[0].Loads[0].Rejected)
		assert.NotEqual(t, h.calls[0].id, h.calls[1].id)
		assert.NotContains(t, string(h.calls[1].body), cell)
	})
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		status   int
		header   http.Header
		attempts int
		firstGap time.Duration
	}{
		"taken":       {http.StatusOK, nil, 1, 0},
		"unavailable": {http.StatusServiceUnavailable, nil, 9, time.Second},
		"redirected":  {http.StatusTemporaryRedirect, http.Header{"Location": {"https://other.test/"}}, 9, time.Second},
		"throttled":   {http.StatusTooManyRequests, http.Header{"Retry-After": {"90"}}, 9, 9 * time.Second},
		"gone":        {http.StatusGone, nil, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sender, h, observe := hooked(t, always(c.status), "https://hook.test/")
				h.header = c.header
				observe(record(job.Success))
				assert.Equal(t, c.status != http.StatusOK, sender.Close(t.Context()) != nil)
				require.Len(t, h.calls, c.attempts)
				for _, call := range h.calls {
					assert.Equal(t, []string{"hook.test", h.calls[0].id}, []string{call.host, call.id})
				}
				if c.attempts > 1 {
					assert.InEpsilon(t, c.firstGap, h.calls[1].at.Sub(h.calls[0].at), 0.1)
					assert.Equal(t, c.header["Retry-After"] != nil, h.calls[2].at.Sub(h.calls[1].at) == 90*time.Second)
					assert.Greater(t, h.calls[8].at.Sub(h.calls[0].at), 7*time.Hour)
				}
			})
		})
	}
}

func TestCloseKeepsItsDeadline(t *testing.T) {
	hang := func(r *http.Request, _ int) (int, error) {
		<-r.Context().Done()
		return 0, r.Context().Err()
	}
	for name, c := range map[string]struct {
		answer func(*http.Request, int) (int, error)
		took   time.Duration
	}{
		"no retry fits": {always(http.StatusBadGateway), 5 * time.Second},
		"a silent peer": {hang, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sender, h, observe := hooked(t, c.answer, "https://hook.test/")
				observe(record(job.Running))
				observe(record(job.Success))
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				defer cancel()
				began := time.Now()
				assert.ErrorContains(t, sender.Close(ctx), "2 notifications were not delivered")
				assert.InEpsilon(t, c.took, time.Since(began), 0.1)
				assert.Equal(t, "execution.finished", h.calls[1].event.Type)
			})
		})
	}
}

func TestADeadTargetHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, h, observe := hooked(t, func(r *http.Request, _ int) (int, error) {
			if r.URL.Host == "dead.test" {
				<-r.Context().Done()
			}
			return http.StatusOK, r.Context().Err()
		}, "https://dead.test/", "https://live.test/")
		for range 100 {
			observe(record(job.Success))
		}
		synctest.Wait()
		assert.Len(t, h.calls, 100+callsAtOnce)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorContains(t, sender.Close(ctx), "100 notifications")
	})
}

func TestWhatIsOwedIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sender Sender
		release := make(chan struct{})
		for range maxPending + 1 {
			sender.send(delivery{atOnce: 1, attempt: func(context.Context) error { <-release; return nil }})
		}
		close(release)
		assert.ErrorContains(t, sender.Close(t.Context()), "a notification was not delivered")
	})
}

func TestFailuresShowNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, _, observe := hooked(t, func(*http.Request, int) (int, error) { return 0, errors.New("connection refused") },
			"https://hunter2:hunter2@hook.test/hunter2?token=hunter2")
		var log bytes.Buffer
		sender.Logger = slog.New(slog.NewTextHandler(&log, nil))
		observe(record(job.Success))
		told := sender.Close(t.Context()).Error() + log.String()
		assert.Contains(t, told, "hook.test: connection refused")
		assert.NotContains(t, told, "hunter2")
	})
}

func TestADryRunTellsNoOne(t *testing.T) {
	sender, h, observe := hooked(t, always(http.StatusOK), "https://hook.test/")
	r := record(job.Success)
	r.DryRun = true
	observe(r)
	require.NoError(t, sender.Close(t.Context()))
	assert.Empty(t, h.calls)
}

func TestSettingsCheck(t *testing.T) {
	email := func(change func(*Email)) Settings {
		e := Email{SMTP: "smtp://u:hunter2@mail.test:587", From: "Loads <a@example.com>", To: []string{"b@example.com"}}
		change(&e)
		return Settings{Email: &e}
	}
	withOAuth2 := func(auth OAuth2) func(*Email) {
		return func(e *Email) { e.SMTP, e.OAuth2 = "smtp://u@mail.test", &auth }
	}
	assert.NoError(t, email(func(*Email) {}).Check())
	for _, c := range []struct {
		settings Settings
		want     string
	}{
		{email(func(e *Email) { e.SMTP = "mail.test:25" }), "smtp must look like"},
		{email(func(e *Email) { e.SMTP = "smtp://u:hunter2/x@mail.test" }), "percent-encoded"},
		{email(func(e *Email) { e.SMTP = "smtp://u:12/hunter2@mail.test" }), "percent-encoded"},
		{email(func(e *Email) { e.SMTP = "smtp://mail.test:99999" }), "smtp must look like"},
		{email(func(e *Email) { e.From = "" }), "from must be"},
		{email(func(e *Email) { e.To = nil }), "at least one"},
		{email(func(e *Email) { e.To = []string{"b@example.com\r\nBcc: c@example.com"} }), "each entry of to"},
		{email(func(e *Email) { e.On = []job.Status{"ERROR"} }), "SUCCESS, WARNING, FAILED"},
		{email(func(e *Email) { e.CAFile = "absent.pem" }), "ca_file: open absent.pem"},
		{email(func(e *Email) { e.CAFile = "report.txt" }), "no certificate"},
		{email(func(e *Email) { e.OAuth2 = &OAuth2{} }), "the mailbox and no password"},
		{email(withOAuth2(OAuth2{TokenURL: "http://login.test/hunter2", ClientID: "a", ClientSecret: "b"})), "token_url must"},
		{email(withOAuth2(OAuth2{TokenURL: "https://login.test/", ClientSecret: "hunter2"})), "client_id"},
		{email(withOAuth2(OAuth2{TokenURL: "https://login.test/", ClientID: "a"})), "client_secret"},
		{Settings{Webhooks: []Webhook{{"ftp://hook.test/hunter2", secret}}}, "webhook 1: url must"},
		{Settings{Webhooks: []Webhook{{"https://hook.test/", "hunter2!"}}}, "secret must be"},
		{Settings{Webhooks: []Webhook{{"https://hook.test/", ""}}}, "secret must be"},
	} {
		err := c.settings.Check()
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
