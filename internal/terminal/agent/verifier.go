package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	authentication "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	recheckInterval = 5 * time.Second
	verifyTimeout   = 10 * time.Second
	// refusalGrace is how long a shell outlives its token's first refusal. kcp refuses
	// everyone for a moment when it starts, and some clients renew a token only once it has expired.
	refusalGrace = 15 * time.Second
	// outageGrace is how long it outlives kcp's silence.
	outageGrace = 2 * time.Minute
)

var (
	errBadToken    = closing(protocol.CloseRefused, "kcp does not accept the token; it may have expired")
	errNoAccess    = closing(protocol.CloseRefused, "you may not enter this workspace")
	errNotCreator  = closing(protocol.CloseRefused, "this terminal belongs to another user; create one of your own")
	errUnreachable = closing(protocol.CloseUnavailable, "kcp could not be asked about the token")
)

// verifier asks kcp who a token is, in the terminal's workspace. It has no credentials of its own.
type verifier struct {
	creator *creator
	client  rest.Interface
}

func newVerifier(s protocol.Settings) (*verifier, error) {
	config := &rest.Config{Host: s.Server, TLSClientConfig: rest.TLSClientConfig{CAData: s.CA}, QPS: -1, Timeout: verifyTimeout}
	c, err := authentication.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &verifier{creator: &creator{identity: s.Creator, bySubject: s.BySubject}, client: c.RESTClient()}, nil
}

// verify returns nil if a token is the creator's, and they may enter the workspace.
func (v *verifier) verify(ctx context.Context, token string) error {
	if token == "" || strings.ContainsAny(token, " \t") || !httpguts.ValidHeaderFieldValue(token) {
		return errBadToken
	}
	var review authenticationv1.SelfSubjectReview
	err := v.client.Post().Resource("selfsubjectreviews").SetHeader("Authorization", "Bearer "+token).Body(&review).Do(ctx).Into(&review)
	switch {
	case apierrors.IsUnauthorized(err):
		return errBadToken
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return errNoAccess
	case err != nil:
		if ctx.Err() == nil {
			log.Log.Error(err, "Cannot verify a token")
		}
		return errUnreachable
	case !v.creator.is(protocol.IdentityOf(review.Status.UserInfo), token):
		return errNotCreator
	}
	return nil
}

// watch ends a shell once its token no longer passes, whether or not anyone is connected.
func (v *verifier) watch(s *shell) {
	ticker := time.NewTicker(recheckInterval)
	defer ticker.Stop()
	access := lease{granted: time.Now()}
	for {
		select {
		case <-s.done:
			return
		case <-ticker.C:
		}
		if pending := s.unverified.Load(); pending != nil {
			err := v.verify(s.killed, *pending)
			settled := !errors.Is(err, errUnreachable) && s.unverified.CompareAndSwap(pending, nil)
			if settled && err == nil {
				// If this fails, the old token is checked below.
				_ = s.credentials.update(*pending)
			}
		}
		token := s.credentials.current()
		if token == "" {
			return
		}
		err := v.verify(s.killed, token)
		if access.over(err, time.Now()) && token == s.credentials.current() {
			s.kill(err)
		}
	}
}

// lease decides how long failed checks are borne.
type lease struct {
	// granted is the time of the last success, and refused that of the first refusal since.
	granted, refused time.Time
}

func (l *lease) over(err error, now time.Time) bool {
	switch {
	case err == nil:
		*l = lease{granted: now}
		return false
	case errors.Is(err, errUnreachable):
		return now.Sub(l.granted) > outageGrace
	case l.refused.IsZero():
		l.refused = now
	}
	return now.Sub(l.refused) >= refusalGrace
}
