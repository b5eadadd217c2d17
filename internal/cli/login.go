package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/souk-project/souk/internal/cli/signin"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/login"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/openid"
)

// loginOptions are for both the command and its plugin for kubectl.
type loginOptions struct {
	caFile, listen string
	noBrowser      bool
	timeout        time.Duration
}

func newLogin() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login URL",
		Short: "Sign in, and add a workspace to your kubeconfig",
		Long: `URL is the portal's, or that of the marketplace's virtual workspace. It says which identity provider your organization uses, and where kcp is.
The command has you sign in there with your browser. It then adds a context to your kubeconfig, and makes that the current one.

The kubeconfig holds no token. It runs "souk login token", which keeps yours in your cache folder and renews it.`,
		Example: "  souk login https://portal.example.com --organization acme",
		Args:    oneArg("URL, such as https://portal.example.com"),
	}
	var o loginOptions
	shared := cmd.PersistentFlags()
	shared.StringVar(&o.caFile, "certificate-authority", "", "File with certificates to trust for URL and for the identity provider, besides the system's.")
	shared.StringVar(&o.listen, "listen-address", "127.0.0.1:0", "Loopback address to which the identity provider sends your browser back. The default takes any free port.")
	shared.BoolVar(&o.noBrowser, "no-browser", false, "Only print the address at which to sign in.")
	shared.DurationVar(&o.timeout, "timeout", 5*time.Minute, "How long to wait for you to sign in, or 0 for no limit.")
	organization := cmd.Flags().String("organization", "", "Your organization's name, such as acme.")
	workspace := cmd.Flags().String("workspace", "", "Workspace of the new context. Defaults to the organization's, below "+paths.OrgsRoot.String()+".")
	files := clientcmd.NewDefaultPathOptions()
	cmd.Flags().StringVar(&files.LoadingRules.ExplicitPath, "kubeconfig", "", "File to add the context to. Defaults to the one that kubectl uses.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := logicalcluster.NewPath(cmp.Or(*workspace, paths.OrgsRoot.Join(*organization).String()))
		switch u, err := url.Parse(args[0]); {
		case err != nil || !openid.IsPrivate(u):
			return fmt.Errorf("URL: %q is not of the form https://HOST", args[0])
		case *organization == "" && *workspace == "":
			return errors.New("pass --organization, --workspace, or both")
		case login.CheckOrganization(*organization) != nil:
			return fmt.Errorf("--organization: %w", login.CheckOrganization(*organization))
		}
		if err := install.CheckPath("--workspace", path); err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), o.timeout)
		defer cancel()
		kubeconfig, err := o.signIn(ctx, cmd, args[0], *organization, path)
		if err != nil {
			return err
		}
		if err := addContext(files, kubeconfig); err != nil {
			return fmt.Errorf("write the kubeconfig: %w", err)
		}
		say(cmd.OutOrStdout(), "The current context of %s is now %s.", files.GetDefaultFilename(), kubeconfig.CurrentContext)
		return nil
	}
	cmd.AddCommand(o.newToken())
	return cmd
}

// transport trusts the system's authorities, the flag's and kcp's.
func (o *loginOptions) transport(kcpCA []byte) (http.RoundTripper, error) {
	if o.caFile != "" {
		more, err := os.ReadFile(o.caFile)
		if err != nil {
			return nil, fmt.Errorf("--certificate-authority: %w", err)
		}
		kcpCA = fmt.Appendf(nil, "%s\n%s", kcpCA, more)
	}
	return kcpclient.TransportBeside(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: kcpCA}}, "")
}

func (o *loginOptions) account(cmd *cobra.Command, issuerURL, clientID string, scopes []string, kcpCA []byte) (*signin.Account, error) {
	transport, err := o.transport(kcpCA)
	return &signin.Account{
		Party: openid.NewParty(transport), IssuerURL: issuerURL, ClientID: clientID, Scopes: scopes, Listen: o.listen, OpenBrowser: !o.noBrowser,
		Prompt: func(address string) { say(cmd.ErrOrStderr(), "To sign in, open %s", address) },
	}, err
}

// signIn returns a kubeconfig once kcp has let the user into the workspace with it.
func (o *loginOptions) signIn(ctx context.Context, cmd *cobra.Command, base, organization string, workspace logicalcluster.Path) (*clientcmdapi.Config, error) {
	transport, err := o.transport(nil)
	if err != nil {
		return nil, err
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	config, err := login.Fetch(ctx, &http.Client{Transport: transport, CheckRedirect: stay}, base, organization)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w\nURL must be the portal's, or the virtual workspace's own. kcp's front-proxy refuses those who have not signed in", err)
	case config.IssuerURL == "" && config.ByOrganization:
		return nil, fmt.Errorf("--organization: the platform has no identity provider for %q; check the name", organization)
	case config.IssuerURL == "":
		return nil, errors.New("the platform names no identity provider; ask its operator for a LoginConfig, or for a token")
	case !strings.HasPrefix(config.Server, "https://"):
		return nil, fmt.Errorf("the platform gives %q as kcp's URL, which is not https", config.Server)
	}
	say(cmd.ErrOrStderr(), "Signing in at %s, for kcp at %s.", config.IssuerURL, config.Server)
	account, err := o.account(cmd, config.IssuerURL, config.CLIClientID, config.Scopes, []byte(config.CertificateAuthority))
	if err != nil {
		return nil, err
	}
	token, err := account.SignIn(ctx)
	if err != nil {
		return nil, err
	}
	kcp := &rest.Config{Host: config.Server + workspace.RequestPath(), BearerToken: token.Value, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(config.CertificateAuthority)}}
	c, err := tenant.Open(kcp)
	if apierrors.IsUnauthorized(err) {
		return nil, fmt.Errorf("kcp does not accept logins from %s for the client %s; the operator must add them to its authentication", config.IssuerURL, config.CLIClientID)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w; the operator must put kcp's CA into the LoginConfig's spec.certificateAuthority", err)
	}
	if errors.Is(err, tenant.ErrKeptOut) {
		return nil, fmt.Errorf("%w; name another with --workspace", err)
	} else if err != nil {
		return nil, err
	}
	if user, err := c.Self(ctx); err == nil {
		say(cmd.OutOrStdout(), "Signed in as %s.", user.Name)
	}
	args, err := o.args(cmd)
	return config.Kubeconfig(workspace, args...), err
}

// args returns the flags that the plugin needs too.
func (o *loginOptions) args(cmd *cobra.Command) (args []string, _ error) {
	if o.caFile != "" {
		file, err := filepath.Abs(o.caFile)
		if err != nil {
			return nil, err
		}
		args = append(args, "--certificate-authority="+file)
	}
	for _, name := range []string{"listen-address", "no-browser"} {
		if flag := cmd.Flag(name); flag.Changed {
			args = append(args, "--"+name+"="+flag.Value.String())
		}
	}
	return args, nil
}

// addContext leaves the files' other entries as they are.
func addContext(files *clientcmd.PathOptions, added *clientcmdapi.Config) error {
	config, err := files.GetStartingConfig()
	if err != nil {
		return err
	}
	// The plugin is found also if this binary is not in PATH.
	if _, err := exec.LookPath("souk"); err != nil {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		added.AuthInfos[added.CurrentContext].Exec.Command = self
	}
	maps.Copy(config.Clusters, added.Clusters)
	maps.Copy(config.AuthInfos, added.AuthInfos)
	maps.Copy(config.Contexts, added.Contexts)
	config.CurrentContext = added.CurrentContext
	return clientcmd.ModifyConfig(files, *config, false)
}
