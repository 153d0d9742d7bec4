package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/flatfeed/flatfeed/etl/job"
)

const (
	// progressDelay keeps a short load from drawing anything.
	progressDelay = 400 * time.Millisecond
	progressEvery = 100 * time.Millisecond
)

// showProgress draws a job's progress on a terminal, until the function that it returns is called.
// It draws by the clock, so that a wait for a lock or a server shows too.
func showProgress(out io.Writer, j *job.Job) (stop func()) {
	if !isTerminal(out) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	var mu sync.Mutex
	var latest job.Progress
	j.Progress = func(p job.Progress) {
		mu.Lock()
		defer mu.Unlock()
		latest = p
	}
	ctx, cancel := context.WithCancel(context.Background())
	var drawing sync.WaitGroup
	drawing.Go(func() {
		m := meter{out: out}
		defer m.clear()
		for wait := progressDelay; ; wait = progressEvery {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			mu.Lock()
			p := latest
			mu.Unlock()
			m.draw(p)
		}
	})
	return func() {
		cancel()
		drawing.Wait()
	}
}

// A meter is the bar of one load at a time. Its errors are dropped: a load matters more than its picture.
type meter struct {
	out  io.Writer
	bar  *progressbar.ProgressBar
	last job.Progress
}

func (m *meter) draw(p job.Progress) {
	label := "waiting for input, a server, or another execution of this job"
	if p.Table != "" {
		label = fmt.Sprintf("%s: %s, %d rejected", harmless(cut(p.File, 24)), count(p.Read, "row"), p.Rejected)
	}
	if m.bar == nil || p.File != m.last.File || p.Table != m.last.Table {
		m.clear()
		total := int64(-1)
		if p.TotalBytes > 0 {
			total = p.TotalBytes + 1 // the bar would end at its total, with the commit still to come
		}
		m.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(m.out), progressbar.OptionSetTheme(progressbar.ThemeASCII),
			progressbar.OptionSetWidth(14), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0))
	}
	m.last = p
	m.bar.Describe(label)
	_ = m.bar.Set64(min(p.Bytes, max(p.TotalBytes, 1)))
}

func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
