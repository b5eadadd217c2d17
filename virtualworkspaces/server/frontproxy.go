package server

import (
	"net/http"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/request/x509"
)

// frontProxy recognizes kcp's front-proxy by its client certificate.
type frontProxy struct {
	// users reads the headers of a request that it has sent, and itself accepts any such request.
	users, itself authenticator.Request
}

func newFrontProxy(c *authenticatorfactory.RequestHeaderConfig) *frontProxy {
	anyone := authenticator.RequestFunc(func(*http.Request) (*authenticator.Response, bool, error) { return nil, true, nil })
	return &frontProxy{
		users: group.NewAuthenticatedGroupAdder(headerrequest.NewDynamicVerifyOptionsSecure(
			c.CAContentProvider.VerifyOptions, c.AllowedClientNames, c.UsernameHeaders, c.UIDHeaders, c.GroupHeaders, c.ExtraHeaderPrefixes)),
		itself: x509.NewDynamicCAVerifier(c.CAContentProvider.VerifyOptions, anyone, c.AllowedClientNames),
	}
}

// sent checks the certificate alone, which the proxy also shows with a token that it passes on. A nil proxy sends nothing.
func (p *frontProxy) sent(req *http.Request) bool {
	if p == nil {
		return false
	}
	_, ok, _ := p.itself.AuthenticateRequest(req)
	return ok
}
