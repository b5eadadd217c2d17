// Package guard fetches URLs that tenants and providers supply.
//
// It checks each address as it is dialled, so neither a redirect nor DNS can
// lead it into a private network. Its errors quote neither the URL nor the
// server, and are the same for the same cause, so they can go into a status.
package guard

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/souk-project/souk/internal/kit/version"
)

const maxRedirects = 5

// refusal is an error whose text is fit to show.
type refusal string

func (r refusal) Error() string { return string(r) }

const errAddress = refusal("its address is loopback, link-local or private, and the operator's --allow-networks does not list it")

// Client is safe for concurrent use.
type Client struct {
	http    *http.Client
	maxSize int64
	timeout time.Duration
}

// New returns a client. The size is of a body once it is decompressed, and the time is for a whole fetch.
func New(allowed Networks, maxSize int64, timeout time.Duration) *Client {
	return &Client{maxSize: maxSize, timeout: timeout, http: &http.Client{CheckRedirect: checkRedirect, Transport: allowed.Transport(timeout)}}
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return refusal(fmt.Sprintf("it redirects more than %d times", maxRedirects))
	}
	req.Header.Del("Referer")
	// Go would keep the header for another port, or a subdomain.
	if first := via[0].URL; req.URL.Scheme != first.Scheme || !strings.EqualFold(req.URL.Host, first.Host) {
		req.Header.Del("Authorization")
	}
	return nil
}

// Request is a GET. Only its URL must be set.
type Request struct {
	URL, Authorization, ETag string
}

// Response has a body, unless the request's ETag is still good.
type Response struct {
	Body        []byte
	ETag        string
	NotModified bool
}

// Get fetches a URL. Any status but 200 and 304 is an error.
func (c *Client) Get(ctx context.Context, r Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := c.get(ctx, r)
	if err != nil {
		return Response{}, Explain(ctx, err, c.timeout)
	}
	return response, nil
}

func (c *Client) get(ctx context.Context, r Request) (Response, error) {
	if u, err := url.Parse(r.URL); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return Response{}, refusal("it is not of the form https://HOST/PATH")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL, http.NoBody)
	if err != nil {
		return Response{}, err
	}
	for key, value := range map[string]string{"Authorization": r.Authorization, "If-None-Match": r.ETag, "User-Agent": "souk/" + version.String()} {
		if value != "" {
			req.Header.Set(key, value)
		}
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return Response{}, err
	}
	defer resp.Body.Close()

	tooLarge := refusal(fmt.Sprintf("it is larger than the limit of %d KiB", c.maxSize>>10))
	switch {
	case resp.StatusCode == http.StatusNotModified && r.ETag != "":
		return Response{ETag: r.ETag, NotModified: true}, nil
	case resp.StatusCode != http.StatusOK:
		return Response{}, refusal(strings.TrimSpace(fmt.Sprintf("the server answers %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))))
	case resp.ContentLength > c.maxSize:
		return Response{}, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, c.maxSize+1))
	if int64(len(body)) > c.maxSize {
		err = tooLarge
	}
	return Response{Body: body, ETag: resp.Header.Get("ETag")}, err
}

// Explain says why a request under a time limit got no answer.
func Explain(ctx context.Context, err error, limit time.Duration) error {
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	_, dns := errors.AsType[*net.DNSError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case ctx.Err() != nil, errors.Is(err, context.DeadlineExceeded):
		return refusal(fmt.Sprintf("it took longer than the limit of %s", limit))
	case dns:
		return refusal("its host name cannot be resolved")
	case certificate:
		return refusal("the server's certificate is not trusted, has expired, or is for another host")
	case errors.Is(err, syscall.ECONNREFUSED):
		return refusal("the server refuses the connection")
	default:
		return refusal("the connection failed, or the answer is not sound HTTP")
	}
}
