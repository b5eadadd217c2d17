package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// program is a Go package, and the name that it has in an image.
type program struct {
	name, pkg, modfile string
}

type compiler struct {
	version string
	flags   []string
}

// compile keeps what it has built, so that a program that has not changed is not linked again.
func (c *compiler) compile(ctx context.Context, p program, platform v1.Platform) (string, error) {
	stamps := "-X github.com/souk-project/souk/internal/kit/version.version=" + c.version
	if p.name == "kubectl" {
		module, err := exec.CommandContext(ctx, "go", "list", "-m", "-f={{.Version}}", "k8s.io/kubectl").Output()
		if err != nil {
			return "", fmt.Errorf("find kubectl's version: %w", err)
		}
		// The module's v0.36.1 is Kubernetes' v1.36.1.
		version := "v1" + strings.TrimPrefix(strings.TrimSpace(string(module)), "v0")
		stamps = fmt.Sprintf("-X k8s.io/component-base/version.gitVersion=%s -X k8s.io/client-go/pkg/version.gitVersion=%[1]s", version)
	}
	out := filepath.Join("bin", "image", platform.Architecture, p.name)
	fmt.Printf("Compiling %s for %s\n", p.name, platform)
	args := slices.Concat([]string{"build", "-modfile=" + p.modfile, "-ldflags=-s -w " + stamps, "-o", out}, c.flags, []string{p.pkg})
	cmd := exec.CommandContext(ctx, "go", args...) //nolint:gosec // The flags are the user's own.
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("compile %s: %w", p.name, err)
	}
	return out, nil
}
