package agent

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/souk-project/souk/internal/terminal/protocol"
)

var errRevoked = errors.New("the shell has ended")

// credentials are a shell's kubeconfig and token. The token has a file of its
// own, which a running kubectl reads again.
type credentials struct {
	dir string

	mu      sync.Mutex
	token   string
	revoked bool
}

func newCredentials(s protocol.Settings, memoryDir, token string) (*credentials, error) {
	dir, err := os.MkdirTemp(memoryDir, "credentials-")
	if err != nil {
		return nil, err
	}
	c := &credentials{dir: dir}
	err = errors.Join(c.update(token), clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{s.Workspace: {Server: s.Server, CertificateAuthorityData: s.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"user": {TokenFile: c.tokenFile()}},
		Contexts:       map[string]*clientcmdapi.Context{s.Workspace: {Cluster: s.Workspace, AuthInfo: "user"}},
		CurrentContext: s.Workspace,
	}, c.kubeconfig()))
	if err != nil {
		c.revoke()
	}
	return c, err
}

func (c *credentials) kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

func (c *credentials) tokenFile() string { return filepath.Join(c.dir, "token") }

func (c *credentials) current() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.token
}

// update takes a token that has been verified.
func (c *credentials) update(token string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revoked {
		return errRevoked
	}
	c.token = token
	if err := os.WriteFile(c.tokenFile()+".new", []byte(token), 0o600); err != nil {
		return err
	}
	return os.Rename(c.tokenFile()+".new", c.tokenFile())
}

func (c *credentials) revoke() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token, c.revoked = "", true
	_ = os.RemoveAll(c.dir)
}
