package plugins

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/kit/guard"
)

const (
	probeTimeout  = 10 * time.Second
	probeInterval = time.Minute
	maxAnswer     = 64 << 10
)

var plainVersion = regexp.MustCompile(`^v\d[-+.\w]{0,62}$`)

// identity is what a cluster shows of itself.
type identity struct {
	host, version string
	// uid is that of its namespace kube-system, if the credentials may read it.
	uid         string
	certificate [sha256.Size]byte
}

// is goes by the certificate only if it must, as one proxy can stand before many clusters.
func (a identity) is(b identity) bool {
	if a.uid != "" && b.uid != "" {
		return a.uid == b.uid
	}
	return a.host == b.host || (a.certificate == b.certificate && a.certificate != [sha256.Size]byte{})
}

// identify asks a cluster. It does not trust the answers, and its errors quote none.
func identify(ctx context.Context, config *rest.Config) (identity, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	id := identity{host: config.Host}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return id, err
	}
	defer utilnet.CloseIdleConnectionsFor(transport)

	get := func(path string, into any) (code int, err error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(config.Host, "/")+path, http.NoBody)
		if err != nil {
			return 0, err
		}
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return 0, guard.Explain(ctx, err, probeTimeout)
		}
		defer resp.Body.Close()
		if resp.TLS != nil && len(resp.TLS.PeerCertificates) > 0 {
			id.certificate = sha256.Sum256(resp.TLS.PeerCertificates[0].Raw)
		}
		// What is missing then tells that it was no such object.
		_ = json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(into)
		return resp.StatusCode, nil
	}

	// Unlike /version, this is not for anonymous callers.
	var api struct{ Versions []string }
	switch code, err := get("/api", &api); {
	case err != nil:
		return id, err
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return id, errors.New("it does not accept the kubeconfig's credentials; put new ones into the Secret")
	case code != http.StatusOK:
		return id, fmt.Errorf("it answers %d %s", code, http.StatusText(code))
	case len(api.Versions) == 0:
		return id, errors.New("its server does not answer as Kubernetes does; check the kubeconfig's URL")
	}
	var (
		version   struct{ GitVersion string }
		namespace struct{ Metadata struct{ UID string } }
	)
	if _, err = get("/version", &version); err == nil {
		_, err = get("/api/v1/namespaces/kube-system", &namespace)
	}
	id.version, id.uid = plainVersion.FindString(version.GitVersion), namespace.Metadata.UID
	return id, err
}
