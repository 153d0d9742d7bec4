package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// OAuth2 says where the tokens for a mail server come from.
type OAuth2 struct {
	// TokenURL is the https:// address that issues them.
	TokenURL     string
	ClientID     string
	ClientSecret string
	// Scopes are asked for with the client's own credentials. Microsoft 365 needs https://outlook.office365.com/.default.
	Scopes []string
	// RefreshToken gets tokens on behalf of the user who granted it, with the scopes of that grant.
	RefreshToken string
}

// A tokenCache keeps an access token until it expires.
type tokenCache struct {
	settings OAuth2

	mu      sync.Mutex
	token   *oauth2.Token
	refresh string // the newest refresh token
}

func newTokenCache(o OAuth2) (*tokenCache, error) {
	u, ok := parseURL(o.TokenURL, "http", "https")
	switch {
	case !ok || (u.Scheme == "http" && !isLocal(u)):
		return nil, errors.New("oauth2: token_url must look like https://host/path")
	case o.ClientID == "":
		return nil, errors.New("oauth2 needs a client_id")
	case o.ClientSecret == "" && o.RefreshToken == "":
		return nil, errors.New("oauth2 needs a client_secret or a refresh_token")
	}
	return &tokenCache{settings: o, refresh: o.RefreshToken}, nil
}

func (c *tokenCache) get(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token.Valid() {
		return c.token.AccessToken, nil
	}
	token, err := c.fetch(ctx)
	if err != nil {
		return "", c.explain(err)
	}
	c.token = token
	if c.refresh != "" {
		c.refresh = cmp.Or(token.RefreshToken, c.refresh)
	}
	return token.AccessToken, nil
}

// forget drops a token that the mail server has refused. It does nothing on nil.
func (c *tokenCache) forget() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token = nil
}

func (c *tokenCache) fetch(ctx context.Context) (*oauth2.Token, error) {
	o := c.settings
	if c.refresh == "" {
		client := clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes}
		return client.Token(ctx)
	}
	user := oauth2.Config{Endpoint: oauth2.Endpoint{TokenURL: o.TokenURL}, ClientID: o.ClientID, ClientSecret: o.ClientSecret}
	return user.TokenSource(ctx, &oauth2.Token{RefreshToken: c.refresh}).Token()
}

// explain words a failure to get a token, without any secret that the answer repeats.
func (c *tokenCache) explain(err error) error {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("getting a token from token_url: %w", withoutURL(err))
	}
	reason := refused.ErrorCode + " " + refused.ErrorDescription
	for _, secret := range []string{c.settings.ClientSecret, c.refresh} {
		if secret != "" {
			reason = strings.ReplaceAll(reason, secret, "…")
		}
	}
	status := refused.Response.StatusCode
	return sendError{
		error:  fmt.Errorf("getting a token: token_url answered %d %s", status, line(reason, maxError)),
		denied: status == http.StatusBadRequest || status == http.StatusUnauthorized,
	}
}
