package signin

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"runtime"
	"time"

	"github.com/souk-project/souk/internal/kit/openid"
)

// byBrowser gets the issuer's answer on loopback, as RFC 8252 has it. With an error, it returns the old token.
func (a *Account) byBrowser(ctx context.Context, old openid.Token) (openid.Token, error) {
	c, err := a.Party.Client(ctx, a.IssuerURL, a.ClientID, "")
	if err != nil {
		return old, fmt.Errorf("reach the identity provider %s: %w", a.IssuerURL, err)
	}
	host, _, err := net.SplitHostPort(a.Listen)
	if err != nil || !openid.IsPrivate(&url.URL{Scheme: "http", Host: a.Listen}) {
		return old, fmt.Errorf("--listen-address: %q must be on loopback, such as 127.0.0.1:8000", a.Listen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", a.Listen)
	if err != nil {
		return old, fmt.Errorf("--listen-address: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	flow, answers := openid.NewFlow("http://"+net.JoinHostPort(host, port)), make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// Any page can have the browser call this address.
		if req.URL.Query().Get("state") != flow.State {
			http.NotFound(w, req)
			return
		}
		_, _ = io.WriteString(w, "You can close this tab, and go back to the terminal.\n")
		select {
		case answers <- req.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		grace, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
	}()

	address := c.AuthURL(flow, a.Scopes)
	a.Prompt(address)
	if a.OpenBrowser {
		openBrowser(address)
	}
	select {
	case <-ctx.Done():
		return old, fmt.Errorf("nobody has signed in: %w", context.Cause(ctx))
	case answer := <-answers:
		token, _, err := c.Exchange(ctx, flow, answer)
		if err != nil {
			return old, err
		}
		return token, nil
	}
}

// openBrowser may fail, as the user has been told the address.
func openBrowser(address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = exec.Command(opener, address).Start() //nolint:gosec,noctx // The address is https, and the browser outlives this command.
}
