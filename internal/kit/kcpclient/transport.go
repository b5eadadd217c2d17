package kcpclient

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
)

// TransportBeside returns a transport to another server of a kubeconfig's platform. It has the kubeconfig's proxy and trust,
// and none of its credentials.
func TransportBeside(config *rest.Config, server string) (*http.Transport, error) {
	roots, err := Roots(config)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12, InsecureSkipVerify: config.Insecure}, //nolint:gosec // The kubeconfig says so.
	}
	if config.Proxy != nil {
		transport.Proxy = config.Proxy
	}
	// tls-server-name is the name of one host.
	if hostOf(server) == hostOf(config.Host) {
		transport.TLSClientConfig.ServerName = config.ServerName
	}
	return transport, nil
}

// Roots returns the system's certificate authorities, and a kubeconfig's.
func Roots(config *rest.Config) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	config = rest.AnonymousClientConfig(config)
	err = rest.LoadTLSFiles(config)
	roots.AppendCertsFromPEM(config.CAData)
	return roots, err
}

func hostOf(server string) string {
	if u, err := url.Parse(server); err == nil {
		return u.Hostname()
	}
	return server
}
