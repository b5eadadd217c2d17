package localstack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/ui/authors"
	"github.com/souk-project/souk/web"
)

// Portal is the name of the portal's module and binary.
const Portal = "portal"

var portalModule = localModule{
	isUI:      true,
	byDefault: true,
	missing: func() error {
		_, err := web.Portal()
		return err
	},
	processes: []string{Portal},
	health:    []port{portPortalHealth},
	start:     (*Stack).startPortal,
}

// PortalURL is the portal's URL, without a path.
func (s *Stack) PortalURL() string { return "http://" + s.address(portPortal) }

// PagesURL is where the sample providers' pages are. Its host differs from the portal's, as a real provider's would.
func (s *Stack) PagesURL() string { return "http://localhost:" + s.port(portPages) }

func (s *Stack) startPortal(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s", Portal))
	err := s.startService(ctx, Portal, portPortalHealth, portPortalMetrics, s.settingsFlag(Portal), "--listen-address="+s.address(portPortal), "--sign-in-links",
		"--marketplace-url="+s.MarketplaceURL(), "--content-url="+s.ContentURL(), "--terminal-url="+s.TerminalURL())
	if err != nil {
		return err
	}
	if err := s.loadPages(ctx); err != nil {
		return err
	}
	if !s.ready.Load() {
		return nil
	}
	links, err := s.SignInLinks(ctx)
	for _, link := range links {
		s.opts.Progress(fmt.Sprintf("Sign in as %s: %s", link.User, link.URL))
	}
	return err
}

// servePages runs for as long as the stack does.
func (s *Stack) servePages(ctx context.Context) error {
	files, err := web.Samples()
	if err != nil || s.opts.APIOnly {
		return nil //nolint:nilerr // There is no portal to show them in.
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.address(portPages))
	if err != nil {
		return fmt.Errorf("serve the samples' pages: %w", err)
	}
	server := &http.Server{Handler: http.FileServerFS(files), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	s.held = append(s.held, server)
	return nil
}

// loadPages puts those pages into tenants' navigation, and does so again only if their URL has changed.
func (s *Stack) loadPages(ctx context.Context) error {
	if s.state.PagesURL == s.PagesURL() {
		return nil
	}
	root, err := install.Root(s.Config(Admin, Root), authors.Kinds)
	if err != nil {
		return err
	}
	for _, name := range []string{"certificates", "databases"} {
		ws := root.At(paths.ProvidersRoot.Join(name))
		exists, err := kcpclient.Exists(ctx, root.Config, ws.Path)
		if exists {
			err = applySample(ctx, ws, "pages/"+name, "PAGES_URL", s.PagesURL())
		}
		if err != nil {
			return err
		}
	}
	s.state.PagesURL = s.PagesURL()
	return s.saveState()
}

// SignInLink lets one browser into the portal, once.
type SignInLink struct{ User, URL string }

// SignInLinks returns a new link for each sample user, the tenants first, or none while the portal is off.
func (s *Stack) SignInLinks(ctx context.Context) (links []SignInLink, _ error) {
	if s.Process(Portal) == nil {
		return nil, nil
	}
	for _, to := range []struct{ user, workspace string }{{AcmeAdmin, Acme.String()}, {GlobexAdmin, Globex.String()}, {ProviderAdmin, Queues.String()}, {Admin, Platform.String()}} {
		path, err := s.signInPath(ctx, s.state.Tokens[to.user], to.workspace)
		if err != nil {
			// The user may have deleted the workspace, or left it.
			path, err = s.signInPath(ctx, s.state.Tokens[to.user], "")
		}
		if err != nil {
			return links, fmt.Errorf("make a link for %s: %w", to.user, err)
		}
		links = append(links, SignInLink{to.user, s.PortalURL() + path})
	}
	return links, nil
}

func (s *Stack) signInPath(ctx context.Context, token, workspace string) (string, error) {
	body, _ := json.Marshal(map[string]string{"token": token, "workspace": workspace})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.PortalURL()+"/auth/links", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var answer struct{ Path, Message string }
	if err := json.NewDecoder(io.LimitReader(resp.Body, 1<<16)).Decode(&answer); err != nil || answer.Path == "" {
		return "", fmt.Errorf("the portal answers %s: %s", resp.Status, answer.Message)
	}
	return answer.Path, nil
}
