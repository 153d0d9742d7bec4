package remote_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
)

// A day is one folder, reached directly and through a proxy.
type day struct {
	*testserver.Proxy
	direct, proxied source.Remote
}

func newDay(t *testing.T, s server, retry source.Retry) day {
	proxy, folder := testserver.NewProxy(t, s.address, 0), newFolder()
	return day{proxy, s.open(t, way{folder: folder, retry: quick}), s.open(t, way{address: proxy.Address, folder: folder, retry: retry})}
}

// impatient is for tests that wait for a time-out. A busy machine may cost it an attempt.
var impatient = source.Retry{Timeout: 700 * time.Millisecond, Attempts: 5, Backoff: time.Millisecond}

// once deals out a fate the first time that when holds, and tells whether it has.
func (d day) once(fate testserver.Fate, when func(testserver.Traffic) bool) *atomic.Bool {
	dealt := new(atomic.Bool)
	d.Judge(func(traffic testserver.Traffic) testserver.Fate {
		if !dealt.Load() && when(traffic) && dealt.CompareAndSwap(false, true) {
			return fate
		}
		return testserver.Pass
	})
	return dealt
}

func (d day) always(fate testserver.Fate) {
	d.Judge(func(testserver.Traffic) testserver.Fate { return fate })
}

func midDownload(traffic testserver.Traffic) bool { return traffic.Answer && traffic.Down > 400<<10 }

var megabyte = sync.OnceValue(func() string {
	content := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
})

func TestDownloadResumes(t *testing.T) {
	eachProxied(t, func(t *testing.T, s server) {
		for fate, retry := range map[testserver.Fate]source.Retry{testserver.Cut: quick, testserver.Stall: impatient} {
			d := newDay(t, s, retry)
			put(t, d.direct, "a.csv", megabyte())
			dealt := d.once(fate, midDownload)
			holds(t, d.proxied, "a.csv", megabyte())
			assert.True(t, dealt.Load())
		}
	})
}

func TestResumedFileHasChanged(t *testing.T) {
	eachProxied(t, func(t *testing.T, s server) {
		d := newDay(t, s, quick)
		put(t, d.direct, "a.csv", megabyte())
		d.once(testserver.Cut, func(traffic testserver.Traffic) bool {
			return midDownload(traffic) && assert.NoError(t, d.direct.Put(t.Context(), "a.csv", section("x"+megabyte())))
		})
		_, err := read(t, d.proxied, "a.csv")
		assert.ErrorIs(t, err, source.ErrChanged)
	})
}

func TestCutUploadIsRepeated(t *testing.T) {
	eachProxied(t, func(t *testing.T, s server) {
		d := newDay(t, s, quick)
		dealt := d.once(testserver.Cut, func(traffic testserver.Traffic) bool { return traffic.Up > 400<<10 })
		put(t, d.proxied, "a.csv", megabyte())
		assert.True(t, dealt.Load())
		holds(t, d.direct, "a.csv", megabyte())
		assert.Equal(t, []string{"a.csv"}, names(t, d.direct, "."))
	})
}

func TestCutListingIsNeverShorter(t *testing.T) {
	eachProxied(t, func(t *testing.T, s server) {
		d := newDay(t, s, quick)
		for i := range 20 {
			put(t, d.direct, fmt.Sprint(i), "x")
		}
		// Each answer in turn is the one that is lost, until a listing needs no more than those.
		for lost := int64(1); ; lost++ {
			names(t, d.proxied, ".")
			var answers atomic.Int64
			dealt := d.once(testserver.Cut, func(traffic testserver.Traffic) bool { return traffic.Answer && answers.Add(1) == lost })
			require.Len(t, names(t, d.proxied, "."), 20, "answer %d was lost", lost)
			if d.always(testserver.Pass); !dealt.Load() || lost == 12 {
				require.Greater(t, lost, int64(1))
				return
			}
		}
	})
}

func TestSilentServerTimesOut(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		d := newDay(t, s, source.Retry{Timeout: 100 * time.Millisecond, Attempts: 2, Backoff: time.Millisecond})
		d.always(testserver.Stall)
		_, err := d.proxied.List(t.Context(), ".")
		isOnly(t, err, source.ErrUnreachable)
		assert.ErrorContains(t, err, "timed out after 100ms")
	})
}

func TestWaitingEnds(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		d := newDay(t, s, source.Retry{Timeout: time.Hour})
		put(t, d.proxied, "a.csv", "a")
		stallAnd := func(then func()) {
			d.Judge(func(testserver.Traffic) testserver.Fate {
				then()
				return testserver.Stall
			})
		}
		ctx, cancel := context.WithCancel(t.Context())
		stallAnd(cancel)
		_, err := d.proxied.Open(ctx, "a.csv")
		assert.ErrorIs(t, err, context.Canceled)

		stallAnd(func() { _ = d.proxied.Close() })
		_, err = d.proxied.Open(t.Context(), "a.csv")
		assert.ErrorIs(t, err, fs.ErrClosed)
	})
}

func TestLongLoadOutlivesIdleTimeOut(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		d := newDay(t, s, quick)
		put(t, d.direct, "a.csv", megabyte())
		reader, err := d.proxied.Open(t.Context(), "a.csv")
		require.NoError(t, err)
		defer reader.Close()
		d.HangUp()
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.True(t, string(content) == megabyte())
		d.HangUp()
		require.NoError(t, d.proxied.Rename(t.Context(), "a.csv", "a.csv.ok"))
		assert.Equal(t, []string{"a.csv.ok"}, names(t, d.direct, "."))
	})
}

func TestLostAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		ctx, d := t.Context(), newDay(t, s, quick)
		loseWhen := func(name string, there bool) *atomic.Bool {
			return d.once(testserver.Cut, func(traffic testserver.Traffic) bool {
				if !traffic.Answer {
					return false
				}
				_, err := d.direct.Stat(ctx, name)
				return (err == nil) == there
			})
		}
		lost := loseWhen("a.csv", true)
		put(t, d.proxied, "a.csv", "a")
		assert.True(t, lost.Load())

		lost = loseWhen("b.csv", true)
		require.NoError(t, d.proxied.Rename(ctx, "a.csv", "b.csv"))
		assert.True(t, lost.Load())

		lost = loseWhen("b.csv", false)
		require.NoError(t, d.proxied.Rename(ctx, "b.csv", "c.csv"))
		assert.True(t, lost.Load())
		assert.Equal(t, []string{"c.csv"}, names(t, d.direct, "."))
		holds(t, d.direct, "c.csv", "a")

		lost = loseWhen("c.csv", false)
		require.NoError(t, d.proxied.Remove(ctx, "c.csv"))
		assert.True(t, lost.Load())
		assert.Empty(t, names(t, d.direct, "."))
	})
}

func TestWrongSecretIsNotRetried(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		proxy := testserver.NewProxy(t, s.address, 0)
		// A second attempt would come after half a minute at the earliest.
		ctx, cancel := context.WithTimeout(t.Context(), 29*time.Second)
		defer cancel()
		location := s.open(t, way{address: proxy.Address, secret: wrongSecret, retry: source.Retry{Backoff: time.Hour}})
		_, err := location.List(ctx, ".")
		isOnly(t, err, fs.ErrPermission)
		assert.EqualValues(t, 1, proxy.Connections.Load())
		assert.NotContains(t, fmt.Sprintf("%v %#v %v %#v", err, err, location, location), wrongSecret)
	}, "fake-gcs-server")
}

func TestServerIsDown(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		d := newDay(t, s, quick)
		put(t, d.direct, "a.csv", "a")
		d.always(testserver.Cut)
		_, err := d.proxied.Stat(t.Context(), "a.csv")
		isOnly(t, err, source.ErrUnreachable)
		assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), s.secret)
		assert.EqualValues(t, quick.Attempts, d.Connections.Load())

		d.always(testserver.Pass)
		holds(t, d.proxied, "a.csv", "a")
	})
}
