package server

import (
	"errors"
	"fmt"
	"net"

	"github.com/spf13/pflag"
	genericserver "k8s.io/apiserver/pkg/server"
	genericoptions "k8s.io/apiserver/pkg/server/options"
)

const (
	authorizationWorkspace = "workspace"
	authorizationRBAC      = "rbac"

	// frontProxyName is the common name that kcp's operator and Helm chart give the front-proxy's client certificate.
	frontProxyName = "kcp-front-proxy"
)

// Options are the flags of a virtual workspace.
type Options struct {
	Serving       genericoptions.SecureServingOptions
	FrontProxy    genericoptions.RequestHeaderAuthenticationOptions
	Authorization string
	Limits        Limits
}

// AddFlags binds the options to flags, which are named as in Kubernetes.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.IPVar(&o.Serving.BindAddress, "bind-address", net.IPv4zero, "Address to serve on.")
	flags.IntVar(&o.Serving.BindPort, "secure-port", 8443, "Port to serve on.")
	flags.StringVar(&o.Serving.ServerCert.CertKey.CertFile, "tls-cert-file", "", "Serving certificate, reloaded when it changes. Required.")
	flags.StringVar(&o.Serving.ServerCert.CertKey.KeyFile, "tls-private-key-file", "", "Key of the serving certificate. Required.")

	flags.StringVar(&o.FrontProxy.ClientCAFile, "requestheader-client-ca-file", "",
		"CA of the front-proxy's client certificate. Without it, only bearer tokens are accepted.")
	flags.StringSliceVar(&o.FrontProxy.AllowedNames, "requestheader-allowed-names", []string{frontProxyName}, "Common names that the front-proxy's client certificate may have.")
	flags.StringSliceVar(&o.FrontProxy.UsernameHeaders, "requestheader-username-headers", []string{"X-Remote-User"}, "Headers that carry the user.")
	flags.StringSliceVar(&o.FrontProxy.GroupHeaders, "requestheader-group-headers", []string{"X-Remote-Group"}, "Headers that carry the groups.")
	flags.StringSliceVar(&o.FrontProxy.ExtraHeaderPrefixes, "requestheader-extra-headers-prefix", []string{"X-Remote-Extra-"}, "Prefixes of headers that carry extras.")

	flags.StringVar(&o.Authorization, "authorization", authorizationWorkspace,
		"Who may read: \"workspace\" for all who may enter it, \"rbac\" to also demand the verb on the resource.")

	flags.Uint16Var(&o.Limits.PerSecond, "max-workspace-qps", 2000, "Requests a second that one workspace may make, or 0 for no limit. More get 429.")
	flags.UintVar(&o.Limits.InFlight, "max-workspace-requests-inflight", 64, "Requests other than watches that one workspace may have at once, or 0 for no limit.")
	flags.UintVar(&o.Limits.Watches, "max-workspace-watches", 1000, "Watches that one workspace may have open, or 0 for no limit.")
}

func (o *Options) validate() error {
	var errs []error
	if o.Authorization != authorizationWorkspace && o.Authorization != authorizationRBAC {
		errs = append(errs, fmt.Errorf("--authorization: %q is not one of workspace and rbac", o.Authorization))
	}
	if cert := o.Serving.ServerCert.CertKey; cert.CertFile == "" || cert.KeyFile == "" {
		errs = append(errs, errors.New("--tls-cert-file and --tls-private-key-file: set both"))
	}
	if len(o.FrontProxy.AllowedNames) == 0 {
		errs = append(errs, errors.New("--requestheader-allowed-names: name the front-proxy's certificate, or leave the flag out; with no name, any certificate of that CA could act as any user"))
	}
	if o.Serving.BindPort < 1 || o.Serving.BindPort > 65535 {
		errs = append(errs, fmt.Errorf("--secure-port: %d is not between 1 and 65535", o.Serving.BindPort))
	}
	return errors.Join(append(errs, o.FrontProxy.Validate()...)...)
}

// listen opens the port. The front-proxy is nil if none is trusted.
func (o *Options) listen() (*genericserver.SecureServingInfo, *frontProxy, error) {
	proxy, err := o.FrontProxy.ToAuthenticationRequestHeaderConfig()
	if err != nil {
		return nil, nil, fmt.Errorf("--requestheader-client-ca-file: %w", err)
	}
	var serving *genericserver.SecureServingInfo
	if err := o.Serving.ApplyTo(&serving); err != nil {
		return nil, nil, err
	}
	serving.Listener = writeTimeoutListener{serving.Listener}
	if proxy == nil {
		return serving, nil, nil
	}
	serving.ClientCA = proxy.CAContentProvider
	return serving, newFrontProxy(proxy), nil
}
