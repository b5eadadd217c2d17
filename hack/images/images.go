package main

import (
	"cmp"
	"context"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	mainImage     = "souk"
	terminalImage = "souk-terminal"
	binDir        = "usr/local/bin"
)

// services are the names that the main image's program has besides souk.
var services = []string{
	"content-configuration-controller-manager", "content-configuration-virtual-workspace", "lookup-service",
	"marketplace-controller-manager", "marketplace-virtual-workspace", "module-controller-manager",
	"plugin-controller-manager", "portal", "terminal-controller-manager",
}

// contents is what an image adds to its base.
type contents struct {
	programs []program
	// links are further names of the first program.
	links            []string
	files            map[string][]byte
	user, entrypoint string
}

func (o *options) build(ctx context.Context, kind string, platform v1.Platform) (v1.Image, error) {
	if kind != terminalImage {
		scratch := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
		return o.assemble(ctx, scratch, platform, contents{
			programs: []program{{name: mainImage, pkg: "./hack/multicall"}}, links: services,
			files: accounts("souk", 65532, "/sbin/nologin"), user: "65532:65532", entrypoint: kind,
		})
	}
	base, err := pull(ctx, o.terminalBase, platform)
	if err != nil {
		return nil, fmt.Errorf("TERMINAL_BASE: %w", err)
	}
	return o.assemble(ctx, base, platform, contents{
		programs: []program{
			{name: "terminal-agent", pkg: "./cmd/terminal-agent"}, {name: "kubectl", pkg: "./hack/kubectl"},
			{name: "jq", pkg: "github.com/itchyny/gojq/cmd/gojq", modfile: "tools/jq.mod"},
		},
		files: accounts("terminal", 1000, "/bin/sh"), user: "1000:1000", entrypoint: "terminal-agent",
	})
}

func pull(ctx context.Context, reference string, platform v1.Platform) (v1.Image, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, err
	}
	image, err := remote.Image(ref, append(remoteOptions(ctx), remote.WithPlatform(platform))...)
	if err != nil {
		return nil, err
	}
	// An image without an index comes for any platform that is asked for.
	config, err := image.ConfigFile()
	if err == nil && config.Architecture != platform.Architecture {
		return nil, fmt.Errorf("%s is for %s, and not for %s; choose another, or set IMAGE_PLATFORMS", ref, config.Architecture, platform.Architecture)
	}
	return image, err
}

func accounts(user string, id int, shell string) map[string][]byte {
	return map[string][]byte{
		"etc/passwd": fmt.Appendf(nil, "root:x:0:0::/root:/sbin/nologin\n%s:x:%d:%[2]d::/home/%[1]s:%[3]s\n", user, id, shell),
		"etc/group":  fmt.Appendf(nil, "root:x:0:\n%s:x:%d:\n", user, id),
	}
}

// publicRoots returns Mozilla's CAs. A file of PEM cannot say that one is trusted only for older certificates, so those are left out.
func publicRoots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func (o *options) assemble(ctx context.Context, base v1.Image, platform v1.Platform, c contents) (v1.Image, error) {
	files := newArchive()
	files.addFile("etc/ssl/certs/ca-certificates.crt", 0o644, publicRoots())
	for path, content := range c.files {
		files.addFile(path, 0o644, content)
	}
	for _, p := range c.programs {
		path, err := o.compile(ctx, p, platform)
		if err != nil {
			return nil, err
		}
		content, err := os.ReadFile(path) //nolint:gosec // It was just built.
		if err != nil {
			return nil, err
		}
		files.addFile(binDir+"/"+p.name, 0o755, content)
	}
	for _, link := range c.links {
		files.addLink(binDir+"/"+link, binDir+"/"+c.programs[0].name)
	}
	layer, err := files.layerFor(base)
	if err != nil {
		return nil, err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	env := config.Config.Env
	if !slices.ContainsFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") }) {
		env = append(env, "PATH=/"+binDir+":/usr/bin:/bin")
	}
	config.OS, config.Architecture = platform.OS, platform.Architecture
	config.Config = v1.Config{
		User: c.user, Entrypoint: []string{c.entrypoint}, Env: env, WorkingDir: cmp.Or(config.Config.WorkingDir, "/"),
		Labels: map[string]string{"org.opencontainers.image.version": o.version, "org.opencontainers.image.licenses": "Apache-2.0"},
	}
	return mutate.ConfigFile(image, config)
}
