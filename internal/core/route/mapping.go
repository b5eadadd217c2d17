package route

import (
	"fmt"
	"strings"
)

// KCPServerCA is the file in which the front-proxies of kcp's operator and Helm chart have the CA of kcp's own servers.
const KCPServerCA = "/etc/kcp/tls/ca/tls.crt"

// Mapping is one of the front-proxy's path mappings.
type Mapping struct {
	Path, Backend string
	// CAFile verifies the backend. It is a path in the proxy's pod.
	CAFile string
}

// String gives the mapping's lines in the proxy's file, with the paths at which kcp's operator and Helm chart mount the proxy's client certificate.
func (m Mapping) String() string {
	return fmt.Sprintf(strings.TrimSpace(`
- path: %s
  backend: %s
  backend_server_ca: %s
  proxy_client_cert: /etc/kcp-front-proxy/requestheader-client/tls.crt
  proxy_client_key: /etc/kcp-front-proxy/requestheader-client/tls.key`), m.Path, m.Backend, m.CAFile)
}
