package testserver

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Fate is what a proxy does with the bytes in its hands.
type Fate int

// The fates.
const (
	Pass  Fate = iota
	Cut        // close the connection in the ordinary way, so that nothing marks it as a fault
	Stall      // keep the connection open, and pass nothing more in this direction
)

// Traffic is what one connection has carried, with the bytes whose fate is to be decided.
type Traffic struct {
	Up, Down int64
	// Answer says that those bytes come from the server.
	Answer bool
}

// A Proxy stands before a server on loopback. It follows plain FTP to its data connections.
type Proxy struct {
	Address string
	// Connections counts those made to Address.
	Connections atomic.Int64

	t     testing.TB
	delay time.Duration
	judge atomic.Pointer[func(Traffic) Fate]
	live  sync.Map
}

// NewProxy starts a proxy that adds delay to each round trip.
func NewProxy(t testing.TB, server string, delay time.Duration) *Proxy {
	p := &Proxy{t: t, delay: delay}
	p.Judge(func(Traffic) Fate { return Pass })
	p.Address = serve(t, func(client net.Conn) {
		p.Connections.Add(1)
		p.join(client, server)
	})
	return p
}

// Judge sets the function that decides from now on. It is called from several goroutines.
func (p *Proxy) Judge(judge func(Traffic) Fate) { p.judge.Store(&judge) }

// HangUp closes every connection, as a server does with idle ones.
func (p *Proxy) HangUp() {
	for conn := range p.live.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (p *Proxy) join(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(p.t.Context(), func() { _ = server.Close() })()
	p.live.Store(client, nil)
	defer p.live.Delete(client)
	var up, down atomic.Int64
	var both sync.WaitGroup
	both.Go(func() {
		p.carry(server, client, func(n int64) Traffic { return Traffic{up.Add(n), down.Load(), false} })
	})
	p.carry(client, server, func(n int64) Traffic { return Traffic{up.Load(), down.Add(n), true} })
	both.Wait()
}

type parcel struct {
	bytes []byte
	due   time.Time
}

func (p *Proxy) carry(to, from net.Conn, count func(int64) Traffic) {
	parcels := make(chan parcel, 1024)
	spare := make(chan []byte, 1024)
	go func() {
		defer close(parcels)
		for {
			var buffer []byte
			select {
			case buffer = <-spare:
			default:
				buffer = make([]byte, 64<<10)
			}
			n, err := from.Read(buffer[:cap(buffer)])
			if err != nil {
				return
			}
			parcels <- parcel{buffer[:n], time.Now().Add(p.delay / 2)}
		}
	}()
	fate := Pass
	for parcel := range parcels {
		if fate == Pass {
			time.Sleep(time.Until(parcel.due))
			if fate = (*p.judge.Load())(count(int64(len(parcel.bytes)))); fate == Pass {
				if _, err := to.Write(p.followFTP(parcel.bytes)); err != nil {
					fate = Cut
				}
			}
			if fate == Cut {
				_ = to.Close()
				_ = from.Close()
			}
		}
		select {
		case spare <- parcel.bytes:
		default:
		}
	}
	if fate == Pass {
		_ = to.(*net.TCPConn).CloseWrite()
	}
}

var passivePort = regexp.MustCompile(`^229 .*\(\|\|\|(\d+)\|\).*\r\n$`)

// followFTP puts the proxy before the data connection that an answer to EPSV offers.
func (p *Proxy) followFTP(answer []byte) []byte {
	match := passivePort.FindSubmatch(answer)
	if match == nil {
		return answer
	}
	listener := listen()
	server := "127.0.0.1:" + string(match[1])
	forget := context.AfterFunc(p.t.Context(), func() { _ = listener.Close() })
	go func() {
		defer forget()
		client, err := listener.Accept()
		_ = listener.Close()
		if err == nil {
			defer client.Close()
			p.join(client, server)
		}
	}()
	return fmt.Appendf(nil, "229 Passive (|||%d|)\r\n", listener.Addr().(*net.TCPAddr).Port)
}
