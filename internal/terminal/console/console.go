// Package console opens a Terminal from the command line, with the user's own credentials.
package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// Console is one Terminal's client.
type Console struct {
	base    string
	gateway *http.Client
	kcp     client.Client
	// token is the last that went to kcp, whichever file or plugin it came from.
	token    atomic.Pointer[string]
	terminal *terminal.Terminal
}

// New returns a console for the workspace that config points at. The base is the URL before /terminals/.
func New(config *rest.Config, base string) (*Console, error) {
	if err := checkBase(base); err != nil {
		return nil, err
	}
	gateway, err := kcpclient.TransportBeside(config, base)
	if err != nil {
		return nil, err
	}
	c := &Console{base: strings.TrimRight(base, "/"), gateway: &http.Client{Transport: gateway}}
	config = rest.CopyConfig(config)
	c.token.Store(new(""))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tokenRecorder{next, &c.token} })
	c.kcp, err = protocol.Scheme.NewClient(config)
	return c, err
}

func checkBase(base string) error {
	u, err := url.Parse(base)
	if err != nil || u.Host == "" {
		return fmt.Errorf("--terminal-url: %q is not of the form https://HOST; your platform's operator knows it", base)
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if local := addr.IsLoopback() || u.Hostname() == "localhost"; u.Scheme != "https" && u.Scheme != "wss" && !local {
		return fmt.Errorf("--terminal-url: your token goes to %s, so it must be https", u.Host)
	}
	return nil
}

// tokenRecorder notes the token of each request.
type tokenRecorder struct {
	next  http.RoundTripper
	token *atomic.Pointer[string]
}

func (t tokenRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	if token, ok := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer "); ok {
		t.token.Store(&token)
	}
	return t.next.RoundTrip(req)
}

// Create makes the Terminal, and returns once it is Ready.
func (c *Console) Create(ctx context.Context) error {
	t := &terminal.Terminal{ObjectMeta: metav1.ObjectMeta{GenerateName: "cli-"}}
	err := c.kcp.Create(ctx, t)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("this workspace has no Terminals; run `souk marketplace install %s`", terminal.ExportName)
	} else if err != nil {
		return fmt.Errorf("create a Terminal: %w", err)
	}
	c.terminal = t
	if *c.token.Load() == "" {
		return errors.New("a terminal needs a bearer token, and your kubeconfig has none; pass --token, or use a login that gives one")
	}
	return await.Until(ctx, "Terminal "+t.Name, func(ctx context.Context) error {
		latest, err := c.read(ctx)
		if err != nil {
			return await.GiveUp(err)
		}
		switch ready := meta.FindStatusCondition(latest.Status.Conditions, terminal.ConditionReady); {
		case ready == nil:
			return errors.New("the controller has not seen it")
		case latest.Status.Phase == terminal.PhaseFailed:
			return await.GiveUp(errors.New(ready.Message))
		case latest.Status.Phase != terminal.PhaseReady:
			return errors.New(ready.Message)
		}
		c.terminal = latest
		return nil
	})
}

// read also has the kubeconfig's plugin renew the token, if that is due.
func (c *Console) read(ctx context.Context) (*terminal.Terminal, error) {
	latest := &terminal.Terminal{}
	return latest, c.kcp.Get(ctx, client.ObjectKeyFromObject(c.terminal), latest)
}

// Delete removes the Terminal, if one was made.
func (c *Console) Delete(ctx context.Context) error {
	if c.terminal == nil {
		return nil
	}
	if err := client.IgnoreNotFound(c.kcp.Delete(ctx, c.terminal.DeepCopy())); err != nil {
		return fmt.Errorf("the Terminal %s stays until its time is up: %w", c.terminal.Name, err)
	}
	return nil
}
