package httpapi

import (
	"context"
	"net"
	"net/http"
	"time"
)

// drainTimeout is a little more than a runner's default grace, so that a request whose work was rolled back is told so.
const drainTimeout = 12 * time.Second

// Serve answers the listener's requests until ctx ends, and then gives those
// under way 12 seconds to finish. It is for a host that has no server of its
// own, and has time-outs, so that an idle or stalled client holds nothing for long.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		WriteTimeout:      30 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	defer server.Close()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = server.Shutdown(drain) // what is left is cut off by Close
	<-failed
	return nil
}
