package notify

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// A site is what outlives a process: a job's destination, and a webhook that answers with status.
type site struct {
	*testing.T
	job      job.Job
	receiver *receiver
	status   atomic.Int64
}

func newSite(t *testing.T, status int) *site {
	var inbox source.MemoryDir
	inbox.Set("a.csv", "id\n1\n", time.Now())
	s := &site{T: t, job: job.Job{
		Name: "crm", Location: &inbox, Destination: &sink.MemoryDestination{},
		Files: []job.File{{Name: "a.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append}}}},
	}}
	s.status.Store(int64(status))
	s.receiver = &receiver{t: t, answer: func(*http.Request, int) (int, error) { return int(s.status.Load()), nil }}
	return s
}

type process struct {
	job    job.Job
	resend func()
	stop   func() error
}

func (s *site) start(settings Settings) process {
	sender := &Sender{Transport: s.receiver}
	p := process{job: s.job}
	resend, err := sender.Attach(&p.job, settings)
	require.NoError(s, err)
	p.resend = func() { require.NoError(s, resend(s.Context())) }
	p.stop = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		return sender.Close(ctx)
	}
	s.Cleanup(func() { _ = p.stop() })
	return p
}

func hookAt(url string) Settings { return Settings{Webhooks: []Webhook{{url, secret}}} }

var theHook = hookAt("https://hook.test/")

func (s *site) run(p process) job.Record {
	record, err := p.job.Run(s.Context(), job.Options{})
	require.NoError(s, err)
	return record
}

func (s *site) owed() int {
	owed, err := s.job.Owed(s.Context())
	require.NoError(s, err)
	return len(owed)
}

// finishes returns the calls that told of an execution's end.
func (s *site) finishes(id string) (calls []call) {
	synctest.Wait()
	s.receiver.mu.Lock()
	defer s.receiver.mu.Unlock()
	for _, c := range s.receiver.calls {
		if c.event.Type == "execution.finished" && c.event.Data.ID == id {
			calls = append(calls, c)
		}
	}
	return calls
}

func TestTheNextProcessDeliversWhatIsOwed(t *testing.T) {
	for name, next := range map[string]func(*site, process){
		"a service": func(_ *site, p process) { p.resend() },
		"one run":   func(s *site, p process) { s.run(p) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, http.StatusBadGateway)
				first := s.start(theHook)
				id := s.run(first).ID
				require.Error(t, first.stop())
				assert.Equal(t, 1, s.owed())

				s.status.Store(http.StatusOK)
				second := s.start(theHook)
				next(s, second)
				require.NoError(t, second.stop())
				calls := s.finishes(id)
				require.Len(t, calls, 2)
				assert.Equal(t, calls[0].id, calls[1].id)
				assert.JSONEq(t, string(calls[0].body), string(calls[1].body))
				assert.Zero(t, s.owed())
			})
		})
	}
}

func TestTwoProcessesDeliverOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, http.StatusBadGateway)
		a, b := s.start(theHook), s.start(theHook)
		a.resend()
		b.resend()
		id := s.run(a).ID
		b.resend()
		assert.Len(t, s.finishes(id), 1, "a new one is left to the process that stored it")

		var refused int
		for minute := range 600 {
			time.Sleep(time.Minute)
			if minute == 20 {
				refused = len(s.finishes(id))
				s.status.Store(http.StatusOK)
			}
			a.resend()
			b.resend()
		}
		assert.Len(t, s.finishes(id), refused+1)
		assert.Zero(t, s.owed())
	})
}

func TestWhenANotificationIsGivenUp(t *testing.T) {
	for name, c := range map[string]struct {
		status   int
		settings Settings
		kept     time.Duration
	}{
		"its receiver stays down":  {http.StatusBadGateway, theHook, keepTrying},
		"its receiver is gone":     {http.StatusGone, theHook, 0},
		"its webhook was replaced": {http.StatusOK, hookAt("https://other.test/"), keepUnknown},
		"no one is notified now":   {http.StatusOK, Settings{}, keepUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, http.StatusBadGateway)
				first := s.start(theHook)
				s.run(first)
				require.Error(t, first.stop())
				s.status.Store(int64(c.status))

				began := time.Now()
				second := s.start(c.settings)
				for s.owed() > 0 && time.Since(began) < 2*keepTrying {
					second.resend()
					time.Sleep(10 * time.Minute)
				}
				assert.GreaterOrEqual(t, time.Since(began), c.kept)
				assert.Less(t, time.Since(began), c.kept+c.kept/7+30*time.Minute)
			})
		})
	}
}

func TestAMailOutlivesAWrongPassword(t *testing.T) {
	office := openOffice(t, "")
	withPassword := func(password string) Settings {
		return Settings{Email: &Email{SMTP: "smtp://etl:" + password + "@" + office.address, From: "etl@example.com", To: []string{"ops@example.com"}}}
	}
	s := newSite(t, 0)
	s.job.Zone = time.FixedZone("CET", 3600)
	first := s.start(withPassword("wrong"))
	id := s.run(first).ID
	require.ErrorContains(t, first.stop(), "it is kept")

	second := s.start(withPassword("hunter%2F2"))
	second.resend()
	require.Eventually(t, func() bool { return s.owed() == 0 }, time.Minute, 10*time.Millisecond)
	office.mu.Lock()
	defer office.mu.Unlock()
	require.Len(t, office.mails, 1)
	assert.Contains(t, string(office.mails[0].data), "<"+id+"@example.com>")
	assert.Contains(t, string(office.mails[0].data), " CET", "times are in the job's zone")
}
