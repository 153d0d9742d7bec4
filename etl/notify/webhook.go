package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// callsAtOnce is how many calls a webhook gets at a time.
const callsAtOnce = 8

// A hook is a checked [Webhook].
type hook struct {
	url, host string
	// recipient is the name under which calls are owed. It is stored, so it does not have the URL itself.
	recipient string
	signer    *standardwebhooks.Webhook
}

func newHook(w Webhook) (hook, error) {
	u, ok := parseURL(w.URL, "http", "https")
	if !ok {
		return hook{}, errors.New("url must look like https://host/path")
	}
	signer, err := standardwebhooks.NewWebhook(w.Secret)
	if err != nil {
		return hook{}, errors.New("secret must be whsec_ and a key in base64, such as `openssl rand -base64 32` prints")
	}
	digest := sha256.Sum256([]byte(w.URL))
	return hook{url: w.URL, host: u.Host, recipient: fmt.Sprintf("webhook-%x", digest[:8]), signer: signer}, nil
}

// delivery returns the call for an event. Its id follows from the event, so the receiver knows a repeat whichever process sends it.
func (h hook) delivery(transport http.RoundTripper, e event) delivery {
	client := &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	id := "msg_" + e.Data.ID + "_" + strings.TrimPrefix(e.Type, "execution.")
	body, err := json.Marshal(e)
	return delivery{address: h.url, label: "the webhook at " + h.host, atOnce: callsAtOnce, attempt: func(ctx context.Context) error {
		if err != nil {
			return sendError{error: err, final: true}
		}
		return withoutURL(h.post(ctx, client, id, body))
	}}
}

// withoutURL unwraps a [url.Error]. It quotes the path and the query, where some receivers keep their token.
func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}

func (h hook) post(ctx context.Context, client *http.Client, id string, body []byte) error {
	now := time.Now()
	signature, err := h.signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "flatfeed")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// Reading a short answer to its end lets the connection be used again.
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	if response.StatusCode/100 == 2 {
		return nil
	}
	return sendError{
		error: fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode)),
		final: response.StatusCode == http.StatusGone,
		wait:  retryAfter(response.Header.Get("Retry-After")),
	}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
