package sftp

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
)

const (
	// window is what package ssh lets a server send on one channel in one round trip.
	window = 2 << 20
	// maxChannels stays under OpenSSH's default of ten to a connection.
	maxChannels = 8
	// delayPerChannel is the round trip at which one window still carries 500 MB a second.
	delayPerChannel = 4 * time.Millisecond
)

// A parallelDownload keeps every channel's window full of requests, and hands the answers over in order.
// To a distant server it opens more channels, which join in as they become ready.
type parallelDownload struct {
	conn      *conn
	next, end int64 // what is still to be asked for

	todo      chan *block
	askNoMore func()
	queue     []*block // asked for, in file order
	spare     []*block
	unread    []byte // of queue[0], once it has come
	started   bool   // queue[0] has come
	channels  atomic.Int32
	wide      bool
	running   sync.WaitGroup
}

type block struct {
	offset int64
	data   []byte
	err    error
	done   chan struct{}
}

// startParallel fetches a part of an open file. It leaves that handle open.
func (c *conn) startParallel(file *sftp.File, path string, offset, end int64) *parallelDownload {
	extra := min(c.roundTrip.Load()/int64(delayPerChannel), (end-offset)/(2*window), maxChannels-1)
	if c.habits.oneChannel.Swap(false) {
		extra = 0
	}
	d := &parallelDownload{conn: c, next: offset, end: end, wide: extra > 0}
	d.todo = make(chan *block, d.depth(maxChannels))
	d.askNoMore = sync.OnceFunc(func() { close(d.todo) })
	for range extra {
		d.running.Go(func() { d.serveOnNewChannel(path) })
	}
	d.running.Go(func() { d.serve(file) })
	d.ask()
	return d
}

// serveOnNewChannel gives up if the server refuses another channel or another handle. The download is then only slower.
func (d *parallelDownload) serveOnNewChannel(path string) {
	client, channel, err := d.conn.start()
	if err != nil {
		return
	}
	defer channel.Close()
	file, err := client.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	d.serve(file)
}

// depth is how many blocks may be asked for and not yet read: a window for each channel, and half as much again in hand.
func (d *parallelDownload) depth(channels int) int { return channels * window * 3 / 2 / d.conn.packet }

// serve fetches blocks through one handle until no more are asked for.
func (d *parallelDownload) serve(file *sftp.File) {
	d.channels.Add(1)
	var requests sync.WaitGroup
	for range window / d.conn.packet {
		requests.Go(func() {
			for b := range d.todo {
				var n int
				n, b.err = file.ReadAt(b.data, b.offset)
				b.data = b.data[:n]
				b.done <- struct{}{}
			}
		})
	}
	requests.Wait()
}

func (d *parallelDownload) ask() {
	for depth := d.depth(max(int(d.channels.Load()), 1)); d.next < d.end && len(d.queue) < depth; {
		size := min(int64(d.conn.packet), d.end-d.next)
		var b *block
		if last := len(d.spare) - 1; last >= 0 {
			b = d.spare[last]
			d.spare = d.spare[:last]
		} else {
			b = &block{data: make([]byte, size), done: make(chan struct{}, 1)}
		}
		b.offset = d.next
		b.data = b.data[:size]
		d.next += size
		d.queue = append(d.queue, b)
		d.todo <- b
	}
	if d.next == d.end {
		d.askNoMore() // so that the handles close while the last blocks are being read
	}
}

func (d *parallelDownload) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		if d.started {
			if err := d.queue[0].err; err != nil {
				d.conn.habits.oneChannel.Store(d.wide)
				return 0, err
			}
			d.spare = append(d.spare, d.queue[0])
			d.queue = d.queue[1:]
			d.started = false
			d.ask()
		}
		if len(d.queue) == 0 {
			return 0, io.EOF
		}
		<-d.queue[0].done
		d.unread = d.queue[0].data
		d.started = true
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *parallelDownload) stop() {
	d.askNoMore()
	d.running.Wait()
}
