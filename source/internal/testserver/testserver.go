// Package testserver runs file servers inside a test's process, on loopback, and a proxy that gives them bad days.
package testserver

import (
	"context"
	"net"
	"os"
	"sync"
	"testing"
)

// The login of every server here.
const (
	User     = "loader"
	Password = "hunter2-secret"
)

// Env returns the variable that points to a real server. Without it the test is skipped, or fails if servers are required.
func Env(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" && os.Getenv("FLATFEED_TEST_SERVERS") == "required" {
		t.Fatalf("%s is not set", name)
	} else if value == "" {
		t.Skipf("%s is not set: .ci/run starts the real servers, and docs/locations.md says how to start them alone", name)
	}
	return value
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// serve handles each connection until the test ends, and returns the address.
func serve(t testing.TB, handle func(net.Conn)) string {
	listener := listen()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer context.AfterFunc(t.Context(), func() { _ = conn.Close() })()
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}
